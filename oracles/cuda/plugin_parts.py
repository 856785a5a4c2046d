"""The pieces that the plugins' source files are made of. `@` stands for a unit's name."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Role:
    """Which GPUs a unit is for. Lists are in CMake's spelling."""

    lists: tuple[str, ...]
    test: str  # What the host asks of the compute capability before it launches.
    wrong_test: str
    condition: str  # Of an #if around the kernel's body.
    word: str  # This, the number or the role's name goes into the unit's name.
    number: str


ROLES = {
    "general": Role((), "", "", "__CUDA_ARCH__ >= 800", "", ""),
    "hopper": Role(("90a-real", "90a"), "== 90", "== 90", "__CUDA_ARCH_FEAT_SM90_ALL", "tma", "90"),
    "blackwell": Role(("100a-real", "100f-real 120f-real", "100-real 120", "100a-real 120a-real"),
                      ">= 100", ">= 90", "__CUDA_ARCH__ >= 1000", "nvfp4", "100"),
    "ampere": Role(("80-real", "80-real 86-real 89-real"), "< 90", ">= 80", "__CUDA_ARCH__ < 900",
                   "legacy", "80"),
}  # fmt: skip
# How an entry point chooses between its own unit and the general one.
GUARDS = {
    "none": "return @_launch(out);",
    "attribute": "return capability() TEST ? @_launch(out) : base_launch(out);",
    "properties": "static cudaDeviceProp p; if (!p.major) cudaGetDeviceProperties(&p, 0);\n"
    "  return p.major * 10 + p.minor TEST ? @_launch(out) : base_launch(out);",
    "table": "static const auto chosen = capability() TEST ? @_launch : base_launch;\n"
    "  return chosen(out);",
    "caller": "return callers_capability TEST ? @_launch(out) : base_launch(out);",
    "fallback": "if (!@_launch(out)) return 0;\n  cudaGetLastError(); return base_launch(out);",
}
LAUNCHES = {
    "chevrons": "KERNEL<<<GRID, 32>>>(out);",
    "pointer": "static void (*volatile table[])(int *) = {KERNEL}; table[0]<<<GRID, 32>>>(out);",
    "ex": "cudaLaunchConfig_t c = {dim3(GRID), dim3(32)}; TRY(cudaLaunchKernelEx(&c, KERNEL, out))",
    "cooperative": "TRY(cudaLaunchCooperativeKernel((void *)KERNEL, GRID, 32, args))",
    "graph": "cudaGraph_t g; cudaGraphNode_t n; cudaGraphExec_t x; cudaGraphCreate(&g, 0);\n"
    "  cudaKernelNodeParams p = {(void *)KERNEL, dim3(GRID), dim3(32), 0, args};\n"
    "  TRY(cudaGraphAddKernelNode(&n, g, 0, 0, &p)) TRY(cudaGraphInstantiate(&x, g))\n"
    "  TRY(cudaGraphLaunch(x, 0))",
    "driver": "cudaFunction_t f; TRY(cudaGetFuncBySymbol(&f, (void *)KERNEL))\n"
    "  TRY(cuLaunchKernel(f, GRID, 1, 1, 32, 1, 1, 0, 0, args, 0))",
    "module": "CUmodule m; CUfunction f; TRY(cuModuleLoadData(&m, @_image))\n"
    '  TRY(cuModuleGetFunction(&f, m, "KERNEL"))\n'
    "  TRY(cuLaunchKernel(f, GRID, 1, 1, 32, 1, 1, 0, 0, args, 0))",
    "library": "cudaLibrary_t l; cudaKernel_t k;\n"
    '  TRY(cudaLibraryLoadData(&l, @_image, 0, 0, 0, 0, 0, 0)) TRY(cudaLibraryGetKernel(&k, l, "KERNEL"))\n'
    "  TRY(cudaLaunchKernel((void *)k, GRID, 32, args, 0, 0))",
    "template": "fill<<<GRID, 32>>>(out, 42);",
    "wrapper": "launch_fill(out, 42);",
    "thrust": "try { thrust::fill_n(thrust::device, out, 8, 42); } catch (...) { return 999; }",
    "cub": "size_t n = 2048; TRY(cub::DeviceReduce::Sum((void *)(out + 512), n, out + 1, out, 1))",
}
LAUNCH_WEIGHTS = [12, 3, 3, 2, 2, 2, 2, 2, 4, 4, 1, 1]
INCLUDES = {"thrust": ["thrust/execution_policy.h", "thrust/fill.h"], "module": ["@.h"],
            "cub": ["cub/device/device_reduce.cuh"], "library": ["@.h"]}  # fmt: skip
HEADER = """#include <cuda.h>
#include <cuda_runtime.h>
#define API extern "C" __attribute__((visibility("default")))
#define TRY(call) if (int error = (call)) return error;
inline int attribute(cudaDeviceAttr a) { int v = 0; cudaDeviceGetAttribute(&v, a, 0); return v; }
inline int capability() { return 10 * attribute(cudaDevAttrComputeCapabilityMajor); }
template <class F> int run(F launch) {
  int *out, values[] = {0, 42};
  TRY(-cudaMalloc(&out, 4096)) TRY(-cudaMemcpy(out, values, 8, cudaMemcpyHostToDevice))
  TRY(-launch(out)) TRY(-cudaMemcpy(values, out, 4, cudaMemcpyDeviceToHost))
  return values[0];
}
#ifdef __CUDACC__
__device__ int helper();
template <class T> __global__ void fill(T *out, T value) { *out = value; }
template <class T> void launch_fill(T *out, T value) { fill<<<1, 32>>>(out, value); }
#endif
"""
