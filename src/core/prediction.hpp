#pragma once

namespace lagwise::detail {

template <class T>
class PredictionEngine {
 public:
  virtual ~PredictionEngine() = default;
};

}  // namespace lagwise::detail
