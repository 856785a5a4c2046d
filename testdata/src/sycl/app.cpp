#include "backend.hpp"
#include <cstdio>

class FillIndex;

int main() {
  sycl::queue queue{sycl::property::queue::in_order{}};
  int *narrow = sycl::malloc_shared<int>(length, queue);
  double *values = sycl::malloc_shared<double>(length, queue);
  std::int64_t *wide = sycl::malloc_shared<std::int64_t>(length, queue);
  for (std::size_t i = 0; i < length; ++i) values[i] = 1;

  queue.parallel_for<FillIndex>(whole_array(), [=](sycl::nd_item<1> item) {
    narrow[item.get_global_id(0)] = static_cast<int>(item.get_global_id(0));
  });
  scale(queue, values, 2);
  tile(queue, narrow);
  widen_pivots(queue, narrow, wide);
  queue.wait();
  std::puts(values[33] == 2 && wide[33] == 1 ? "ok" : "wrong result");
}
