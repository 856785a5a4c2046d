extern "C" __attribute__((device, noinline)) int one() { return 1; }

extern "C" __attribute__((global)) void start(int *out) { *out = one(); }
