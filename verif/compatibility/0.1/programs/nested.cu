// Launches from the device, of each kind. A word's digits tell their order.
#include <cstdio>
#include <gridloom/wait.cuh>

__global__ void digit(int* word, int value) { *word = 10 * *word + value; }

__global__ void parent(int* words) {
  int* own = words + 2 * blockIdx.x;
  digit<<<1, 1, 0, cudaStreamTailLaunch>>>(own, 4);
  digit<<<1, 1, 0, cudaStreamFireAndForget>>>(own + 1, 9);
  digit<<<1, 1>>>(own, 1);
  digit<<<1, 1>>>(own, 2);
  gridloom::wait_for_children();
  *own = 10 * *own + 3;
}

int main() {
  int *words, host[4];
  cudaMalloc(&words, sizeof host);
  cudaMemset(words, 0, sizeof host);
  parent<<<2, 1>>>(words);
  cudaMemcpy(host, words, sizeof host, cudaMemcpyDeviceToHost);
  printf("%d %d %d %d\n", host[0], host[1], host[2], host[3]);
}
