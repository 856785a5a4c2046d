// For Clang, without a toolkit's headers.
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);

template <class T> __attribute__((global)) void clear(T *p) { *p = T(0); }
template __attribute__((global)) void clear<float>(float *);
template __attribute__((global)) void clear<__bf16>(__bf16 *);
#if defined(HOST_ONLY) && !defined(__HIP_DEVICE_COMPILE__)
template __attribute__((global)) void clear<int>(int *);
#endif
