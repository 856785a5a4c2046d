
// __CLANG_OFFLOAD_BUNDLE____START__ host-x86_64-unknown-linux-gnu-
struct dim3 {
  unsigned x, y, z;
  dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};
extern "C" int __hipPushCallConfiguration(dim3, dim3, long unsigned int = 0, void * = 0);
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, long unsigned int, void *);

extern "C" __attribute__((global)) void add_one(int *data) { *data += 1; }
extern "C" void run_add(int *data) { add_one<<<1, 1>>>(data); }

// __CLANG_OFFLOAD_BUNDLE____END__ host-x86_64-unknown-linux-gnu-

// __CLANG_OFFLOAD_BUNDLE____START__ hip-amdgcn-amd-amdhsa--gfx90a
struct dim3 {
  unsigned x, y, z;
  dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};
extern "C" int __hipPushCallConfiguration(dim3, dim3, long unsigned int = 0, void * = 0);
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, long unsigned int, void *);

extern "C" __attribute__((global)) void add_one(int *data) { *data += 1; }
extern "C" void run_add(int *data) { add_one<<<1, 1>>>(data); }

// __CLANG_OFFLOAD_BUNDLE____END__ hip-amdgcn-amd-amdhsa--gfx90a
