// Stands in for GCC's device runtime, which would add a megabyte of libgomp and newlib.
#pragma omp declare target
void gomp_gcn_enter_kernel(void) {}
void gomp_gcn_exit_kernel(void) {}
void gomp_nvptx_main(void (*region)(void *), void *data) { region(data); }
void __libc_init_array(void) {}
void __libc_fini_array(void) {}
void exit(int status) { __builtin_trap(); }
#pragma omp end declare target
