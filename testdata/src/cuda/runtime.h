// The little that Clang needs of the CUDA headers, so that it can target any host.
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))

struct dim3 {
  unsigned x, y, z;
  dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};

extern "C" int __cudaPushCallConfiguration(dim3, dim3, __SIZE_TYPE__ = 0, void * = 0);
extern "C" int cudaLaunchKernel(const void *, dim3, dim3, void **, __SIZE_TYPE__, void *);
