#include "formats/segy/segy.hpp"

#include "formats/encoder.hpp"
#include "formats/file_options.hpp"
#include "formats/segy/opened_file.hpp"

namespace lagwise::formats {
namespace {

template <bool IsSu>
std::unique_ptr<Source> open(std::unique_ptr<ByteInput> input, const ReadOptions& options,
                             const Warn& warn) {
  segy::FileHeader header = IsSu ? segy::FileHeader{{}, segy::read_su_framing(*input, options)}
                                 : segy::read_file_header(*input, options, warn);
  return segy::make_source(std::move(input), std::move(header), options, warn);
}

template <bool IsSu>
std::unique_ptr<Encoder> create(const WriteOptions& options, const OutputDescription& output,
                                const Warn& /*warn*/) {
  return segy::make_encoder(IsSu, options, output);
}

}  // namespace

const Format kSegy{"segy",      "SEG-Y",       ".sgy|.segy|.seg",   nullptr,
                   open<false>, create<false>, segy::resembles_segy};
const Format kSu{"su", "SU", ".su", nullptr, open<true>, create<true>};

const segy::FileHeader* segy::file_header_of(const Description* source) {
  if (source == nullptr) return nullptr;
  const auto* held = std::any_cast<std::shared_ptr<const FileHeader>>(&source->original);
  return held != nullptr ? held->get() : nullptr;
}

std::optional<SampleType> segy::given_sample_type(const ReadOptions& options) {
  const std::string name = options.settings.text(kSampleFormat);
  for (const SampleFormat& format : sample_formats()) {
    if (format.name == name) return format.type;
  }
  return std::nullopt;
}

}  // namespace lagwise::formats
