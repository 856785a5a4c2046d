cmake_minimum_required(VERSION 3.24)
project(rewritten CXX)
# The project rewrites the user's list, and loses an entry.
list(REMOVE_ITEM CMAKE_CUDA_ARCHITECTURES 86-virtual)
enable_language(CUDA)
add_library(kernels SHARED fill.cu)
