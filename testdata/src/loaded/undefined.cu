// A kernel that calls a function which no file defines.
extern __device__ float blend(float, float);
extern "C" __global__ void mix(float *p) { p[0] = blend(p[1], p[2]); }
extern "C" __global__ void bystander(float *p) { p[0] = 1; }
