#pragma once

namespace lagwise::detail {

/// Tells whether this process is a forked copy of the one that made the object. Thread pools and
/// CUDA contexts do not survive a fork.
class ForkDetector {
 public:
  ForkDetector();
  bool forked() const;

 private:
  unsigned generation_;
};

}  // namespace lagwise::detail
