#include "lagwise/cholesky.hpp"

#include <algorithm>
#include <optional>

#include "core/backend.hpp"
#include "core/fail.hpp"
#include "core/memory/host_allocation.hpp"
#include "core/memory/storage.hpp"
#include "core/views/layout.hpp"
#include "core/views/overlap.hpp"
#include "plan/cholesky/layout.hpp"

namespace lagwise {
namespace detail {

template <class T>
class Factorization {
 public:
  using Real = typename Cholesky<T>::Real;
  using Views = std::span<const AnyView>;

  /// Without `lower`, it makes room of its own.
  Factorization(const Device& device, const Operand& matrices, const Operand* lower,
                const CholeskyOptions& options)
      : device_(device), options_(options), layout_(matrices.view) {
    if (!lower) owned_.emplace(Shape<3>(layout_.count(), layout_.order_of(0), layout_.order_of(0)));
    write_to(layout_.squares(lower ? *lower : owned_->operand()));
    factor(squares(matrices));
  }

  Factorization(const Device& device, const Ragged<T, 3>& matrices, bool in_place,
                const CholeskyOptions& options)
      : device_(device), options_(options), layout_(device, matrices) {
    if (!in_place) owned_ragged_ = Ragged<T, 3>::like(matrices);
    write_to(squares(in_place ? matrices : *owned_ragged_));
    factor(squares(matrices));
  }

  Operand squares(const Operand& matrices) const { return layout_.squares(matrices); }
  Operand squares(const Ragged<T, 3>& matrices) const { return layout_.squares(device_, matrices); }

  void factor(const Operand& matrices) {
    const Operand outputs[] = {lower_, layout_.per_matrix(status_.operand())};
    layout_.run(device_, {&matrices, 1}, outputs,
                [&](const Device& device, const MatrixBatch& batch, Views in, Views out) {
                  half_written_ = true;
                  engine().factor(device, {batch, input_of(in[0]), out[0].as<T, 3>(),
                                           static_cast<CholeskyStatus*>(out[1].data)});
                });
    half_written_ = false;
    if (options_.on_failure == OnFailure::raise && any_failed()) raise_first_failure();
  }

  void solve(const Operand& b, const Operand& x) const {
    const Operand sides = layout_.sides(b);
    check_same_shape(b, x);
    solve_sides(sides, layout_.sides(x));
  }

  void solve(const RaggedOperand& b, const RaggedOperand& x) const {
    const Operand sides = layout_.sides(device_, b);
    Operand solutions{sides.view, x.values.storage};
    if (x.layout != b.layout) solutions = layout_.sides(device_, x);
    check_same_shape(sides, solutions);
    solve_sides(sides, solutions);
  }

  Array<Real, 1> logdet() const {
    const Operand inputs[] = {lower_, layout_.per_matrix(status_.operand())};
    return measure(
        inputs, [&](const Device& device, const MatrixBatch& batch, Views in, Views out) {
          engine().logdet(device, factors_of(batch, in), static_cast<Real*>(out[0].data));
        });
  }

  Array<Real, 1> residual(const Operand& matrices) const {
    if (overlaps_factors(matrices)) {
      fail(ErrorCode::access_conflict,
           "the residual needs the original matrices, but these now hold the factors; keep a "
           "copy, or do not factor in place");
    }
    const Operand inputs[] = {lower_, layout_.per_matrix(status_.operand()), matrices};
    return measure(inputs,
                   [&](const Device& device, const MatrixBatch& batch, Views in, Views out) {
                     engine().residual(device, factors_of(batch, in), input_of(in[2]),
                                       static_cast<Real*>(out[0].data));
                   });
  }

  const Array<CholeskyStatus, 1>& status() const {
    check_whole();
    return status_;
  }
  const Array<T, 3>& lower() const { return owned_or_fail(owned_); }
  const Ragged<T, 3>& ragged_lower() const { return owned_or_fail(owned_ragged_); }

 private:
  static constexpr bool kIsReal = std::is_same_v<T, Real>;

  const CholeskyEngine<T>& engine() const {
    const Engines<Real>& engines = device_.backend().engines<Real>();
    if constexpr (kIsReal) {
      return *engines.cholesky;
    } else {
      return *engines.hermitian;
    }
  }

  void check_whole() const {
    if (!half_written_) return;
    fail(ErrorCode::invalid_argument,
         "the last refactor stopped with an error and left the factors half written; refactor "
         "again");
  }

  void write_to(const Operand& lower) {
    lower_ = lower;
    if (lower.storage) lower_storage_ = lower.storage->shared_from_this();
    status_ = Array<CholeskyStatus, 1>({layout_.count()});
  }

