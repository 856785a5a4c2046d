// A plain range makes DPC++ add a second kernel, which wraps this one in RoundedRangeKernel.
#include <sycl/sycl.hpp>

class Clear;

void clear(sycl::queue &queue, int *values, std::size_t count) {
  queue.parallel_for<Clear>(sycl::range<1>{count}, [=](sycl::id<1> i) { values[i] = 0; });
}
