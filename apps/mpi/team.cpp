#include "mpi/team.hpp"

#include <cstdint>
#include <cstdlib>
#include <thread>
#include <utility>

#include "core/fail.hpp"

namespace lagwise::app::mpi {
namespace {

constexpr std::chrono::milliseconds kCheckInPeriod{20};
constexpr std::chrono::milliseconds kNap{1};

/// Unwinds the work of a rank that has not failed itself.
struct Stopped : std::exception {};

int count_of(const formats::Bytes& bytes) {
  if (!std::in_range<int>(bytes.size())) {
    fail(ErrorCode::limit_exceeded, "a message of {} bytes is too long for MPI; leave out --qc",
         bytes.size());
  }
  return static_cast<int>(bytes.size());
}

std::string host_name() {
  std::string name(MPI_MAX_PROCESSOR_NAME, '\0');
  int length = 0;
  MPI_Get_processor_name(name.data(), &length);
  return name.substr(0, length);
}

}  // namespace

Team::Team(int& count, char**& arguments) {
  // Whichever of a job's threads has the next chunk writes it.
  int level = MPI_THREAD_SINGLE;
  MPI_Init_thread(&count, &arguments, MPI_THREAD_SERIALIZED, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  MPI_Comm_size(MPI_COMM_WORLD, &size_);
  if (level >= MPI_THREAD_SERIALIZED) return;
  if (leads())
    complain({"this MPI lacks MPI_THREAD_SERIALIZED; use one that is built for threads"});
  MPI_Finalize();
  std::exit(kExitFailed);
}

Team::~Team() {
  // A launcher may end all ranks once one has exited, and the leader may still be speaking.
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
}

void Team::abort(int exit_status) {
  MPI_Abort(MPI_COMM_WORLD, exit_status);
  std::_Exit(exit_status);
}

// One sum follows another in the background. All ranks see the same results, and so stop at the
// same one.
void Team::advance_roll_call(const Count& own) {
  if (roll_call_ == MPI_REQUEST_NULL) {
    answer_ = own;
    MPI_Iallreduce(MPI_IN_PLACE, &answer_, 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &roll_call_);
  }
  int has_ended = 0;
  MPI_Test(&roll_call_, &has_ended, MPI_STATUS_IGNORE);
  if (has_ended != 0) count_ = answer_;
}

void Team::check_in() {
  if (Clock::now() - checked_in_ < kCheckInPeriod) return;
  checked_in_ = Clock::now();
  advance_roll_call({});
  if (count_.failed > 0) throw Stopped();
}

std::optional<Failure> Team::attempt(const std::function<void()>& work) {
  count_ = {};
  std::optional<Failure> failure;
  try {
    work();
  } catch (const Stopped&) {
    failure.reset();
  } catch (const std::exception& error) {
    failure = failure_of(error);
    if (!leads()) failure->message += fmt::format(" (rank {}, on {})", rank_, host_name());
  }
  // MPI's own waits spin, on cores that the other ranks may need.
  for (;; std::this_thread::sleep_for(kNap)) {
    advance_roll_call({.ended = 1, .failed = failure ? 1 : 0});
    if (count_.ended == size_) break;
  }
  if (count_.failed == 0) return std::nullopt;
  combine(failure, [](std::optional<Failure>& earlier, std::optional<Failure>& later) {
    if (!earlier) earlier = std::move(later);
  });
  broadcast(failure);
  return failure;
}

Index Team::sum(Index value) const {
  std::int64_t total = value;
  MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
  return total;
}

Index Team::sum_before(Index value) const {
  std::int64_t total = value;
  MPI_Scan(MPI_IN_PLACE, &total, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
  return total - value;
}

formats::Bytes Team::from_leader(formats::Bytes bytes) const {
  int count = count_of(bytes);
  MPI_Bcast(&count, 1, MPI_INT, 0, MPI_COMM_WORLD);
  bytes.resize(count);
  MPI_Bcast(bytes.data(), count, MPI_BYTE, 0, MPI_COMM_WORLD);
  return bytes;
}

void Team::send(const formats::Bytes& bytes, int to) {
  MPI_Send(bytes.data(), count_of(bytes), MPI_BYTE, to, 0, MPI_COMM_WORLD);
}

formats::Bytes Team::receive(int from) {
  MPI_Status status;
  MPI_Probe(from, 0, MPI_COMM_WORLD, &status);
  int count = 0;
  MPI_Get_count(&status, MPI_BYTE, &count);
  formats::Bytes bytes(count);
  MPI_Recv(bytes.data(), count, MPI_BYTE, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return bytes;
}

}  // namespace lagwise::app::mpi
