#include "io/byte_input.hpp"

#include <algorithm>

namespace lagwise::io {
namespace {

constexpr Index kBlockBytes = 64 << 10;
// Skipping fewer bytes than this saves less than the extra system call costs.
constexpr Index kShortSkipBytes = 4 << 10;

}  // namespace

Index ByteInput::available(Index offset, Index count) {
  if (!file_.size()) read_pipe_until(offset + count);
  return std::clamp<Index>(file_.size().value_or(window_end_) - offset, 0, count);
}

std::span<const std::byte> ByteInput::peek(Index offset, Index count) {
  count = available(offset, count);
  if (count == 0) return {};
  if (offset < window_begin_ || offset + count > window_end_) {
    const bool dense = offset >= window_begin_ && offset < window_end_ + kShortSkipBytes;
    const Index wanted = dense ? available(offset, std::max(count, kBlockBytes)) : count;
    file_.read_at(offset, room_for(window_, wanted));
    window_begin_ = offset;
    window_end_ = offset + wanted;
  }
  return std::span(window_).subspan(offset - window_begin_, count);
}

// The window grows only as bytes arrive, so a header that promises too much costs nothing.
void ByteInput::read_pipe_until(Index end) {
  while (window_end_ < end && !pipe_ended_) {
    const Index stale = std::min(released_, window_end_) - window_begin_;
    if (stale > 0 && stale >= window_end_ - released_) {
      std::copy(window_.begin() + stale, window_.begin() + (window_end_ - window_begin_),
                window_.begin());
      window_begin_ += stale;
    }
    const Index held = window_end_ - window_begin_;
    const Index count = file_.read_some(room_for(window_, held + kBlockBytes).subspan(held));
    window_end_ += count;
    pipe_ended_ = count == 0;
  }
}

}  // namespace lagwise::io
