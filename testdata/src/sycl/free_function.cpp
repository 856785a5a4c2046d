#include <sycl/sycl.hpp>

namespace syclexp = sycl::ext::oneapi::experimental;

SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((syclexp::single_task_kernel))
void bump(int *value) { *value += 1; }

sycl::kernel_id bump_id() { return syclexp::get_kernel_id<bump>(); }
