// What CUDA leaves open, and the interpreter decides. All of it reaches the host, and some returns.
#include <cstdio>

struct Seen {
  int (*function)(int);
  int* heap;
  int tickets[4], called;
  float fused, approximate[6];
  long long ticks;
};

__device__ int next_ticket;
__device__ __noinline__ int twice(int value) { return 2 * value; }

__global__ void choose(Seen* seen, float a, float b) {
  if (threadIdx.x % 32) return;
  seen->tickets[2 * blockIdx.x + threadIdx.x / 32] = atomicAdd(&next_ticket, 1);
  if (blockIdx.x || threadIdx.x) return;
  seen->function = twice;
  seen->heap = (int*)malloc(40);
  *seen->heap = 21;
  asm("{.reg .f32 t; mul.f32 t, %1, %1; sub.f32 %0, t, %2;}" : "=f"(seen->fused) : "f"(a), "f"(b));
  float* to = seen->approximate;
  to[0] = __sinf(a), to[1] = __cosf(a), to[2] = __expf(a), to[3] = __log2f(a);
  to[4] = rsqrtf(a), to[5] = __fdividef(a, b);
  seen->ticks = clock64();
}

__global__ void use(Seen* seen, int (*function)(int), int* heap) {
  seen->called = function(*heap);
  free(heap);
}

int main() {
  Seen *seen, host;
  cudaDeviceSetLimit(cudaLimitMallocHeapSize, 1 << 20);
  cudaMalloc(&seen, sizeof host);
  choose<<<2, 64>>>(seen, 1 + 1.f / 8192, 1 + 1.f / 4096);
  cudaMemcpy(&host, seen, sizeof host, cudaMemcpyDeviceToHost);
  use<<<1, 1>>>(seen, host.function, host.heap);
  cudaMemcpy(&host, seen, sizeof host, cudaMemcpyDeviceToHost);
  printf("%d %a\n", host.called, host.fused);
}
