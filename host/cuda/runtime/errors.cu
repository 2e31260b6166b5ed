// The words for errors, in device code.

namespace {

// One variable, where literals would each take an allocation.
__device__ const struct Description {
  cudaError_t error;
  char name[44], text[80];
} descriptions[] = {
#define ERROR(error, text) {error, #error, text}
#include "errors.h"
    {cudaSuccess, "unrecognized error code", "unrecognized error code"},
};

__device__ const Description& describe(cudaError_t error) {
  const Description* last = descriptions + sizeof descriptions / sizeof *descriptions - 1;
  const Description* found = descriptions;
  while (found < last && found->error != error) ++found;
  return *found;
}

}  // namespace

extern "C" {

__device__ const char* gridloom_cudaGetErrorName(cudaError_t error) {
  return describe(error).name;
}

__device__ const char* gridloom_cudaGetErrorString(cudaError_t error) {
  return describe(error).text;
}
}
