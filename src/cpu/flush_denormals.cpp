#include "cpu/flush_denormals.hpp"

#include "cpu/highway.hpp"

#if HWY_ARCH_X86
#include <xmmintrin.h>
#endif

namespace lagwise::cpu {
namespace {

// Both modes also round to nearest and trap nothing, whatever the caller had set.
#if HWY_ARCH_X86
constexpr std::uint64_t kFlushingMode = 0x9FC0;
std::uint64_t mode() { return _mm_getcsr(); }
void set_mode(std::uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#else
constexpr std::uint64_t kFlushingMode = 1U << 24U;
std::uint64_t mode() {
  std::uint64_t fpcr = 0;
  asm volatile("mrs %0, fpcr" : "=r"(fpcr));
  return fpcr;
}
void set_mode(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#endif

}  // namespace

FlushDenormals::FlushDenormals() : callers_mode_(mode()) { set_mode(kFlushingMode); }

FlushDenormals::~FlushDenormals() { set_mode(callers_mode_); }

}  // namespace lagwise::cpu
