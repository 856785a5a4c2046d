// The names that the CUDA fixtures import from the runtime, so that they can be loaded.
void __cudaGetKernel(void) {}
void __cudaLaunchKernel(void) {}
void __cudaPopCallConfiguration(void) {}
void __cudaPushCallConfiguration(void) {}
void __cudaRegisterFatBinary(void) {}
void __cudaRegisterFatBinaryEnd(void) {}
void __cudaRegisterFunction(void) {}
void __cudaUnregisterFatBinary(void) {}
void cudaLaunchKernel(void) {}
