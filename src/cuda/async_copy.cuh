// Copies that run beside the arithmetic, and ways to wait for them and for other blocks. They need
// sm_90.
#pragma once

#include "cuda/threads.cuh"

namespace lagwise::cuda {

// sm_120 makes a system call of a bulk copy to shared::cluster, but older toolkits have no other.
#if CUDART_VERSION >= 12080
#define LAGWISE_OWN_SHARED "shared::cta"
#else
#define LAGWISE_OWN_SHARED "shared::cluster"
#endif

LAGWISE_DEVICE unsigned shared_address(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

/// The address and the size are multiples of 16.
LAGWISE_DEVICE void prefetch_to_l2(const void* from, int bytes) {
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(from), "r"(bytes));
}

/// Starts to copy one element. See `Barrier::include_element_copies`.
template <class T>
LAGWISE_DEVICE void copy_element(T* to, const T* from) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(shared_address(to)), "l"(from),
               "n"(sizeof(T))
               : "memory");
}

LAGWISE_DEVICE void wait_for_element_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }

/// The same place in the shared memory of another block of this cluster.
template <class T>
LAGWISE_DEVICE T* in_block_of_cluster(T* own, unsigned block) {
  T* theirs;
  asm("mapa.u64 %0, %1, %2;" : "=l"(theirs) : "l"(own), "r"(block));
  return theirs;
}

/// What __syncthreads is to a block.
LAGWISE_DEVICE void wait_for_cluster() {
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

/// The first step of a kernel that may have been started early. It lets the next one start early
/// too.
LAGWISE_DEVICE void wait_for_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents; griddepcontrol.wait;" ::: "memory");
#endif
}

/// A barrier in shared memory, at which arriving and waiting are separate steps. A round ends when
/// all arrivals and all copies are in, so copies are started before the last arrival.
class Barrier {
 public:
  LAGWISE_DEVICE void init(int arrivals) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1; fence.proxy.async.shared::cta;" ::"r"(self()),
                 "r"(arrivals)
                 : "memory");
  }

  LAGWISE_DEVICE void arrive() {
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(self()) : "memory");
  }

  /// Both addresses and the size are multiples of 16.
  LAGWISE_DEVICE void copy_bulk(void* to, const void* from, int bytes) {
    asm volatile(
        "mbarrier.expect_tx.shared.b64 [%0], %3;"
        "cp.async.bulk." LAGWISE_OWN_SHARED
        ".global.mbarrier::complete_tx::bytes [%1], [%2], %3, [%0];"
        :
        : "r"(self()), "r"(shared_address(to)), "l"(from), "r"(bytes)
        : "memory");
  }

  /// Makes this round wait for the calling thread's `copy_element` calls so far.
  LAGWISE_DEVICE void include_element_copies() {
    asm volatile("cp.async.mbarrier.arrive.shared.b64 [%0];" ::"r"(self()) : "memory");
  }

  /// Rounds count from 0. All lanes of a warp call it together.
  LAGWISE_DEVICE void wait(unsigned round) {
    asm volatile(
        "{ .reg .pred done;"
        "WAIT: mbarrier.try_wait.parity.shared.b64 done, [%0], %1;"
        "@!done bra.uni WAIT; }"
        :
        : "r"(self()), "r"(round % 2)
        : "memory");
  }

 private:
  LAGWISE_DEVICE unsigned self() const { return shared_address(&state_); }

  unsigned long long state_;
};

}  // namespace lagwise::cuda
