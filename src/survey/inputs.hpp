// The input files of a job, read one after another as if they were one.
#pragma once

#include <atomic>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "formats/format.hpp"

namespace lagwise::survey {

/// About as much as a pipe holds in memory, and so the furthest that is worth looking ahead in one.
inline constexpr Index kMostHeldSamples = 6 << 20;

/// A trace's position is its place among those of all the files, counted from 0. No run that this
/// finds crosses from one file to the next.
class Inputs final : public formats::Source {
 public:
  /// Reads every file's headers, and throws unless they agree.
  Inputs(const std::vector<formats::ReadOptions>& files, const formats::Warn& warn);
  explicit Inputs(std::unique_ptr<Source> only);
  explicit Inputs(std::vector<std::unique_ptr<Source>> sources);

  /// That of the first file that has traces, where it is true of all.
  const formats::Description& description() const override { return description_; }
  formats::TraceRun find(Index first, Index most) override;
  void list(Index first, std::span<formats::TraceInfo> infos) const override;
  void read(const formats::TraceRun& run, const formats::TraceRows& rows,
            formats::ReadBuffer& buffer) const override;
  void release(Index end) override;
  std::any trailer() const override { return trailer_; }

  Index files() const { return std::ssize(entries_); }
  /// Null if there are several.
  const Source* only() const { return files() == 1 ? entries_[0].source.get() : nullptr; }
  /// The name of a file whose header says that it is correlated, if there is one.
  const std::string& correlated_file() const { return correlated_file_; }

  /// These are for any position that has been found, released or not.
  bool starts_file(Index position) const { return entry_of(position).first == position; }
  /// By the header of its own file.
  Index sweep_channel(Index position) const { return entry_of(position).sweep_channel; }
  /// What messages put after "trace": "7", or with several files "7 of a.sgy".
  std::string label(Index position) const;
  /// "trace 7 of a.sgy"
  std::string trace_name(Index position) const;

  /// The numbers of the files that show traces of several lengths among these likely positions.
  std::set<Index> find_uneven_files(detail::IndexRange positions,
                                    const std::function<void()>& on_header);
  /// Before the first `find`: all other files are crossed without reading their headers.
  void assume_even_but(std::set<Index> uneven_files) { uneven_files_ = std::move(uneven_files); }

 private:
  struct Entry {
    formats::ReadOptions options;
    std::unique_ptr<Source> source;
    std::string name;
    Index sweep_channel = 0;
    Index likely_traces = 0;
    /// Its first position, once it has been reached.
    Index first = 0;
  };

  void admit(Index index);
  void check_agrees(const formats::Description& own) const;
  Source& open(Entry& entry) const;
  void reach_next(Index first);
  const Entry& entry_of(Index position) const;

  formats::Warn warn_;
  std::vector<Entry> entries_;
  Index lead_ = 0;
  formats::Description description_;
  std::string correlated_file_;
  std::optional<std::set<Index>> uneven_files_;
  std::atomic<Index> reached_ = 0;
  Index released_ = 0;
  std::any trailer_;
};

}  // namespace lagwise::survey
