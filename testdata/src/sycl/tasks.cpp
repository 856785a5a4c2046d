// Single tasks only: Debian's ocloc aborts on kernels that read a work-item id.
#include <sycl/sycl.hpp>

class Increment;
class HalveF64;

void increment(sycl::queue &queue, int *value) {
  queue.single_task<Increment>([=] { *value += 1; });
}

void halve(sycl::queue &queue, double *value) {
  queue.single_task<HalveF64>([=] { *value *= 0.5; });
}
