// fill -> shift -> gather on four blocks. Its argument adds a step before the last launch.
#include <cstdio>
#include <cstring>

__global__ void fill(int* a) { a[blockIdx.x * 32 + threadIdx.x] = blockIdx.x * 32 + threadIdx.x; }

__global__ void shift(const int* a, int* b) {
  b[blockIdx.x * 32 + threadIdx.x] = a[(blockIdx.x + 1) % 4 * 32 + threadIdx.x];
}

__global__ void gather(const int* b, const int* a, int* c) {
  const int from = b[blockIdx.x * 32 + threadIdx.x];
  c[blockIdx.x * 32 + threadIdx.x] = a[from];
}

// Reads the next allocation through a pointer to this one, where no analysis would look.
__global__ void stray(const int* base, const long long* offset, int* out) { *out = base[*offset]; }

int main(int argc, char** argv) {
  const auto has = [&](const char* word) { return argc > 1 && !strcmp(argv[1], word); };
  int *a, *b, *c, last;
  long long* offset;
  for (int** array : {&a, &b, &c}) cudaMalloc(array, 512);
  cudaMalloc(&offset, 8);
  const long long distance = b - c;
  cudaMemcpy(offset, &distance, 8, cudaMemcpyHostToDevice);

  fill<<<4, 32>>>(a);
  cudaDeviceSynchronize();
  shift<<<4, 32>>>(a, b);
  if (has("read")) cudaMemcpy(&last, a, 4, cudaMemcpyDeviceToHost);
  if (has("copy")) cudaMemcpy(c, b, 512, cudaMemcpyDeviceToDevice), b = c;
  if (has("stray")) stray<<<1, 1>>>(c, offset, c);
  else if (has("swap")) gather<<<4, 32>>>(a, b, c);
  else gather<<<4, 32>>>(b, a, c);
  cudaMemcpy(&last, c, 4, cudaMemcpyDeviceToHost);
  printf("c[0] = %d", last);
}
