#include "cpu/cholesky/lapack.hpp"

#include <bit>
#include <complex>
#include <cstdint>
#include <string>
#include <tuple>

#include "core/fail.hpp"
#include "core/system/shared_library.hpp"
#include "cpu/cholesky/numbers.hpp"

namespace lagwise::cpu {
namespace {

using namespace detail;

// A LAPACK may be built with integers of 32 or 64 bits under the same names. Small values that
// are passed by address as 64 bits suit both.
using Integer = std::int64_t;
static_assert(std::endian::native == std::endian::little);

// Fortran takes everything by address, and then the length of each string.
template <class T>
struct Routines {
  using Flag = const char*;
  using Size = const Integer*;

  void (*potrf)(Flag, Size, T*, Size, Integer*, std::size_t) = nullptr;
  void (*potrs)(Flag, Size, Size, const T*, Size, T*, Size, Integer*, std::size_t) = nullptr;
  void (*gemm)(Flag, Flag, Size, Size, Size, const T*, const T*, Size, const T*, Size, const T*, T*,
               Size, std::size_t, std::size_t) = nullptr;
  void (*herk)(Flag, Flag, Size, Size, const RealOf<T>*, const T*, Size, const RealOf<T>*, T*, Size,
               std::size_t, std::size_t) = nullptr;
  void (*trsm)(Flag, Flag, Flag, Flag, Size, Size, const T*, const T*, Size, T*, Size, std::size_t,
               std::size_t, std::size_t, std::size_t) = nullptr;

  Routines(const SharedLibrary& file, const std::string& prefix) {
    file.bind(potrf, (prefix + "potrf_").c_str());
    file.bind(potrs, (prefix + "potrs_").c_str());
    file.bind(gemm, (prefix + "gemm_").c_str());
    file.bind(herk, (prefix + (kIsComplex<T> ? "herk_" : "syrk_")).c_str());
    file.bind(trsm, (prefix + "trsm_").c_str());
  }
};

SharedLibrary open_lapack() {
  constexpr const char* kVariable = "LAGWISE_LAPACK";
  try {
    return {"OpenBLAS", "openblas", 0, kVariable};
  } catch (const Error&) {
    return {"OpenBLAS (libopenblas.so.0) or another LAPACK", "lapack", 3, kVariable};
  }
}

struct Library {
  explicit Library(const SharedLibrary& file)
      : routines({file, "s"}, {file, "d"}, {file, "c"}, {file, "z"}) {
    try {
      file.bind(get_threads, "openblas_get_num_threads");
      file.bind(set_threads, "openblas_set_num_threads");
      file.bind(get_parallel, "openblas_get_parallel");
    } catch (const Error&) {
      return;  // other LAPACKs choose their own threads
    }
  }

  std::tuple<Routines<float>, Routines<double>, Routines<std::complex<float>>,
             Routines<std::complex<double>>>
      routines;
  int (*get_threads)() = nullptr;
  void (*set_threads)(int) = nullptr;
  int (*get_parallel)() = nullptr;
  std::mutex mutex;
};

Library& library() {
  static Library opened(open_lapack());
  return opened;
}

template <class T>
const Routines<T>& routines() {
  return std::get<Routines<T>>(library().routines);
}

}  // namespace

// Only OpenBLAS on POSIX threads is known to be safe, and to keep to one thread for every caller.
// It has working memory for at least 50 of them.
template <class T>
int Lapack<T>::most_callers() {
  constexpr int kPosixThreads = 1;
  return library().get_parallel && library().get_parallel() == kPosixThreads ? 48 : 1;
}

template <class T>
Lapack<T>::Lapack(int threads) : turn_(library().mutex) {
  if (!library().set_threads) return;
  callers_threads_ = library().get_threads();
  library().set_threads(threads);
}

template <class T>
Lapack<T>::~Lapack() {
  if (callers_threads_ > 0) library().set_threads(callers_threads_);
}

template <class T>
CholeskyStatus Lapack<T>::factor(const Matrix& matrix, Index order) const {
  Integer info = 0;
  routines<T>().potrf("L", &order, matrix.data, &matrix.pitch, &info, 1);
  return static_cast<CholeskyStatus>(info);
}

template <class T>
void Lapack<T>::subtract_product(const Matrix& a, const Matrix& b, const Matrix& c, Index rows,
                                 Index columns, Index terms) const {
  if (a.data == b.data) {
    const RealOf<T> one = 1, minus_one = -1;
    return routines<T>().herk("L", "N", &rows, &terms, &minus_one, a.data, &a.pitch, &one, c.data,
                              &c.pitch, 1, 1);
  }
  const T one = 1, minus_one = -1;
  routines<T>().gemm("N", "C", &rows, &columns, &terms, &minus_one, a.data, &a.pitch, b.data,
                     &b.pitch, &one, c.data, &c.pitch, 1, 1);
}

template <class T>
void Lapack<T>::divide(const Matrix& matrix, Index rows, const Matrix& lower, Index order) const {
  const T one = 1;
  routines<T>().trsm("R", "L", "C", "N", &rows, &order, &one, lower.data, &lower.pitch, matrix.data,
                     &matrix.pitch, 1, 1, 1, 1);
}

template <class T>
void Lapack<T>::solve(const Factor& lower, Index order, T* sides, Index columns) const {
  Integer info = 0;
  routines<T>().potrs(lower.transposed ? "U" : "L", &order, &columns, lower.data, &lower.pitch,
                      sides, &order, &info, 1);
}

template <class T>
void Lapack<T>::multiply_back(const Factor& lower, Index order, Index first, Index columns,
                              T* product) const {
  const Integer rows = order - first;
  const Integer terms = first + columns;
  const Integer pitch = lower.pitch;
  const T* band = lower.transposed ? &lower(0, first) : &lower(first, 0);
  const T one = 1;
  const T zero = 0;
  routines<T>().gemm(lower.transposed ? "C" : "N", lower.transposed ? "N" : "C", &rows, &columns,
                     &terms, &one, band, &pitch, band, &pitch, &zero, product, &rows, 1, 1);
}

template class Lapack<float>;
template class Lapack<double>;
template class Lapack<std::complex<float>>;
template class Lapack<std::complex<double>>;

}  // namespace lagwise::cpu
