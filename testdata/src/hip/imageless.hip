// Only the host pass instantiates store<double>, so it is registered and no image holds it.
template <class T> __global__ void store(T *out) { *out = 1; }

extern "C" void run(int *narrow, double *wide) {
  store<<<1, 1>>>(narrow);
#ifndef __HIP_DEVICE_COMPILE__
  store<<<1, 1>>>(wide);
#endif
}
