// Runs a stage that is `items()` independent calls of its operator(), one in each thread. The stage
// is plain C++, so tests run the very same code on the host.
#pragma once

#include "cuda/threads.cuh"
#include "lagwise/device.hpp"

namespace lagwise::cuda {

inline constexpr int kItemThreads = 128;

template <class Stage>
__global__ void __launch_bounds__(kItemThreads) run_items(const __grid_constant__ Stage stage) {
  Team(1).for_each_item(stage.items(), [&](Index item) { stage(item); });
}

template <class Stage>
void launch_items(const Card& card, const Device& device, const Stage& stage) {
  const CurrentDevice current(card.ordinal);
  launch(run_items<Stage>, grid_for(card, stage.items(), 1, kItemThreads), device.stream(), stage);
}

}  // namespace lagwise::cuda
