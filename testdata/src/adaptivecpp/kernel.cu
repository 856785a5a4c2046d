extern "C" __attribute__((global)) void NAME(int *out) { *out = 1; }
