// Symbols, every direction of copy, rows with a pitch, dynamic shared memory and printf.
#include <cassert>
#include <cstdio>

__constant__ int weights[4] = {1, 2, 3, 4};
__device__ int offset;

__global__ void reverse(int* to, const int* from, int pitch) {
  extern __shared__ int row[];
  assert(blockDim.x == 8);
  row[threadIdx.x] = from[blockIdx.y * pitch + threadIdx.x] * weights[blockIdx.y] + offset;
  __syncthreads();
  to[blockIdx.y * 8 + threadIdx.x] = row[7 - threadIdx.x];
}

__global__ void report(const int* values) { printf("first %d\n", values[0]); }

int main() {
  int host[32], hundred = 100, *rows, *flat, *copy;
  size_t pitch;
  for (int i = 0; i < 32; i++) host[i] = i;
  cudaMallocPitch(&rows, &pitch, 32, 4);
  cudaMalloc(&flat, sizeof host);
  cudaMalloc(&copy, sizeof host);
  cudaMemcpy2D(rows, pitch, host, 32, 32, 4, cudaMemcpyHostToDevice);
  cudaMemcpyToSymbol(offset, &hundred, sizeof hundred);
  reverse<<<dim3(1, 4), 8, 32>>>(flat, rows, pitch / 4);
  cudaMemcpy(copy, flat, sizeof host, cudaMemcpyDeviceToDevice);
  cudaMemset2D(rows, pitch, 1, 4, 4);
  report<<<1, 1>>>(copy);
  cudaMemcpy(host, copy, sizeof host, cudaMemcpyDeviceToHost);
  printf("%d %d\n", host[0], host[31]);
  cudaMemcpy2D(host, 32, rows, pitch, 32, 4, cudaMemcpyDeviceToHost);
  printf("%x %d\n", host[8], host[9]);
  cudaFree(rows);
}
