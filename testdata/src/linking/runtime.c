// Stands in for CUDA 13's static runtime, whose public functions pass their names to profilers.
#include <stdio.h>
#pragma GCC visibility push(hidden)

__attribute__((noipa)) static int version(int *number) {
  *number = 13000;
  return 0;
}
int cudaRuntimeGetVersion(int *number) { return puts("cudaRuntimeGetVersion") + version(number); }

#define DEFINE(name) int name(void) { return 0; }
DEFINE(cudaLaunchKernel)
DEFINE(__cudaInitModule)
DEFINE(__cudaPopCallConfiguration)
DEFINE(__cudaPushCallConfiguration)
DEFINE(__cudaRegisterFatBinary)
DEFINE(__cudaRegisterFatBinaryEnd)
DEFINE(__cudaRegisterFunction)
DEFINE(__cudaUnregisterFatBinary)
