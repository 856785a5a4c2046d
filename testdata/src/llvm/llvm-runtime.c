// Stands in for LLVM's OpenMP device runtime, which Debian does not ship for every version.
#pragma omp begin declare target device_type(nohost)
int __kmpc_target_init(void *kernel, void *launch) { return -1; }
void __kmpc_target_deinit(void) {}
int __kmpc_get_hardware_thread_id_in_block(void) { return 0; }
#pragma omp end declare target
