// Kernels whose body needs sm_90, with each way to leave it out, and kernels that only look like stubs.
#include <cassert>
#include <cstdio>

#if __CUDA_ARCH__ >= 900
#define UNLESS_SM90(stub) out[threadIdx.x] = count
#else
#define UNLESS_SM90(stub) stub
#endif
#define KERNEL(name) extern "C" __global__ void name(int *out, int count)

KERNEL(returns) { UNLESS_SM90(); }
KERNEL(traps) { UNLESS_SM90(__trap()); }
KERNEL(prints) { UNLESS_SM90(printf("no code for %d threads\n", count)); }
KERNEL(asserts) { UNLESS_SM90(assert(!"no code")); }
KERNEL(prints_then_asserts) { UNLESS_SM90(printf("no code\n"); assert(!"no code")); }
KERNEL(works_then_breaks) { *out = 1; UNLESS_SM90(__brkpt()); out[1] = 2; }
KERNEL(breaks_within_bounds) { if (threadIdx.x < count) { *out = 1; UNLESS_SM90(__brkpt()); } }

__device__ __noinline__ void put(int *out) { *out = 2; }
KERNEL(calls) { put(out); }
__device__ void (*putter)(int *) = put;
KERNEL(checks_then_calls) { assert(count); putter(out); }
KERNEL(checks_in_a_loop) { for (int i = 0; i < count; i++) { assert(out[i]); out[i] /= count; } }
KERNEL(counts) { if (atomicAdd(out, 1) == count) __trap(); }
KERNEL(checks_data) { assert(*out == count); }
KERNEL(logs_and_stores) { printf("%d\n", count); *out = count; }
KERNEL(spins) { for (long long start = clock64(); clock64() - start < count;) {} }
KERNEL(empty_everywhere) {}
__global__ void greets() { printf("hello\n"); }
