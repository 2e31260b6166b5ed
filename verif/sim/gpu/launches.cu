// Every kind of launch from the device. The first argument names a case, and the second is its size.
// Each case leaves its results in `out`, and `expected` says what they must be.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <gridloom/wait.cuh>
#include <vector>

constexpr int WORDS = 2048;
using Expected = std::function<int(int)>;

__global__ void append(int *word, int digit) { *word = *word * 10 + digit; }

// Slow enough that whatever should have waited for it would be seen not to.
__global__ void slow_append(int *word, int digit) {
    for (int turn = 0; turn < 4; turn++) __threadfence();
    *word = *word * 10 + digit;
}

__global__ void ordered(int *out) {
    int *word = out + blockIdx.x;
    *word = 1;
    slow_append<<<1, 1>>>(word, 2);
    cudaStream_t stream, other;
    cudaEvent_t event;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking);
    cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
    cudaEventRecord(event, 0);
    cudaStreamWaitEvent(stream, event, 0);
    slow_append<<<1, 1, 0, stream>>>(word, 3);
    cudaEventRecord(event, stream);
    cudaStreamWaitEvent(other, event, 0);
    append<<<1, 1, 0, other>>>(word, 4);
    cudaEventDestroy(event);
    cudaStreamDestroy(stream);
    cudaStreamDestroy(other);
}

__global__ void add_index(int *row, int scale) { row[threadIdx.x] += scale * threadIdx.x; }

// Each thread launches, with a block of its own size, and sees to what its child reads.
__global__ void detached(int *out) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x, *row = out + 16 * thread;
    if (thread % 3 == 1) return;
    row[0] = -thread;
    add_index<<<1, thread % 16 + 1, 0, cudaStreamFireAndForget>>>(row, thread);
}

__global__ void with_tail(int *word) {
    append<<<1, 1, 0, cudaStreamTailLaunch>>>(word, 3);
    slow_append<<<1, 1, 0, cudaStreamFireAndForget>>>(word, 2);
}

__global__ void tails(int *out) {
    with_tail<<<1, 1, 0, cudaStreamTailLaunch>>>(out);
    append<<<1, 1, 0, cudaStreamTailLaunch>>>(out, 4);
    slow_append<<<1, 1>>>(out, 1);
}

__global__ void chain(int *out, int left) {
    out[left] = out[left + 1] + 1;
    if (left) chain<<<1, 1, 0, cudaStreamTailLaunch>>>(out, left - 1);
}

// A binary tree, whose inner nodes wait and then add up their children.
__global__ void tree(int *out, int node, int levels) {
    node += blockIdx.x;
    int before = out[2 * node];  // The L1 now holds what a child is about to change.
    if (levels) {
        tree<<<2, 1>>>(out, 2 * node, levels - 1);
        gridloom::wait_for_children();
    }
    out[node] = before + 1 + out[2 * node] + out[2 * node + 1];
}

__global__ void odd(int *out, int left);
__global__ void even(int *out, int left) {
    out[left] = 2;
    if (left) odd<<<1, 1>>>(out, left - 1);
}
__global__ void odd(int *out, int left) {
    out[left] = 1;
    if (left) even<<<1, 1>>>(out, left - 1);
}

// Several warps launch and wait, more than once, and others read what the children wrote.
__global__ void rounds(int *out) {
    int *row = out + 128 * blockIdx.x, sum = 0;
    for (int round = 1; round <= 2; round++) {
        sum += row[(threadIdx.x + 32) % 96];
        __syncthreads();
        if (threadIdx.x % 32 == 5) add_index<<<1, 32>>>(row + threadIdx.x - 5, round);
        if (threadIdx.x % 32 < 9) gridloom::wait_for_children();
        __syncthreads();
    }
    sum += row[(threadIdx.x + 32) % 96];
    __syncthreads();
    row[threadIdx.x] = sum;
}

struct Large {
    char small;
    int table[80];
};

__global__ void shaped(int *out, Large large, short last) {
    __shared__ int fixed[4];
    extern __shared__ int dynamic[];
    int threads = blockDim.x * blockDim.y * blockDim.z;
    int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    dynamic[thread] = large.table[thread] + large.table[79] + large.small + last + gridDim.z;
    if (thread < 4) fixed[thread] = thread;
    __syncthreads();
    out[block * threads + thread] = dynamic[threads - 1 - thread] + fixed[thread % 4];
}

__global__ void shapes(int *out, int side) {
    Large large = {3};
    for (int at = 0; at < 80; at++) large.table[at] = 100 * at;
    shaped<<<dim3(2, 3, 2), dim3(side, side + 1, side + 2), 1024>>>(out, large, -7);
    shaped<<<dim3(2, 3, 2), dim3(3, side + 1, 5), 240>>>(out + 720, large, -7);
}

__device__ void (*choices[])(int *, int) = {append, slow_append, add_index};

__global__ void by_pointer(int *out) {
    choices[threadIdx.x]<<<1, 1 + threadIdx.x / 2>>>(out + 4 * threadIdx.x, 5 + threadIdx.x);
}

