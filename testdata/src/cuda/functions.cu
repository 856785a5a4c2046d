// A device function and no kernel; the recipe names it.
__device__ int NAME(int value) { return 2 * value; }
