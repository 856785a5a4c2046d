#include <sycl/sycl.hpp>

class RoundToBf16;

void round_to_bf16(sycl::queue &queue, const float *in, sycl::ext::oneapi::bfloat16 *out) {
  queue.single_task<RoundToBf16>([=] { *out = *in; });
}
