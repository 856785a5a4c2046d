// A device function and no kernel; the recipe names it.
#pragma omp begin declare target
int NAME(int value) { return 2 * value; }
#pragma omp end declare target
