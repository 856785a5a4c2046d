// The back ends make kernels of their own to run these.
volatile int ready;

[[gnu::constructor]] static void set_up(void) { ready = 1; }

[[gnu::destructor]] static void tear_down(void) { ready = 0; }

[[clang::device_kernel]] void start(int *out) { *out = ready; }
