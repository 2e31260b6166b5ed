// Launches from the device, without races. nested.txt is what an H100 printed for all the modes.

#include <cstdio>
#include <cstring>
#include <gridloom/wait.cuh>

constexpr int WORDS = 256;
int* words;

// Shifts a digit into a word, so that the word tells the order of the launches.
__global__ void digit(int* word, int value) { *word = 10 * *word + value; }

__global__ void digit_then(int* word, int value, int child, int tail) {
  *word = 10 * *word + value;
  if (tail) digit<<<1, 1, 0, cudaStreamTailLaunch>>>(word, tail);
  if (child) digit<<<1, 1, 0, cudaStreamFireAndForget>>>(word, child);
}

__global__ void add(int* word) { atomicAdd(word, blockIdx.x + 1); }
__global__ void copy(int* to, const int* from) { to[threadIdx.x] = from[threadIdx.x]; }

__global__ void streams(int* words) {
  int* own = words + 4 * blockIdx.x;
  if (threadIdx.x == 40) digit_then<<<1, 1>>>(own, 1, 2, 3);
  __syncthreads();
  if (threadIdx.x == 0) digit<<<1, 1>>>(own, 4);
  if (threadIdx.x == 1) {
    cudaStream_t first, second;
    cudaEvent_t event;
    cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
    cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
    digit<<<1, 1, 0, first>>>(own + 1, 5);
    digit<<<1, 1, 0, first>>>(own + 1, 6);
    cudaEventRecord(event, first);
    cudaStreamWaitEvent(second, event, 0);
    digit<<<1, 1, 0, second>>>(own + 1, 7);
    cudaEventDestroy(event);
    cudaStreamDestroy(first);
    cudaStreamDestroy(second);
  }
  if (threadIdx.x == 2)
    for (int value : {8, 9}) digit<<<1, 1, 0, cudaStreamPerThread>>>(own + 2, value);
  if (threadIdx.x % 16 == 3) add<<<threadIdx.x, 2, 0, cudaStreamFireAndForget>>>(own + 3);
}

__global__ void tails(int* words) {
  if (blockIdx.x == 0) {
    digit_then<<<1, 1, 0, cudaStreamTailLaunch>>>(words, 4, 5, 6);
    digit<<<1, 1, 0, cudaStreamTailLaunch>>>(words, 7);
    copy<<<1, 2, 0, cudaStreamTailLaunch>>>(words + 2, words);
  }
  if (blockIdx.x == 2) digit_then<<<1, 1>>>(words, 1, 2, 3);
  atomicAdd(words + 1, 1);
}

__global__ void countdown(int* word, int left) {
  *word = (*word * 31 + left) % 1000003;
  if (left) countdown<<<1, 1, 0, cudaStreamTailLaunch>>>(word, left - 1);
}

__global__ void descend(int* word, int left) {
  ++*word;
  if (left) descend<<<1, 1>>>(word, left - 1);
}

// Sorts by partitioning, with a grid for each side.
__global__ void sort(int* first, int* last) {
  int pivot = first[(last - first) / 2], *low = first, *high = last;
  while (low <= high) {
    while (*low < pivot) ++low;
    while (*high > pivot) --high;
    if (low > high) break;
    int held = *low;
    *low++ = *high;
    *high-- = held;
  }
  if (first < high) sort<<<1, 1, 0, cudaStreamFireAndForget>>>(first, high);
  if (low < last) sort<<<1, 1, 0, cudaStreamFireAndForget>>>(low, last);
}

__global__ void scramble(int* words) { words[threadIdx.x] = (threadIdx.x * 37 + 11) % 101; }

// A tree of sums, in which each parent uses its argument again after its children, who are itself.
__global__ void total(int* nodes, int node, int levels) {
  __shared__ int sum;
  if (threadIdx.x == 0) sum = node;
  if (levels && threadIdx.x % 32 == 0) {
    total<<<1, 64>>>(nodes, 2 * node + threadIdx.x / 32, levels - 1);
    gridloom::wait_for_children();
  }
  __syncthreads();
  if (threadIdx.x == 63) nodes[node] = sum + (levels ? nodes[2 * node] + nodes[2 * node + 1] : 0);
}

__global__ void rounds(int* words) {
  int* own = words + 2 * blockIdx.x;
  for (int round = 1; round <= 3; ++round) {
    digit<<<1, 1>>>(own, round + blockIdx.x);
    gridloom::wait_for_children();
    own[1] += own[0];
  }
}

__global__ void answer(volatile int* words) {
  for (int round = 1; round <= 3; ++round) {
    while (words[0] != round) {}
    words[1] = round;
  }
}

// A parent and its child take turns.
__global__ void converse(volatile int* words) {
  answer<<<1, 1, 0, cudaStreamFireAndForget>>>(words);
  for (int round = 1; round <= 3; ++round) {
    words[0] = round;
    while (words[1] != round) {}
  }
}

