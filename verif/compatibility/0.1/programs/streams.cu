// Streams of both priorities, events, pinned memory, and each kind of wait.
#include <cstdio>

__global__ void scale(float* values, float factor) {
  float& own = values[blockIdx.x * 32 + threadIdx.x];
  own = own * factor - 1;
}

int main() {
  float *pinned, *first, *second;
  cudaStream_t slow, urgent;
  cudaEvent_t scaled;
  cudaMallocHost(&pinned, 256);
  cudaMalloc(&first, 256);
  cudaMalloc(&second, 256);
  cudaStreamCreate(&slow);
  cudaStreamCreateWithPriority(&urgent, cudaStreamNonBlocking, -1);
  cudaEventCreate(&scaled);
  for (int i = 0; i < 64; i++) pinned[i] = i;
  cudaMemsetAsync(second, 0, 256, urgent);
  cudaMemcpyAsync(first, pinned, 256, cudaMemcpyHostToDevice, slow);
  scale<<<2, 32, 0, slow>>>(first, 2);
  cudaEventRecord(scaled, slow);
  scale<<<2, 32, 0, urgent>>>(second, 3);
  cudaStreamWaitEvent(urgent, scaled);
  cudaMemcpyAsync(second, first, 128, cudaMemcpyDeviceToDevice, urgent);
  scale<<<2, 32, 0, urgent>>>(second, 10);
  cudaMemcpyAsync(pinned, second, 256, cudaMemcpyDeviceToHost, urgent);
  cudaEventSynchronize(scaled);
  cudaStreamSynchronize(urgent);
  cudaDeviceSynchronize();
  printf("%g %g\n", pinned[31], pinned[32]);
}
