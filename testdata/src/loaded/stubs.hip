// Kernels that do no work, and kernels that write in each way that AMD's processors have.
#define KERNEL(name) extern "C" __attribute__((global)) void name(int *out, int count)

KERNEL(returns) {}
KERNEL(traps) { __builtin_trap(); }
KERNEL(works_then_traps) { *(volatile int *)out = 1; __builtin_trap(); }
__attribute__((device, noinline, noreturn)) static void fail() { __builtin_trap(); }
KERNEL(fails_in_a_call) { fail(); }
KERNEL(checks_data) { if (out[__builtin_amdgcn_workitem_id_x()] != count) __builtin_trap(); }

KERNEL(stores) { *out = count; }
KERNEL(counts) { if (__atomic_fetch_add(out, 1, __ATOMIC_RELAXED) == count) __builtin_trap(); }
KERNEL(stores_to_a_buffer) {
  __builtin_amdgcn_raw_buffer_store_b32(count, __builtin_amdgcn_make_buffer_rsrc(out, 0, 4, 0), 0, 0, 0);
}
