#pragma once

namespace lagwise::detail {

template <class T>
class CholeskyEngine {
 public:
  virtual ~CholeskyEngine() = default;
};

}  // namespace lagwise::detail
