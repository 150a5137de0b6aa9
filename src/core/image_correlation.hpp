#pragma once

namespace lagwise::detail {

template <class T>
class ImageEngine {
 public:
  virtual ~ImageEngine() = default;
};

}  // namespace lagwise::detail
