// Which device a thread is on.

extern "C" {

__device__ cudaError_t gridloom_cudaGetDevice(int* device) { return *device = 0, cudaSuccess; }
__device__ cudaError_t gridloom_cudaGetDeviceCount(int* count) { return *count = 1, cudaSuccess; }

__device__ cudaError_t gridloom_cudaRuntimeGetVersion(int* version) {
  return *version = CUDART_VERSION, cudaSuccess;
}
}
