// The shortest way from a NumPy array to a batch, for calls that take a microsecond or two.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <type_traits>

#include "lagwise/error.hpp"
#include "lagwise/view.hpp"

namespace lagwise::python {

/// Borrows an array that the caller knows to hold T, and to have `Rank` axes or one fewer.
template <class T, int Rank>
class NumpyBatch {
 public:
  explicit NumpyBatch(nanobind::handle array) {
    const int flags = PyBUF_STRIDES | (std::is_const_v<T> ? 0 : PyBUF_WRITABLE);
    if (PyObject_GetBuffer(array.ptr(), &buffer_, flags) != 0) {
      PyErr_Clear();
      return;
    }
    const int missing = Rank - buffer_.ndim;
    if (missing < 0 || missing > 1 || buffer_.itemsize != sizeof(T)) return;
    auto offsets = reinterpret_cast<std::uintptr_t>(buffer_.buf);
    Shape<Rank> shape;
    Strides<Rank> strides;
    for (int axis = 0; axis < Rank; ++axis) {
      const Index bytes = axis < missing ? 0 : buffer_.strides[axis - missing];
      shape[axis] = axis < missing ? 1 : buffer_.shape[axis - missing];
      strides[axis] = bytes / Index{sizeof(T)};
      offsets |= bytes;
    }
    if (offsets % sizeof(T) == 0)
      view_ = View<T, Rank>::unchecked(static_cast<T*>(buffer_.buf), shape, strides);
  }
  NumpyBatch(const NumpyBatch&) = delete;
  NumpyBatch& operator=(const NumpyBatch&) = delete;
  ~NumpyBatch() { PyBuffer_Release(&buffer_); }

  /// Null if the array is not aligned, or cannot be written.
  const View<T, Rank>& view() const { return view_; }

 private:
  Py_buffer buffer_{};
  View<T, Rank> view_;
};

/// Calls the plan on the arrays, without the GIL. Returns false if they need the general way, which
/// converts them or explains their fault in Python's terms.
template <class Plan, class... Batches>
bool try_to_run(const Plan& plan, const Batches&... batches) {
  if (((batches.view().data() == nullptr) || ...)) return false;
  const nanobind::gil_scoped_release unlocked;
  try {
    plan(batches.view()...);
  } catch (const Error&) {
    return false;
  }
  return true;
}

}  // namespace lagwise::python
