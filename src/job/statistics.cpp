#include "job/statistics.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <utility>

#include "job/pipeline.hpp"

namespace lagwise::job {
namespace {

using formats::TraceInfo;

void add_samples(std::span<const double> trace, const std::string& label, Statistics& totals) {
  Index non_finite = 0;
  double sum = 0;
  double sum_of_squares = 0;
  Extremes<double> values;
  for (const double value : trace) {
    if (!std::isfinite(value)) {
      ++non_finite;
      continue;
    }
    sum += value;
    sum_of_squares += value * value;
    values.add(value);
  }
  totals.non_finite_samples += non_finite;
  totals.sum += sum;
  totals.sum_of_squares += sum_of_squares;
  totals.values.merge(values);
  if (non_finite > 0) totals.not_finite.add(label);
}

void add_header(const TraceInfo& info, Index samples, const formats::Description& file,
                Statistics& totals) {
  ++totals.traces;
  totals.samples += samples;
  totals.lengths.add(samples);
  totals.auxiliary += info.is_auxiliary() ? 1 : 0;
  totals.correlated += info.correlated == true ? 1 : 0;
  if (!file.has_headers) return;
  totals.record_numbers.add(info.record);
  totals.channel_numbers.add(info.channel);
  ++totals.codes[info.code];
  if (!info.start) return;
  const double interval_us = info.interval_us > 0 && !file.interval_is_given
                                 ? info.interval_us
                                 : file.interval_us.value_or(0);
  constexpr double kLongest = 1e17;  // three years, which keeps a junk interval in range
  const Index start = info.start->time_since_epoch().count();
  totals.times.merge(
      {start, start + std::llround(std::min((samples - 1) * interval_us * 1000, kLongest))});
}

}  // namespace

void Statistics::merge(const Statistics& later) {
  traces += later.traces;
  samples += later.samples;
  lengths.merge(later.lengths);
  records += later.records;
  record_numbers.merge(later.record_numbers);
  traces_in_record.merge(later.traces_in_record);
  channel_numbers.merge(later.channel_numbers);
  for (const auto& [code, count] : later.codes) codes[code] += count;
  times.merge(later.times);
  auxiliary += later.auxiliary;
  correlated += later.correlated;
  non_finite_samples += later.non_finite_samples;
  dead.merge(later.dead);
  not_finite.merge(later.not_finite);
  sum += later.sum;
  sum_of_squares += later.sum_of_squares;
  values.merge(later.values);
}

Statistics measure(formats::Source& file, const FilePlace& place, int threads,
                   const std::function<void(const JobProgress&)>& progress,
                   survey::Observer* observer) {
  struct Slot {
    formats::TraceRun run;
    Statistics totals;
    std::vector<TraceInfo> infos;
  };
  const formats::Description& description = file.description();
  const StreamShape shape = shape_stream(description, 0, sizeof(double), Device::cpu(threads));
  std::vector<survey::TraceBatch<double>> batches(shape.workspaces());
  std::vector<formats::ReadBuffer> buffers(shape.workspaces());
  std::vector<Slot> slots(shape.slots);
  Statistics totals;
  Index found = 0;
  std::atomic<Index> done = 0;
  std::int32_t record = 0;
  Index traces_in_record = 0;
  const auto end_record = [&] {
    if (traces_in_record == 0) return;
    ++totals.records;
    totals.traces_in_record.add(std::exchange(traces_in_record, 0));
  };

  const auto find = [&](int slot) {
    file.release(done);
    formats::TraceRun& run = slots[slot].run = file.find(found, shape.most_traces);
    run.traces = std::min(run.traces, std::max<Index>(shape.most_samples / (run.samples + 1), 1));
    found += run.traces;
    return run.traces > 0;
  };
  const auto process = [&](int workspace, int index) {
    Slot& slot = slots[index];
    survey::TraceBatch<double>& batch = batches[workspace];
    batch.reset(slot.run.traces, slot.run.samples);
    file.read(slot.run, batch.rows(0, batch.traces()), buffers[workspace]);
    slot.totals = {};
    slot.infos.assign(batch.infos().begin(), batch.infos().end());
    for (Index row = 0; row < batch.traces(); ++row) {
      batch.position(row) = place.traces_before + slot.run.first + row;
      const std::string label = place.label(batch.position(row));
      add_header(batch.info(row), batch.samples(), description, slot.totals);
      add_samples(batch.trace(row), label, slot.totals);
      if (batch.info(row).is_dead()) slot.totals.dead.add(label);
    }
    if (observer != nullptr) observer->see(survey::Observer::Stage::before, batch, {});
  };
  const auto deliver = [&](int index) {
    const Slot& slot = slots[index];
    totals.merge(slot.totals);
    for (const TraceInfo& info : slot.infos) {
      if (description.states_records ? info.starts_record : info.record != record) end_record();
      record = info.record;
      ++traces_in_record;
    }
    done = slot.run.end();
    if (!progress) return;
    const Index likely = description.likely_traces.value_or(0);
    progress({place.traces_before + done,
              likely > 0 && place.suffix.empty()
                  ? std::optional(std::min(static_cast<double>(done) / likely, 1.0))
                  : std::nullopt});
  };
  stream_chunks(shape, {find, process, deliver});
  end_record();
  return totals;
}

}  // namespace lagwise::job
