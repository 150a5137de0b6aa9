// The caller's arrays as sources of continuous records.
#pragma once

#include <memory>
#include <vector>

#include "formats/source.hpp"
#include "lagwise/job.hpp"

namespace lagwise::survey {

/// A source that reads blocks of many receivers at once.
class BlockSource : public formats::Source {
 public:
  /// Before threads read: about this many samples will be read of each receiver in turn, and only
  /// then those of another time.
  virtual void expect_window(Index samples) = 0;
};

/// One for each, with a trace for each channel. They share a bounded store of blocks. The
/// recordings must outlive them.
std::vector<std::unique_ptr<formats::Source>> open_recordings(
    std::span<const Recording> recordings);

}  // namespace lagwise::survey