__global__ void refused(int *out, int zero) {
    int *row = out + 4 * threadIdx.x;
    dim3 grid(threadIdx.x == 0 ? zero : 1, threadIdx.x == 1 ? 65536 : 1);
    append<<<grid, threadIdx.x == 2 ? 1025 : 1>>>(row, 7);
    row[1] = cudaPeekAtLastError() == cudaErrorInvalidConfiguration;
    row[2] = cudaGetLastError() == cudaErrorInvalidConfiguration;
    row[3] = cudaGetLastError() == cudaSuccess;
}

__global__ void library(int *out) {
    cudaMemsetAsync(out, 1, 40, 0);
    cudaMemcpyAsync(out + 10, out, 40, cudaMemcpyDeviceToDevice, 0);
}

__global__ void doubled(int *out) { *out = *out * 0.3 + 7.0; }

// It may launch, and it waits whether it has or not.
__global__ void perhaps(int *out, int launches) {
    if (launches) doubled<<<1, 1>>>(out + blockIdx.x);
    gridloom::wait_for_children();
    out[blockIdx.x] = 1;
}

__global__ void hoarder(int *out) {
    append<<<1, 1>>>(out + blockIdx.x, 1);
    gridloom::wait_for_children();
}

__global__ void nothing() {}
__global__ void flood(int count) {
    for (int at = threadIdx.x; at < count; at += blockDim.x)
        nothing<<<1, 1, 0, cudaStreamFireAndForget>>>();
}

__global__ void approximate(float *out) { out[threadIdx.x] = __sinf(threadIdx.x + 1.0f); }
__global__ void above_approximate(float *out) { approximate<<<1, 32>>>(out); }

// A later launch of the host, which must follow all descendants of an earlier one.
__global__ void copy(int *to, const int *from) {
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    to[at] = from[at];
}

int tree_sum(int node, int levels) {
    int level = 31 - __builtin_clz(node);
    return level > levels ? 0 : (2 << (levels - level)) - 1;
}

Expected start(const char *name, int *out, int n) {
    auto is = [&](const char *other) { return !strcmp(name, other); };
    if (is("ordered")) return ordered<<<n, 1>>>(out), [=](int i) { return i < n ? 1234 : 0; };
    if (is("tails")) return tails<<<1, 1>>>(out), [](int i) { return i ? 0 : 1234; };
    if (is("chain")) return chain<<<1, 1>>>(out, n), [=](int i) { return i <= n ? n + 1 - i : 0; };
    if (is("tree")) return tree<<<1, 1>>>(out, 1, n), [=](int i) { return i ? tree_sum(i, n) : 0; };
    if (is("mutual")) return even<<<1, 1>>>(out, n), [=](int i) { return (i <= n) * (2 - (n - i) % 2); };
    if (is("library")) return library<<<1, 1>>>(out), [](int i) { return i < 20 ? 0x01010101 : 0; };
    if (is("perhaps")) return perhaps<<<3, 1>>>(out, n), [](int i) { return i < 3; };
    if (is("hoarder")) return hoarder<<<n, 1>>>(out), [=](int i) { return i < n; };
    if (is("flood")) return flood<<<1, 256>>>(n), nullptr;
    if (is("approximate")) return above_approximate<<<1, 1>>>((float *)out), nullptr;
    if (is("detached")) {
        detached<<<2, n>>>(out);
        return [=](int i) {
            int thread = i / 16, at = i % 16;
            if (thread >= 2 * n || thread % 3 == 1 || at > thread % 16) return 0;
            return at ? thread * at : -thread;
        };
    }
    if (is("rounds")) {
        rounds<<<n, 96>>>(out);
        return [=](int i) { return i < 128 * n && i % 128 < 96 ? 4 * (i % 32) : 0; };
    }
    if (is("shapes")) {
        shapes<<<1, 1>>>(out, 3);
        return [](int i) { return i < 1440 ? 100 * (59 - i % 60) + 7900 - 2 + i % 4 : 0; };
    }
    if (is("by_pointer")) {
        by_pointer<<<1, 3>>>(out);
        return [](int i) { return i == 0 ? 5 : i == 4 ? 6 : i == 9 ? 7 : 0; };
    }
    if (is("refused")) {
        refused<<<1, 4>>>(out, 0);
        return [](int i) { return i < 12 ? i % 4 > 0 : i == 12 ? 7 : i == 15; };
    }
    exit(2);
}

int main(int argc, char **argv) {
    int *out, *copied, wrong = 0;
    cudaMalloc(&out, WORDS * sizeof(int));
    cudaMalloc(&copied, WORDS * sizeof(int));
    cudaMemset(out, 0, WORDS * sizeof(int));
    Expected expected = start(argv[1], out, argc > 2 ? atoi(argv[2]) : 0);
    copy<<<WORDS / 256, 256>>>(copied, out);
    std::vector<int> result(WORDS);
    cudaMemcpy(result.data(), copied, WORDS * sizeof(int), cudaMemcpyDeviceToHost);
    for (int i = 0; expected && i < WORDS; i++)
        if (result[i] != expected(i) && !wrong++)
            printf("word %d is %d and not %d\n", i, result[i], expected(i));
    return wrong != 0;
}