__global__ void nothing() {}
__global__ void __launch_bounds__(64) narrow() {}

__global__ void refused(int* words, int zero) {
  switch (threadIdx.x) {
    case 0: nothing<<<zero, 1>>>(); break;
    case 1: nothing<<<1, zero>>>(); break;
    case 2: nothing<<<1, 1025 + zero>>>(); break;
    case 3: nothing<<<dim3(1, 65536 + zero), 1>>>(); break;
    case 4: nothing<<<1, dim3(1, 1, 65 + zero)>>>(); break;
    case 5: narrow<<<1, 65 + zero>>>(); break;
    case 6: nothing<<<1, 1, 300000>>>(); break;
  }
  nothing<<<1, 1>>>();
  int* own = words + 3 * threadIdx.x;
  own[0] = cudaPeekAtLastError();
  own[1] = cudaGetLastError();
  own[2] = cudaGetLastError();
  if (threadIdx.x == 0)
    for (cudaError_t error : {cudaSuccess, cudaErrorInvalidConfiguration, cudaError_t(4321)})
      printf("%s: %s\n", cudaGetErrorName(error), cudaGetErrorString(error));
}

struct Mixed {
  char small;
  double wide;
  short few[3];
};

template <int Factor>
static __global__ void mirror(char first, Mixed mixed, int* words) {
  extern __shared__ int staged[];
  int thread = threadIdx.y * blockDim.x + threadIdx.x;
  staged[thread] = Factor * thread + first + mixed.small + int(mixed.wide) + mixed.few[blockIdx.z];
  __syncthreads();
  words[4 * blockIdx.z + thread] = staged[3 - thread];
}

__device__ void (*mirrors[])(char, Mixed, int*) = {mirror<1>, mirror<100>};

__device__ __noinline__ void launch_mirror(int which, int* words) {
  mirrors[which]<<<dim3(1, 1, 3), dim3(2, 2), 16>>>(-3, {5, 20.5, {1000, 2000, 3000}}, words);
}

__global__ void arguments(int* words) { launch_mirror(threadIdx.x, words + 12 * threadIdx.x); }
__global__ void release(int* scratch) { cudaFree(scratch); }

__global__ void calls(int* words) {
  int* scratch;
  words[0] = cudaMalloc(&scratch, 64) + 1;
  scramble<<<1, 16>>>(scratch);
  cudaMemsetAsync(scratch + 1, 1, 6);
  cudaMemcpyAsync(words + 4, scratch, 16, cudaMemcpyDeviceToDevice);
  cudaMemset2DAsync(words + 12, 8, 2, 1, 2);
  cudaMemcpy2DAsync(words + 8, 8, scratch + 4, 16, 8, 2, cudaMemcpyDeviceToDevice);
  release<<<1, 1>>>(scratch);
  int device = 7;
  cudaGetDevice(&device);
  cudaGetDeviceCount(words + 2);
  words[1] = device;
}

void show(const char* title, int count) {
  int found[WORDS];
  cudaError_t error = cudaMemcpy(found, words, sizeof found, cudaMemcpyDeviceToHost);
  printf("%s:", title);
  for (int at = 0; at < count; ++at) printf(" %d", found[at]);
  printf(error ? " %s\n" : "\n", cudaGetErrorName(error));
  cudaMemset(words, 0, sizeof found);
}

int main(int argc, char** argv) {
  cudaMalloc(&words, WORDS * sizeof(int));
  cudaMemset(words, 0, WORDS * sizeof(int));
  auto wants = [&](const char* mode) { return argc < 2 || !strcmp(argv[1], mode); };
  if (wants("streams")) streams<<<3, 64>>>(words), show("streams", 12);
  if (wants("tails")) tails<<<4, 1>>>(words), show("tails", 4);
  if (wants("countdown")) countdown<<<1, 1>>>(words, 1000), show("countdown", 1);
  if (wants("descend")) descend<<<1, 1>>>(words, 20), show("descend", 1);
  if (wants("sort"))
    scramble<<<1, 40>>>(words), sort<<<1, 1>>>(words, words + 39), show("sort", 40);
  if (wants("total")) total<<<1, 64>>>(words, 1, 3), show("total", 16);
  if (wants("rounds")) rounds<<<2, 1>>>(words), show("rounds", 4);
  if (wants("arguments")) arguments<<<1, 2>>>(words), show("arguments", 24);
  if (wants("calls")) calls<<<1, 1>>>(words), show("calls", 16);
  if (wants("refused")) refused<<<1, 8>>>(words, 0), show("refused", 24);
  if (wants("converse")) converse<<<1, 1>>>(words), show("converse", 2);
}
