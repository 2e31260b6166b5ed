// Managed memory, which the host changes between launches.
#include <cstdio>

__managed__ int total;

__global__ void sum(const int* values) { atomicAdd(&total, values[blockIdx.x * 32 + threadIdx.x]); }

int main() {
  int* values;
  cudaMallocManaged(&values, 256);
  for (int i = 0; i < 64; i++) values[i] = i;
  for (int round = 0; round < 3; round++) {
    sum<<<2, 32>>>(values);
    cudaDeviceSynchronize();
    printf("%d\n", total);
    values[round] += 1000;
  }
}
