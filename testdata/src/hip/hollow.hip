extern "C" __global__ void works(int *out) { *out = 1; }

extern "C" __global__ void empty_everywhere(int *) {}

extern "C" __global__ void empty_on_gfx1100(int *out) {
#ifndef __gfx1100__
  *out = 1;
#endif
}

extern "C" __global__ void traps_on_gfx1100(int *out) {
#ifndef __gfx1100__
  *out = 1;
#else
  __builtin_trap();
#endif
}
