#pragma once

namespace lagwise::detail {

template <class T>
class ChannelEngine {
 public:
  virtual ~ChannelEngine() = default;
};

}  // namespace lagwise::detail
