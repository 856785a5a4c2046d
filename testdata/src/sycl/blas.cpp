#include "backend.hpp"

class ScaleF64;
class TileSg32;

// gfx90a offers only sub-groups of 64, so portable code drops the requirement there.
#ifdef __AMDGCN__
#define PREFER_SUB_GROUP_32
#else
#define PREFER_SUB_GROUP_32 [[sycl::reqd_sub_group_size(32)]]
#endif

void scale(sycl::queue &queue, double *values, double factor) {
  queue.parallel_for<ScaleF64>(whole_array(), [=](sycl::nd_item<1> item) {
    values[item.get_global_id(0)] *= factor;
  });
}

void tile(sycl::queue &queue, int *values) {
  queue.parallel_for<TileSg32>(whole_array(), [=](sycl::nd_item<1> item) PREFER_SUB_GROUP_32 {
    values[item.get_global_id(0)] %= 32;
  });
}
