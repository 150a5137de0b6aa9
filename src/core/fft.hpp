// What the planner asks of a back end for Fourier transforms.
#pragma once

namespace lagwise::detail {

template <class T>
class FftEngine {
 public:
  virtual ~FftEngine() = default;
};

}  // namespace lagwise::detail
