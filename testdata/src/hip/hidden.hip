// The host always registers `sometimes`; the image for gfx1100 lacks it.
__global__ void always(int *out) { *out = 1; }

#ifndef __gfx1100__
__global__ void sometimes(int *out) { *out = 2; }

extern "C" void run(int *out) {
  always<<<1, 1>>>(out);
  sometimes<<<1, 1>>>(out);
}
#endif
