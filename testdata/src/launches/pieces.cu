// One object for each piece, chosen with -D. ENTRY is `one` or `two`.
#include "run.h"

template <int N> __global__ void tiled(int *p) { *p = N; }
__device__ int helper(int x);

#if defined(FIRST)
__global__ void first(int *p) { *p = 1; }
void ENTRY() { RUN(first); }

#elif defined(SECOND)
__global__ void second(int *p) { *p = 2; }
void ENTRY() { RUN(second); }

#elif defined(TEMPLATE)
void ENTRY() { RUN(tiled<1>); }

#elif defined(HOST_ONLY_TEMPLATE)
void ENTRY() {
#ifndef __CUDA_ARCH__
  RUN(tiled<1>);
#endif
}

#elif defined(CALLS)
__global__ void calls(int *p) { *p = helper(*p); }
void ENTRY() { RUN(calls); }

#elif defined(READS)
extern __device__ int table;
__global__ void reads(int *p) { *p = table; }
void ENTRY() { RUN(reads); }

#elif defined(CALLS_INDIRECTLY)
__device__ int idle(int x);
__global__ void calls(int *p) { *p = idle(*p); }
void ENTRY() { RUN(calls); }

#elif defined(IDLE_CALLER)
__device__ int idle(int x) { return helper(x); }

#elif defined(HELPER)
__device__ int helper(int x) { return x + 1; }
__device__ int table = 3;

#elif defined(COPIED_CONSTANT)
__constant__ int scale;
void ENTRY() { report("scale", cudaMemcpyToSymbol(scale, "four", 4)); }

#elif defined(IDLE_CONSTANT)
__constant__ int scale;
void ENTRY() {}

#elif defined(LIKE_CUB)
// CUB's dispatch in small: it launches only if the driver reports the architecture in its namespace.
namespace cub {
inline namespace CUB_300001_SM_900 {
template <class T> __global__ void EmptyKernel() {}
struct Policy1000;
template <class Policy> __global__ void Reduce(int *p) { *p = 1; }
}
}
void ENTRY() {
  cudaFuncAttributes attributes;
  cudaFuncGetAttributes(&attributes, cub::EmptyKernel<void>);
  if (attributes.ptxVersion != 90) return report("cub::Reduce", cudaErrorInvalidDeviceFunction);
  RUN(cub::Reduce<cub::Policy1000>);
}

#elif defined(NOISE)
// Keeps an image large however it is compressed.
struct Noise {
  unsigned char bytes[66000] = {};
  constexpr Noise() {
    unsigned state = 1;
    for (auto &byte : bytes) byte = (state = state * 69069 + 1) >> 24;
  }
};
__device__ Noise noise;
__global__ void noisy(int *p) { *p = noise.bytes[*p]; }
void ENTRY() { RUN(noisy); }

#elif defined(ASKS)
void ENTRY() {
  int major;
  cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0);
}
#endif
