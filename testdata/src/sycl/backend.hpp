#pragma once
#include <cstddef>
#include <cstdint>
#include <sycl/sycl.hpp>

// Every array holds this many elements, and is handled by one work-group.
constexpr std::size_t length = 64;
inline sycl::nd_range<1> whole_array() { return {length, length}; }

void scale(sycl::queue &queue, double *values, double factor);
void tile(sycl::queue &queue, int *values);
void widen_pivots(sycl::queue &queue, const int *narrow, std::int64_t *wide);
