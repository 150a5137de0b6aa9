#include "core/parallel.hpp"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

#include "core/integers.hpp"
#include "core/system/fork.hpp"

namespace lagwise::detail {
namespace {

void run_on_pool(int threads, const std::function<void()>& worker) {
  // Isolation keeps a waiting caller from picking up unrelated tasks of its own arena.
  tbb::this_task_arena::isolate([&] {
    tbb::parallel_for(
        0, threads, [&](int) { worker(); }, tbb::simple_partitioner());
  });
}

// The pool's threads are gone in a forked child, and its locks may be held for ever.
void run_on_new_threads(int threads, const std::function<void()>& worker) {
  std::vector<std::future<void>> others;
  others.reserve(threads);
  for (int i = 1; i < threads; ++i) others.push_back(std::async(std::launch::async, worker));
  worker();
  for (std::future<void>& other : others) other.get();
}

}  // namespace

void parallel_for(int threads, Index count, Index grain,
                  const std::function<void(Index, Index)>& work) {
  if (count <= 0) return;
  grain = std::max<Index>(grain, 1);
  threads = static_cast<int>(std::min<Index>(threads, divide_up(count, grain)));
  if (threads <= 1) return work(0, count);

  std::atomic<Index> next{0};
  const auto worker = [&] {
    for (Index begin = next; begin < count;) {
      const Index end = std::min(count, begin + std::max(grain, (count - begin) / (4 * threads)));
      if (!next.compare_exchange_weak(begin, end)) continue;
      work(begin, end);
      begin = next;
    }
  };
  static const ForkDetector pool_owner;
  (pool_owner.forked() ? run_on_new_threads : run_on_pool)(threads, worker);
}

}  // namespace lagwise::detail
