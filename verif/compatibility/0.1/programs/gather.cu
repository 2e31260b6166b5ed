// Addresses that data decides, and no copy before the end: the program of the GPU's images.
#include <cstdio>
#include <initializer_list>

__global__ void fill(int* places, int* values) {
  const int own = blockIdx.x * 32 + threadIdx.x;
  places[own] = (own + 32) % 256;
  values[own] = own * own;
}

__global__ void gather(int* to, const int* from, const int* places) {
  const int own = blockIdx.x * 32 + threadIdx.x;
  to[own] = from[places[own]] + 1;
}

int main() {
  int *places, *a, *b, host[256];
  for (int** array : {&places, &a, &b}) cudaMalloc(array, sizeof host);
  fill<<<8, 32>>>(places, a);
  gather<<<8, 32>>>(b, a, places);
  gather<<<8, 32>>>(a, b, places);
  cudaMemcpy(host, a, sizeof host, cudaMemcpyDeviceToHost);
  printf("%d %d\n", host[0], host[255]);
}
