#include "backend.hpp"

void widen_pivots(sycl::queue &queue, const int *narrow, std::int64_t *wide) {
  queue.parallel_for(whole_array(), [=](sycl::nd_item<1> item) {
    wide[item.get_global_id(0)] = narrow[item.get_global_id(0)];
  });
}
