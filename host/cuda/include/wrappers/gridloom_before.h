/* Comes before CUDA's headers, in every file. */

#pragma once

/* Puts the fields that CUDA 13 removed back into cudaDeviceProp, in the place of one that has a
   meaning only on Windows. The build says which version it has, since no header has yet. */
#if GRIDLOOM_CUDA_MAJOR >= 13
#define luidDeviceNodeMask                                                                       \
  gridloom_unused;                                                                               \
  int clockRate, memoryClockRate, deviceOverlap, computeMode, kernelExecTimeoutEnabled,          \
      maxTexture1DLinear, singleToDoublePrecisionPerfRatio, cooperativeMultiDeviceLaunch
#endif

/* Tells a program, and the project's headers, that no real GPU will run it. */
#define __GRIDLOOM__ 1
