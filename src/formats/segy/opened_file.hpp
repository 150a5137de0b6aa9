#pragma once

#include <memory>

#include "formats/format.hpp"
#include "formats/segy/framing.hpp"

namespace lagwise::formats::segy {

/// A SEG-Y source's `Description::original`.
struct FileHeader {
  /// Everything before the first trace, with any counts that were wrong put right.
  Bytes bytes;
  Framing framing;
};

/// Null unless the source is SEG-Y.
const FileHeader* file_header_of(const Description* source);

/// Each reads a file's start, and settles its encoding and framing as far as the headers do.
FileHeader read_file_header(ByteInput& input, const ReadOptions& options, const Warn& warn);
Framing read_su_framing(ByteInput& input, const ReadOptions& options);

/// Whether the content has a binary header that makes sense, and text before it or traces after.
bool resembles_segy(ByteInput& input);

/// The user's `sample-format`.
std::optional<SampleType> given_sample_type(const ReadOptions& options);

/// An SU file has no `header.bytes`.
std::unique_ptr<Source> make_source(std::unique_ptr<ByteInput> input, FileHeader header,
                                    const ReadOptions& options, const Warn& warn);

std::unique_ptr<Encoder> make_encoder(bool is_su, const WriteOptions& options,
                                      const OutputDescription& output);

/// Everything before the first trace of an output in that encoding.
/// `text_path` names the user's text for it, or is empty.
Bytes make_file_header(const OutputDescription& output, SampleEncoding encoding,
                       const std::string& text_path);

}  // namespace lagwise::formats::segy
