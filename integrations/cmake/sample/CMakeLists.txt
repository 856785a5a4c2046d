cmake_minimum_required(VERSION 3.20)
set(CMAKE_CUDA_ARCHITECTURES "80-real;90" CACHE STRING "The GPUs to build for")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
project(sample LANGUAGES CXX CUDA)

include(../Fatscope.cmake)

add_library(scale OBJECT scale.cu)
set_target_properties(scale PROPERTIES POSITION_INDEPENDENT_CODE ON)

add_library(kernels SHARED fill.cu)
target_link_libraries(kernels PRIVATE scale)

# --build-dir lets a finding name the source at fault.
fatscope_check(kernels ARGS --build-dir "${CMAKE_BINARY_DIR}")

# The mistake to catch: the library still links, but one of its kernels cannot run on an H100.
option(OVERRIDE_ONE_SOURCE "Build scale.cu for other architectures than the rest" OFF)
if(OVERRIDE_ONE_SOURCE)
  set_target_properties(scale PROPERTIES CUDA_ARCHITECTURES 80-real)
endif()