  template <class Lower>
  const Lower& owned_or_fail(const std::optional<Lower>& lower) const {
    check_whole();
    if (lower) return *lower;
    fail(ErrorCode::invalid_argument, "these factors are {}",
         owned_          ? "not ragged; call lower()"
         : owned_ragged_ ? "ragged; call ragged_lower()"
                         : "in the memory that was given to in_place or into; read them there");
  }

  SymmetricInput<T> input_of(const AnyView& view) const {
    const View<const T, 3> squares = view.as<const T, 3>();
    const bool upper = options_.triangle == Triangle::upper;
    return {upper ? squares.transposed() : squares, options_.triangle == Triangle::both, upper};
  }

  static Factors<T> factors_of(const MatrixBatch& batch, Views inputs) {
    return {batch, inputs[0].as<const T, 3>(), static_cast<const CholeskyStatus*>(inputs[1].data)};
  }

  bool overlaps_factors(const Operand& operand) const {
    return byte_count(operand.view) > 0 && may_share_elements(operand, lower_);
  }

  static void check_same_shape(const Operand& b, const Operand& x) {
    if (std::ranges::equal(shape_of(b.view), shape_of(x.view))) return;
    fail(ErrorCode::shape_mismatch,
         "expected solutions of shape {}, like the right-hand sides, but got {}", describe(b.view),
         describe(x.view));
  }

  void solve_sides(const Operand& b, const Operand& x) const {
    check_whole();
    if (byte_count(b.view) == 0) return;
    if (overlaps_factors(x)) {
      fail(ErrorCode::access_conflict, "the solutions overlap the factors; write them elsewhere");
    }
    const Operand inputs[] = {lower_, layout_.per_matrix(status_.operand()), b};
    layout_.run(device_, inputs, {&x, 1},
                [&](const Device& device, const MatrixBatch& batch, Views in, Views out) {
                  engine().solve(device, factors_of(batch, in), in[2].as<const T, 3>(),
                                 out[0].as<T, 3>());
                });
  }

  // An empty matrix keeps the zero that the array starts with.
  Array<Real, 1> measure(std::span<const Operand> inputs, CholeskyLayout::Work work) const {
    check_whole();
    Array<Real, 1> results({layout_.count()});
    const Operand output = layout_.per_matrix(results.operand());
    layout_.run(device_, inputs, {&output, 1}, work);
    return results;
  }

  bool any_failed() const {
    const Access<const CholeskyStatus, 1> status = status_.read(device_);
    return status.size() > 0 && engine().any_failed(device_, status.data(), status.size());
  }

  [[noreturn]] void raise_first_failure() const {
    const Access<const CholeskyStatus, 1> access = status_.read();
    const std::span<const CholeskyStatus> status = access.span();
    const auto failed = [](CholeskyStatus each) { return each != 0; };
    const Index item = std::ranges::find_if(status, failed) - status.begin();
    const std::string matrix =
        layout_.is_one_matrix()
            ? "the matrix"
            : fmt::format("{} of {} matrices failed: matrix {}",
                          std::ranges::count_if(status, failed), status.size(), item);
    if (status[item] == kNotSymmetric) {
      fail(ErrorCode::invalid_argument,
           "{} is not {} to rounding; if only one half is filled in, set the triangle "
           "option to lower (row >= column) or upper",
           matrix, kIsReal ? "symmetric" : "Hermitian");
    }
    fail(ErrorCode::not_positive_definite,
         "{0} is not positive definite: pivot {1} of {2} (row {3}) is zero, negative or not "
         "finite; look for NaN or infinity in its leading {1} x {1} part, add to the diagonal, or "
         "set on_failure to report and read each status",
         matrix, status[item], layout_.order_of(item), status[item] - 1);
  }

