#include <sycl/sycl.hpp>

class AnySubGroup;
class FixedSubGroup;

void launch(sycl::queue &queue, int *values) {
  const sycl::nd_range<1> range{64, 64};
  queue.parallel_for<AnySubGroup>(range, [=](sycl::nd_item<1> item) {
    values[item.get_local_id(0)] = 1;
  });
  queue.parallel_for<FixedSubGroup>(
      range, [=](sycl::nd_item<1> item) [[sycl::reqd_sub_group_size(SUB_GROUP_SIZE)]] {
        values[item.get_local_id(0)] = 2;
      });
}
