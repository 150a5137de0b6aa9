// Chunks of work on several streams, captured in one graph so that launches cost a rival nothing.
#pragma once

#include "support/gpu_timing.cuh"

namespace lagwise::bench {

using Graph = std::unique_ptr<CUgraphExec_st, cudaError_t (*)(cudaGraphExec_t)>;

/// Each branch has a `stream()`, and the buffers of one chunk.
template <class Branch>
using Branches = std::vector<std::unique_ptr<Branch>>;

template <class Branch, class... Arguments>
Branches<Branch> make_branches(int count, const Arguments&... arguments) {
  Branches<Branch> branches(count);
  for (auto& branch : branches) branch = std::make_unique<Branch>(arguments...);
  return branches;
}

/// Records what `queue` puts on `stream`, and on streams that wait for it.
inline Graph capture(cudaStream_t stream, const std::function<void()>& queue) {
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  cudaGraph_t graph = nullptr;
  try {
    queue();
  } catch (...) {
    cudaStreamEndCapture(stream, &graph);  // or the next rival could not use the card
    throw;
  }
  check(cudaStreamEndCapture(stream, &graph));
  cudaGraphExec_t ready = nullptr;
  check(cudaGraphInstantiate(&ready, graph));
  check(cudaGraphDestroy(graph));
  return {ready, cudaGraphExecDestroy};
}

inline void launch(const Graph& graph) { check(cudaGraphLaunch(graph.get(), nullptr)); }

/// Calls `queue(branch, first item)` for each chunk, on the branches in turn, as one step of
/// `trunk`. The last chunk overlaps the one before.
template <class Branch, class Queue>
void deal_chunks(cudaStream_t trunk, const Branches<Branch>& branches, Index items, Index chunk,
                 const Queue& queue) {
  const OwnedEvent event = make_event();
  const auto order = [&](cudaStream_t before, cudaStream_t after) {
    check(cudaEventRecord(event.get(), before));
    check(cudaStreamWaitEvent(after, event.get()));
  };
  for (const auto& branch : branches) order(trunk, branch->stream());
  for (Index i = 0; i * chunk < items; ++i) {
    queue(*branches[i % branches.size()], std::min(i * chunk, items - chunk));
  }
  for (const auto& branch : branches) order(branch->stream(), trunk);
}

template <class Branch, class Queue>
Graph graph_of_chunks(const Branches<Branch>& branches, Index items, Index chunk,
                      const Queue& queue) {
  const cudaStream_t trunk = branches[0]->stream();
  return capture(trunk, [&] { deal_chunks(trunk, branches, items, chunk, queue); });
}

}  // namespace lagwise::bench
