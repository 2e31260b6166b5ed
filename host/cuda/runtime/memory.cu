// Allocating in device code, which draws on the heap of `malloc`.

extern "C" {

__device__ cudaError_t gridloom_cudaMalloc(void** pointer, size_t size) {
  return (*pointer = malloc(size)) ? cudaSuccess : cudaErrorMemoryAllocation;
}

__device__ cudaError_t gridloom_cudaFree(void* pointer) { return free(pointer), cudaSuccess; }
}
