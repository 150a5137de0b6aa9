// Copies from global to shared memory that run beside the arithmetic. They need sm_90.
#pragma once

#include "cuda/threads.cuh"

namespace lagwise::cuda {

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
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%1], [%2], %3, [%0];"
        :
        : "r"(self()), "r"(shared_address(to)), "l"(from), "r"(bytes)
        : "memory");
  }

  /// Makes this round wait for the calling thread's `copy_element` calls so far.
  LAGWISE_DEVICE void include_element_copies() {
    asm volatile("cp.async.mbarrier.arrive.shared.b64 [%0];" ::"r"(self()) : "memory");
  }

  /// Rounds count from 0.
  LAGWISE_DEVICE void wait(unsigned round) {
    asm volatile(
        "{ .reg .pred done;"
        "WAIT: mbarrier.try_wait.parity.shared.b64 done, [%0], %1;"
        "@!done bra WAIT; }"
        :
        : "r"(self()), "r"(round % 2)
        : "memory");
  }

 private:
  LAGWISE_DEVICE unsigned self() const { return shared_address(&state_); }

  unsigned long long state_;
};

}  // namespace lagwise::cuda
