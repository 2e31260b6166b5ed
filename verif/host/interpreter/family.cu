// Kernels that launch kernels, for test_family.py.

#include <gridloom/wait.cuh>

// spec/nesting.py's kinds. An action of kind -1 ends a block's script.
struct Action {
  int kind, first, blocks;
};
constexpr int ACTIONS = 5;

// A block takes a ticket before each action, and at its end.
struct Script {
  Action actions[ACTIONS];
  int tickets[ACTIONS];
};

__device__ int counter;

extern "C" {

__global__ void scripted(Script* scripts, int first) {
  Script& script = scripts[first + blockIdx.x];
  for (int at = 0; threadIdx.x == blockDim.x - 1; ++at) {
    script.tickets[at] = atomicAdd(&counter, 1);
    Action action = script.actions[at];
    if (action.kind < 0) return;
    cudaStream_t streams[] = {0, cudaStreamFireAndForget, cudaStreamTailLaunch};
    if (action.kind == 3)
      gridloom::wait_for_children();
    else
      scripted<<<action.blocks, 1 + action.first, action.first, streams[action.kind]>>>(
          scripts, action.first);
  }
}

__global__ void increment(int* word) { ++*word; }

// Block 1 has a child do it, after `steps` dependent loads.
__global__ void delegate(int* words, int steps) {
  if (blockIdx.x != 1) return void(++words[blockIdx.x]);
  int at = 2;
  while (steps--) at = words[at] + 2;
  increment<<<1, 1>>>(words + at - 1);
}

__global__ void increment_each(int* words) { ++words[blockIdx.x]; }

__global__ void locked_increment(volatile int* words) {
  while (atomicCAS((int*)words, 0, 1)) {}
  words[1] = words[1] + 1;
  atomicExch((int*)words, 0);
}

// Its children want a lock that it gives up only after a long wait of its own.
__global__ void hold_lock(volatile int* words, int children) {
  words[0] = 1;
  while (children--) locked_increment<<<1, 1, 0, cudaStreamFireAndForget>>>(words);
  for (int turn = 0; turn < 2000 && !words[2]; ++turn) {}
  atomicExch((int*)words, 0);
}

__global__ void watch_child(volatile int* word) {
  increment<<<1, 1>>>((int*)word);
  while (!*word) {}
}

__global__ void recurse(int* word) {
  recurse<<<2, 1>>>(word);
  if (*word) gridloom::wait_for_children();
}

__global__ void chain(int* word) { chain<<<1, 1, 0, cudaStreamTailLaunch>>>(word); }

__global__ void flood(int* word) {
  while (true) increment<<<1, 1>>>(word);
}

struct Large {
  int words[1000];
};
__global__ void take_large(Large) {}

__global__ void flood_large(int*) {
  while (true) cudaLaunchDeviceV2(cudaGetParameterBufferV2((void*)take_large, 1, 1, 0), 0);
}

__global__ void hoard(int*) {
  while (cudaGetParameterBufferV2((void*)take_large, 1, 1, 0)) {}
}

__global__ void huge(int* word) { increment<<<dim3(1 << 30, 60000, 60000), 1>>>(word); }
__global__ void stray(int* word) { increment_each<<<dim3(3, 2), 1>>>(word); }
__global__ void nowhere(int* word) { reinterpret_cast<void (*)()>(word)<<<1, 1>>>(); }
__global__ void unbuffered(int* word) { cudaLaunchDeviceV2(word, 0); }
__global__ void ask_limit(int* word) { cudaDeviceGetLimit((size_t*)word, cudaLimitStackSize); }

__global__ void spin(volatile int* word) {
  while (!*word) {}
}

__global__ void wait_in_vain(int* word) {
  spin<<<1, 1>>>(word);
  gridloom::wait_for_children();
}

__global__ void borrow(int* word) {
  if (blockIdx.x == 0) cudaStreamCreateWithFlags((cudaStream_t*)word, cudaStreamNonBlocking);
  chain<<<1, 1, 0, *(cudaStream_t*)word>>>(word);
}
}
