#include "formats/byte_input.hpp"

#include <algorithm>
#include <chrono>
#include <limits>

#include "formats/pipe_buffer.hpp"

namespace lagwise::formats {
namespace {

constexpr Index kMostReadAheadBytes = 64 << 10;
// Skipping fewer bytes than this saves less than the extra system call costs.
constexpr Index kShortSkipBytes = 4 << 10;

}  // namespace

struct ByteInput::State {
  explicit State(const std::string& path)
      : file(path), pipe(file.size() ? nullptr : std::make_unique<PipeBuffer>(file)) {}

  InputFile file;
  std::unique_ptr<PipeBuffer> pipe;
  Bytes window;  // holds the bytes from window_begin to window_end
  Index window_begin = 0;
  Index window_end = 0;
};

ByteInput::ByteInput(const std::string& path) : state_(std::make_unique<State>(path)) {}
ByteInput::~ByteInput() = default;

const std::string& ByteInput::name() const { return state_->file.name(); }
std::optional<Index> ByteInput::size() const { return state_->file.size(); }

Index ByteInput::available(Index offset, Index count) {
  if (offset < 0 || count <= 0) return 0;
  count = std::min(count, std::numeric_limits<Index>::max() - offset);
  const Index end = state_->pipe ? state_->pipe->read_until(offset + count) : size().value_or(0);
  return std::clamp<Index>(end - offset, 0, count);
}

std::span<const std::byte> ByteInput::peek(Index offset, Index count) {
  State& state = *state_;
  count = available(offset, count);
  if (count == 0) return {};
  if (state.pipe) {
    if (const auto bytes = state.pipe->view(offset, count); !bytes.empty()) return bytes;
  }
  if (offset < state.window_begin || offset + count > state.window_end) {
    // The window doubles while a parser walks through a file, so a few looks keep it small.
    const bool walks =
        !state.pipe && offset >= state.window_begin && offset < state.window_end + kShortSkipBytes;
    const Index doubled = std::max(2 * (state.window_end - state.window_begin), kShortSkipBytes);
    const Index ahead = walks ? available(offset, std::min(doubled, kMostReadAheadBytes)) : 0;
    const Index wanted = std::max(count, ahead);
    state.window_begin = state.window_end = offset;
    read_at(offset, room_for(state.window, wanted));
    state.window_end += wanted;
  }
  return std::span(state.window).subspan(offset - state.window_begin, count);
}

void ByteInput::release(Index offset) {
  if (state_->pipe) state_->pipe->release(offset);
  if (offset >= state_->window_end) shrink();
}

void ByteInput::shrink() {
  state_->window = Bytes();
  state_->window_begin = state_->window_end;
}

void ByteInput::read_at(Index offset, std::span<std::byte> bytes) const {
  if (state_->pipe) return state_->pipe->copy(offset, bytes);
  state_->file.read_at(offset, bytes);
}

std::span<const std::byte> ByteInput::read(Index offset, Index count, ReadBuffer& buffer) const {
  const auto start = std::chrono::steady_clock::now();
  const std::span<std::byte> bytes = room_for(buffer.bytes, count);
  read_at(offset, bytes);
  buffer.seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return bytes;
}

}  // namespace lagwise::formats