  Device device_;
  CholeskyOptions options_;
  CholeskyLayout layout_;
  std::optional<Array<T, 3>> owned_;
  std::optional<Ragged<T, 3>> owned_ragged_;
  Operand lower_;
  /// Keeps a caller's array alive.
  std::shared_ptr<Storage> lower_storage_;
  Array<CholeskyStatus, 1> status_;
  bool half_written_ = false;
};

template <class T>
std::unique_ptr<Factorization<T>> factor_ragged(const Device& device, const Ragged<T, 3>& matrices,
                                                bool in_place, const CholeskyOptions& options) {
  return allocating_for("the layout of a ragged batch", [&] {
    return std::make_unique<Factorization<T>>(device, matrices, in_place, options);
  });
}

}  // namespace detail

using detail::Factorization;

template <class T>
Cholesky<T>::Cholesky(std::unique_ptr<Factorization<T>> state) : state_(std::move(state)) {}

template <class T>
Cholesky<T>::Cholesky(const Device& device, const Input<T, 2>& matrix,
                      const CholeskyOptions& options)
    : state_(std::make_unique<Factorization<T>>(device, matrix, nullptr, options)) {}

template <class T>
Cholesky<T>::Cholesky(const Device& device, const Input<T, 3>& matrices,
                      const CholeskyOptions& options)
    : state_(std::make_unique<Factorization<T>>(device, matrices, nullptr, options)) {}

template <class T>
Cholesky<T>::Cholesky(const Device& device, const Ragged<T, 3>& matrices,
                      const CholeskyOptions& options)
    : state_(detail::factor_ragged(device, matrices, false, options)) {}

template <class T>
Cholesky<T> Cholesky<T>::into(const Device& device, const Input<T, 2>& matrix,
                              const Output<T, 2>& lower, const CholeskyOptions& options) {
  return Cholesky(std::make_unique<Factorization<T>>(device, matrix, &lower, options));
}

template <class T>
Cholesky<T> Cholesky<T>::into(const Device& device, const Input<T, 3>& matrices,
                              const Output<T, 3>& lower, const CholeskyOptions& options) {
  return Cholesky(std::make_unique<Factorization<T>>(device, matrices, &lower, options));
}

template <class T>
Cholesky<T> Cholesky<T>::in_place(const Device& device, const Output<T, 2>& matrix,
                                  const CholeskyOptions& options) {
  return Cholesky(std::make_unique<Factorization<T>>(device, matrix, &matrix, options));
}

template <class T>
Cholesky<T> Cholesky<T>::in_place(const Device& device, const Output<T, 3>& matrices,
                                  const CholeskyOptions& options) {
  return Cholesky(std::make_unique<Factorization<T>>(device, matrices, &matrices, options));
}

template <class T>
Cholesky<T> Cholesky<T>::in_place(const Device& device, Ragged<T, 3>& matrices,
                                  const CholeskyOptions& options) {
  return Cholesky(detail::factor_ragged(device, matrices, true, options));
}

template <class T>
Cholesky<T>::Cholesky(Cholesky&&) noexcept = default;
template <class T>
Cholesky<T>& Cholesky<T>::operator=(Cholesky&&) noexcept = default;
template <class T>
Cholesky<T>::~Cholesky() = default;

template <class T>
void Cholesky<T>::refactor(const Input<T, 2>& matrix) {
  state_->factor(state_->squares(matrix));
}

template <class T>
void Cholesky<T>::refactor(const Input<T, 3>& matrices) {
  state_->factor(state_->squares(matrices));
}

template <class T>
void Cholesky<T>::refactor(const Ragged<T, 3>& matrices) {
  state_->factor(state_->squares(matrices));
}

template <class T>
const Array<CholeskyStatus, 1>& Cholesky<T>::status() const {
  return state_->status();
}

template <class T>
const Array<T, 3>& Cholesky<T>::lower() const {
  return state_->lower();
}

template <class T>
const Ragged<T, 3>& Cholesky<T>::ragged_lower() const {
  return state_->ragged_lower();
}

template <class T>
void Cholesky<T>::solve(const Input<T, 1>& b, const Output<T, 1>& x) const {
  state_->solve(b, x);
}

template <class T>
void Cholesky<T>::solve(const Input<T, 2>& b, const Output<T, 2>& x) const {
  state_->solve(b, x);
}

template <class T>
void Cholesky<T>::solve(const Input<T, 3>& b, const Output<T, 3>& x) const {
  state_->solve(b, x);
}

template <class T>
void Cholesky<T>::solve(const Ragged<T, 2>& b, Ragged<T, 2>& x) const {
  state_->solve(b, x);
}

template <class T>
void Cholesky<T>::solve(const Ragged<T, 3>& b, Ragged<T, 3>& x) const {
  state_->solve(b, x);
}

template <class T>
auto Cholesky<T>::logdet() const -> Array<Real, 1> {
  return state_->logdet();
}

template <class T>
auto Cholesky<T>::residual(const Input<T, 2>& matrix) const -> Array<Real, 1> {
  return state_->residual(state_->squares(matrix));
}

template <class T>
auto Cholesky<T>::residual(const Input<T, 3>& matrices) const -> Array<Real, 1> {
  return state_->residual(state_->squares(matrices));
}

template <class T>
auto Cholesky<T>::residual(const Ragged<T, 3>& matrices) const -> Array<Real, 1> {
  return state_->residual(state_->squares(matrices));
}

template class Cholesky<float>;
template class Cholesky<double>;
template class Cholesky<std::complex<float>>;
template class Cholesky<std::complex<double>>;

}  // namespace lagwise
