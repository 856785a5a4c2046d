// Compiled straight for a GPU triple, as LLVM's GPU libc is.
int counter;

int next(void) { return ++counter; }

[[clang::device_kernel]] void start(int *out) { *out = next(); }

[[clang::device_kernel]] void stop(int *out) { *out = 0; }
