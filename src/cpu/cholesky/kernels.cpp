#include "cpu/highway.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/cholesky/kernels.cpp"
#include <hwy/foreach_target.h>

#include "cpu/cholesky/across_batch-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lagwise::cpu::HWY_NAMESPACE {
namespace {

template <class T>
CholeskyKernels<T> list_cholesky_kernels() {
  return {kLanes<T>,  factor_across<T>, solve_across<T>, gather<T>,
          scatter<T>, factor_one<T>,    solve_one<T>,    multiply_back<T>};
}

}  // namespace
}  // namespace lagwise::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lagwise::cpu {

template <class T>
CholeskyKernels<T> cholesky_kernels(InstructionSet set) {
  return LAGWISE_FOR_INSTRUCTION_SET(set, list_cholesky_kernels<T>)();
}

template CholeskyKernels<float> cholesky_kernels(InstructionSet);
template CholeskyKernels<double> cholesky_kernels(InstructionSet);
template CholeskyKernels<std::complex<float>> cholesky_kernels(InstructionSet);
template CholeskyKernels<std::complex<double>> cholesky_kernels(InstructionSet);

}  // namespace lagwise::cpu
#endif
