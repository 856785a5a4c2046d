// The host always registers `sometimes`; the image for HIDDEN_FROM lacks it.
__global__ void always(int *out) { *out = 1; }

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ != HIDDEN_FROM
__global__ void sometimes(int *out) { *out = 2; }

extern "C" void run(int *out) {
  always<<<1, 1>>>(out);
  sometimes<<<1, 1>>>(out);
}
#endif
