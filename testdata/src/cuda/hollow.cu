extern "C" __global__ void works(int *out) { *out = 1; }

extern "C" __global__ void empty_everywhere(int *) {}

extern "C" __global__ void empty_before_sm90(int *out) {
#if __CUDA_ARCH__ >= 900
  *out = 1;
#endif
}

extern "C" __global__ void traps_before_sm90(int *out) {
#if __CUDA_ARCH__ >= 900
  *out = 1;
#else
  __trap();
#endif
}
