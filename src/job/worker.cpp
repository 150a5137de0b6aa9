#include "job/worker.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <type_traits>

namespace lagwise::job {
namespace {

namespace stage = steps::stage;
using survey::Findings;
using survey::Health;
using survey::Matching;
using Stage = survey::Observer::Stage;

constexpr survey::CountKind kTooLarge{
    "too_large", "the results overflowed and are not finite in {0}; write npy, which keeps float64",
    true};

}  // namespace

template <class T>
Worker<T>::Worker(const OpenJob& job, const Device& device, const formats::TraceWriter& writer,
                  survey::Observer* observer)
    : job_(job),
      device_(device),
      writer_(writer),
      observer_(observer),
      only_lists_(!job.loads_samples(device)),
      batch_(device),
      kept_(job.steps().size()) {}

template <class T>
void Worker<T>::process(const survey::Chunk& chunk, formats::EncodedTraces& encoded,
                        Findings& findings) {
  times_.restart();
  chunk_ = &chunk;
  ++chunks_;
  for (std::size_t i = 0; chunk.upcoming && i < job_.steps().size(); ++i) {
    try {
      job_.steps()[i]->prepare(*chunk.upcoming, device_);
    } catch (const Error&) {
      break;  // It is thrown again in the group's turn, after any error that comes before it.
    }
  }
  if (chunk.upcoming) times_.lap(stage::kPlanning);
  if (observer_ != nullptr && chunk.is_first && chunk.output == 0 && chunk.group) {
    if (chunk.group->matching) show_dropped(*chunk.group->matching);
    for (const std::shared_ptr<survey::Shot>& shot : chunk.group->shots) {
      if (shot->pilot && job_.pilots()->are_per_shot())
        observer_->see_pilot(*shot->pilot, shot->number);
    }
  }

  records_.resize(chunk.records());
  std::iota(records_.begin(), records_.end(), 0);
  produce(std::ssize(job_.steps()), records_, batch_, &findings, false);
  if (observer_ != nullptr) {
    observer_->see(Stage::after, batch_, {chunk.group.get(), chunk.written_before});
    times_.lap(stage::kObserving);
  }
  check_range(findings);
  writer_.encode(
      {batch_.infos(), batch_.headers(), std::span<const T>(batch_.values()),
       [this](Index row) { return job_.inputs().label(batch_.position(row)); }, batch_.positions()},
      encoded);
  times_.lap(stage::kEncoding);
}

// Without `findings` the traces have been through these steps before, and nothing is counted.
template <class T>
void Worker<T>::produce(Index end, std::span<const Index> records, Batch& batch, Findings* findings,
                        bool may_stay_on_device) {
  Index index = end - 1;
  while (index >= 0 && !job_.steps()[index]->runs()) --index;
  if (index < 0) return load(records.front(), batch, chunk_->output == 0 ? findings : nullptr);

  const steps::Step& step = *job_.steps()[index];
  const bool takes_device_input = step.takes_device_input() && !device_.memory().is_host();
  const typename steps::Work<T>::Pull pull = [&](std::span<const Index> some, Batch& into,
                                                 bool again) {
    produce(index, some, into, again ? nullptr : findings, takes_device_input);
  };
  Findings uncounted;
  step.run(steps::Work<T>{*chunk_, chunks_, records, batch, device_, may_stay_on_device,
                          job_.inputs(), findings != nullptr ? *findings : uncounted, index, times_,
                          kept_[index], pull});
}

template <class T>
void Worker<T>::read(const formats::TraceRun& run, Batch& batch, Index row) {
  const formats::TraceRows rows = batch.rows(row, run.traces);
  only_lists_ ? job_.inputs().list(run.first, rows.infos) : job_.inputs().read(run, rows, buffer_);
  std::iota(&batch.position(row), &batch.position(row) + run.traces, run.first);
}

template <class T>
void Worker<T>::read_matched(Index record, Batch& batch) {
  const Matching& matching = *chunk_->group->matching;
  const auto position = [&](Index row) {
    return matching.position(chunk_->run.first + row, record);
  };
  for (Index row = 0; row < batch.traces();) {
    formats::TraceRun run = matching.rows[chunk_->run.first + row];
    if (position(row) == Matching::kMissing) {
      batch.position(row) = run.first;
      batch.info(row) = {.code = static_cast<int>(formats::Role::dead)};
      batch.headers()[row] = {};
      batch.health(row) = Health::missing;
      std::ranges::fill(batch.trace(row), T{0});
    } else {
      run.first = position(row);
      while (row + run.traces < batch.traces() && position(row + run.traces) == run.end() &&
             !job_.inputs().starts_file(run.end())) {
        ++run.traces;
      }
      read(run, batch, row);
    }
    row += run.traces;
  }
}

template <class T>
void Worker<T>::load(Index record, Batch& batch, Findings* findings) {
  const formats::TraceRun& run = chunk_->run;
  const survey::Shot* shot = chunk_->shot(record);
  const bool is_matched = chunk_->group && chunk_->group->matching;
  batch.reset(run.traces, only_lists_ ? 0 : run.samples);
  is_matched ? read_matched(record, batch) : read(run, batch, 0);
  times_.add(stage::kReading, buffer_.seconds);
  times_.add(stage::kDecoding, -std::exchange(buffer_.seconds, 0));
  for (Index row = 0; row < batch.traces(); ++row) {
    if (batch.health(row) == Health::missing) continue;
    if (!only_lists_ || batch.info(row).is_dead()) {
      batch.health(row) = survey::health_of(batch.info(row), batch.trace(row));
    }
    job_.check({{batch.position(row), 1, run.samples, run.header_size}, batch.info(row)}, shot);
  }
  times_.lap(stage::kDecoding);
  if (observer_ != nullptr && findings != nullptr) show_input(batch);

  // A matching has left them out already.
  if (job_.drops_any() && !is_matched) {
    batch.remove_if([&](Index row) {
      const bool drops = job_.drops(batch.info(row), batch.position(row), shot);
      if (drops && findings != nullptr) findings->add(survey::kDropped, "");
      return drops;
    });
  }
  for (Index row = 0; row < batch.traces() && findings != nullptr; ++row) {
    if (batch.health(row) != Health::not_finite) continue;
    findings->add(survey::kNotFinite, job_.inputs().label(batch.position(row)));
  }
}

template <class T>
void Worker<T>::show_input(Batch& batch) {
  const auto is_missing = [&](Index row) { return batch.health(row) == Health::missing; };
  if (std::ranges::none_of(std::views::iota(Index{0}, batch.traces()), is_missing)) {
    observer_->see(Stage::before, batch, {chunk_->group.get()});
  } else {
    Batch present;
    present.reset(batch.traces(), batch.samples());
    std::ranges::copy(batch.values(), present.values().begin());
    for (Index row = 0; row < batch.traces(); ++row) present.describe_like(row, batch, row);
    present.remove_if(is_missing);
    observer_->see(Stage::before, present, {chunk_->group.get()});
  }
  times_.lap(stage::kObserving);
}

template <class T>
void Worker<T>::show_dropped(const Matching& matching) {
  Batch batch;
  for (const formats::TraceRun& run : matching.dropped) {
    batch.reset(1, run.samples);
    read(run, batch, 0);
    show_input(batch);
  }
}

template <class T>
void Worker<T>::check_range(Findings& findings) {
  if (!std::is_same_v<T, double> || writer_.keeps_float64()) return;
  const auto overflows = [](double sample) { return std::isinf(static_cast<float>(sample)); };
  for (Index row = 0; row < batch_.traces(); ++row) {
    if (batch_.health(row) != Health::live || std::ranges::none_of(batch_.trace(row), overflows))
      continue;
    steps::fail_trace(kTooLarge, job_.inputs().label(batch_.position(row)),
                      job_.request().settings.has(steps::kKeepFailedTraces), findings);
  }
}

template class Worker<float>;
template class Worker<double>;

}  // namespace lagwise::job
