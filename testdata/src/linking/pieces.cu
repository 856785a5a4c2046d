// One object for each piece, chosen with -D.
template <int N> __global__ void tiled(int *p) { *p = N; }

#if defined(NESTED)
__global__ void nested(int *p) { tiled<1><<<1, 1>>>(p); }

#elif defined(TEMPLATE)
void one(int *p) { tiled<1><<<1, 1>>>(p); }

#elif defined(TEMPLATE_AND_VARIABLE)
__device__ int counter;
void two(int *p) {
  cudaMemcpyToSymbol(counter, p, 4);
  tiled<1><<<1, 1>>>(p);
}

#elif defined(VARIABLES)
__managed__ int managed, idle;
__constant__ int listed;
const void *table[] = {&listed};
void two() { managed = 1; }
#endif
