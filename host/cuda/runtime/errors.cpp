// Each thread's last error, and the words in which CUDA reports errors.

#include "channel.h"

using namespace gridloom;

namespace {

thread_local cudaError_t last_error = cudaSuccess;

struct Description {
  cudaError_t error;
  const char *name, *text;
};

#define ERROR(error, text) {error, #error, text}

const Description DESCRIPTIONS[] = {
#include "errors.h"
};

Description describe(cudaError_t error) {
  for (const Description& description : DESCRIPTIONS)
    if (description.error == error) return description;
  return {error, "unrecognized error code", "unrecognized error code"};
}

}  // namespace

cudaError_t gridloom::fail(cudaError_t error) { return last_error = error; }

cudaError_t cudaPeekAtLastError() { return last_error; }

cudaError_t cudaGetLastError() {
  cudaError_t error = last_error;
  last_error = cudaSuccess;
  return error;
}

const char* cudaGetErrorName(cudaError_t error) { return describe(error).name; }

const char* cudaGetErrorString(cudaError_t error) { return describe(error).text; }
