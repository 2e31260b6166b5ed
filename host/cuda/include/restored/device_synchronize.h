/* cudaDeviceSynchronize in device code, which CUDA 12 removed. Only a file that calls it there gets
   this header. */

#pragma once
#pragma GCC system_header

#include <cuda_runtime.h>

#include <gridloom/wait.cuh>

inline __host__ __device__ cudaError_t gridloom_synchronize() {
#ifdef __CUDA_ARCH__
  gridloom::wait_for_children();
  return cudaSuccess;
#else
  return cudaDeviceSynchronize();
#endif
}

#define cudaDeviceSynchronize gridloom_synchronize
