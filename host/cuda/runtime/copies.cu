// Copies and memsets in device code. Each is a child grid in its stream.

namespace gridloom {

constexpr unsigned THREADS = 128;

struct Rows {
  char* to;
  size_t pitch, width, height;
};

__global__ void memcpy_async(Rows rows, const char* from, size_t from_pitch) {
  for (size_t y = blockIdx.y; y < rows.height; y += gridDim.y)
    for (size_t x = blockIdx.x * THREADS + threadIdx.x; x < rows.width; x += gridDim.x * THREADS)
      rows.to[y * rows.pitch + x] = from[y * from_pitch + x];
}

__global__ void memset_async(Rows rows, char value) {
  for (size_t y = blockIdx.y; y < rows.height; y += gridDim.y)
    for (size_t x = blockIdx.x * THREADS + threadIdx.x; x < rows.width; x += gridDim.x * THREADS)
      rows.to[y * rows.pitch + x] = value;
}

static __device__ dim3 grid_for(Rows rows) {
  return dim3(min((rows.width + THREADS - 1) / THREADS, size_t(64)), min(rows.height, size_t(16)));
}

static __device__ cudaError_t copy(Rows rows, const void* from, size_t pitch, cudaStream_t stream) {
  if (rows.width && rows.height)
    memcpy_async<<<grid_for(rows), THREADS, 0, stream>>>(rows, (const char*)from, pitch);
  return cudaSuccess;
}

static __device__ cudaError_t fill(Rows rows, int value, cudaStream_t stream) {
  if (rows.width && rows.height) memset_async<<<grid_for(rows), THREADS, 0, stream>>>(rows, value);
  return cudaSuccess;
}

}  // namespace gridloom

extern "C" {

__device__ cudaError_t gridloom_cudaMemcpyAsync(void* to, const void* from, size_t size,
                                                cudaMemcpyKind, cudaStream_t stream) {
  return gridloom::copy({(char*)to, 0, size, 1}, from, 0, stream);
}

__device__ cudaError_t gridloom_cudaMemcpy2DAsync(void* to, size_t pitch, const void* from,
                                                  size_t from_pitch, size_t width, size_t height,
                                                  cudaMemcpyKind, cudaStream_t stream) {
  return gridloom::copy({(char*)to, pitch, width, height}, from, from_pitch, stream);
}

__device__ cudaError_t gridloom_cudaMemsetAsync(void* to, int value, size_t size,
                                                cudaStream_t stream) {
  return gridloom::fill({(char*)to, 0, size, 1}, value, stream);
}

__device__ cudaError_t gridloom_cudaMemset2DAsync(void* to, size_t pitch, int value, size_t width,
                                                  size_t height, cudaStream_t stream) {
  return gridloom::fill({(char*)to, pitch, width, height}, value, stream);
}
}
