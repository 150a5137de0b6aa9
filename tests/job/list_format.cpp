// A toy format: "LIST", and then traces of 1 ms. Each is a byte for its record and four samples of
// a byte.
#include "job/list_format.hpp"

#include <algorithm>

namespace lagwise::formats {
namespace {

constexpr std::string_view kSignature = "LIST";
constexpr Index kSamples = 4;

class ListSource final : public Source {
 public:
  explicit ListSource(std::unique_ptr<ByteInput> input) : input_(std::move(input)) {
    const Index traces = (input_->available(0, kMostSamples) - offset_of(0)) / (1 + kSamples);
    description_ = {.name = input_->name(),
                    .format = "list",
                    .is_empty = traces == 0,
                    .traces = traces,
                    .likely_traces = traces,
                    .samples = kSamples,
                    .one_length = true,
                    .interval_us = 1000};
  }

  const Description& description() const override { return description_; }

  TraceRun find(Index first, Index most) override {
    first = std::min(first, *description_.traces);
    return {first, std::min(most, *description_.traces - first), kSamples};
  }

  void list(Index first, std::span<TraceInfo> infos) const override {
    for (TraceInfo& info : infos) {
      std::byte record{};
      input_->read_at(offset_of(first++), {&record, 1});
      info = {.record = std::to_integer<int>(record)};
    }
  }

  void read(const TraceRun& run, const TraceRows& rows, ReadBuffer& buffer) const override {
    list(run.first, rows.infos);
    std::ranges::fill(rows.headers, OriginalHeader());
    for (Index row = 0; row < run.traces; ++row) {
      const auto stored = input_->read(offset_of(run.first + row) + 1, kSamples, buffer);
      std::visit(
          [&](auto samples) {
            std::ranges::transform(stored, &samples[row * kSamples], std::to_integer<int>);
          },
          rows.samples);
    }
  }

 private:
  static Index offset_of(Index trace) { return std::ssize(kSignature) + trace * (1 + kSamples); }

  std::unique_ptr<ByteInput> input_;
  Description description_;
};

}  // namespace

const Format kListFormat{.name = "list",
                         .title = "a list",
                         .recognises =
                             [](ByteInput& input) {
                               return std::ranges::equal(input.peek(0, std::ssize(kSignature)),
                                                         std::as_bytes(std::span(kSignature)));
                             },
                         .open = [](std::unique_ptr<ByteInput> input, const ReadOptions&,
                                    const Warn&) -> std::unique_ptr<Source> {
                           return std::make_unique<ListSource>(std::move(input));
                         }};

}  // namespace lagwise::formats
