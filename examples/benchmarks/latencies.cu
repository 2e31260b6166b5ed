// Chains of dependent instructions, for latencies.py. Each line of output has a chain's title, the
// links by which its long form exceeds its short one, and the cycles of both.
// REAL_GPU adds what the RTL GPU lacks: a matrix unit and a second level of cache.

#include <cstdio>
#include <cstdlib>
#include <vector>
#ifdef REAL_GPU
#include <mma.h>
#endif

using Pointer = unsigned long long;
#ifdef REAL_GPU
constexpr int SHORT = 16;  // so that the chain, and not the loop's branch, bounds a round
#else
constexpr int SHORT = 2;  // so that the long chain of divisions fits the code cache
#endif
constexpr int LONG = 2 * SHORT, ROUNDS = 32, NODES = 2048, NODE_BYTES = 256;

struct Data {
    Pointer ring, knot;  // nodes that each point to the next, and one that points to itself
    unsigned *zeros, *results;
    unsigned one;
};

#define FLOAT_CHAIN(name, instruction)                                           \
    struct name {                                                                \
        float x, y;                                                              \
        __device__ name(Data data) : x(threadIdx.x + 1.5f), y(data.one * 0.75f) {} \
        __device__ void link(int) { asm volatile(instruction : "+f"(x) : "f"(y)); } \
        __device__ unsigned value() { return __float_as_uint(x); }               \
    };
#define LOAD_CHAIN(name, start, instruction)                                     \
    struct name {                                                                \
        Pointer x;                                                               \
        __device__ name(Data data) : x(data.start + threadIdx.x * 8 % 32) {}     \
        __device__ void link(int) { asm volatile(instruction : "+l"(x)); }       \
        __device__ unsigned value() { return x; }                                \
    };

FLOAT_CHAIN(Fma, "fma.rn.f32 %0, %0, %1, %1;")
FLOAT_CHAIN(Division, "div.rn.f32 %0, %1, %0;")
FLOAT_CHAIN(Root, "sqrt.rn.f32 %0, %0;")
FLOAT_CHAIN(Power, "neg.f32 %0, %0; ex2.approx.ftz.f32 %0, %0;")
LOAD_CHAIN(Hit, knot, "ld.global.u64 %0, [%0];")
LOAD_CHAIN(Miss, ring, "ld.volatile.global.u64 %0, [%0];")

// The operations alternate, since a compiler would join two sums.
struct Integer {
    unsigned x, y;
    __device__ Integer(Data data) : x(threadIdx.x), y(data.one + threadIdx.x) {}
    __device__ void link(int k) { x = k % 2 ? x + y : x ^ y; }
    __device__ unsigned value() { return x; }
};

struct Shared {
    unsigned x;
    __device__ Shared(Data data) {
        __shared__ unsigned words[32];
        words[threadIdx.x] = x = __cvta_generic_to_shared(&words[threadIdx.x ^ data.one]);
        __syncthreads();
    }
    __device__ void link(int) { asm volatile("ld.shared.u32 %0, [%0];" : "+r"(x)::"memory"); }
    __device__ unsigned value() { return x; }
};

struct Shuffle {
    unsigned x = threadIdx.x;
    __device__ Shuffle(Data) {}
    __device__ void link(int) { x = __shfl_xor_sync(~0u, x, 1); }
    __device__ unsigned value() { return x; }
};

struct Atomic {
    unsigned x, *word;
    __device__ Atomic(Data data) : x(data.one - 1), word(data.zeros + threadIdx.x) {}
    __device__ void link(int k) { x = atomicAdd(word + k % SHORT * NODE_BYTES / sizeof x, x); }
    __device__ unsigned value() { return x; }
};

struct Barrier {
    __device__ Barrier(Data) {}
    __device__ void link(int) { asm volatile("bar.sync 0;" ::: "memory"); }
    __device__ unsigned value() { return 0; }
};

#ifdef REAL_GPU
using namespace nvcuda::wmma;

struct Matrix {
    fragment<matrix_a, 16, 16, 16, half, row_major> a;
    fragment<matrix_b, 16, 16, 16, half, col_major> b;
    fragment<accumulator, 16, 16, 16, float> c;
    float *sums;
    __device__ Matrix(Data data) : sums((float *)data.zeros) {
        load_matrix_sync(a, (half *)data.zeros, 16);
        load_matrix_sync(b, (half *)data.zeros, 16);
        load_matrix_sync(c, sums, 16, mem_row_major);
    }
    __device__ void link(int) { mma_sync(c, a, b, c); }
    __device__ unsigned value() { return store_matrix_sync(sums, c, 16, mem_row_major), 0; }
};
#endif

// The last pass is timed. Any before it bring the code into its cache.
template <class Chain, int links> __global__ void timed(Data data, int passes, int rounds) {
    Chain chain(data);
    unsigned cycles = 0;
#pragma unroll 1
    for (int pass = 0; pass < passes; pass++) {
        unsigned start = clock();
#pragma unroll 1
        for (int round = 0; round < rounds; round++) {
#pragma unroll
            for (int k = 0; k < links; k++) chain.link(k);
        }
        cycles = unsigned(clock()) - start;
    }
    data.results[1 + threadIdx.x] = chain.value();
    if (threadIdx.x == 0) data.results[0] = cycles;
}

void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    fprintf(stderr, "%s\n", cudaGetErrorString(status));
    exit(1);
}

template <class T> T *zeroed(size_t bytes) {
    T *address;
    check(cudaMalloc(&address, bytes));
    check(cudaMemset(address, 0, bytes));
    return address;
}

// `evict` is a buffer whose writing empties the L2 cache.
constexpr size_t EVICT_BYTES = 1 << 29;
template <class Chain>
void measure(const char *title, Data data, int threads = 32, char *evict = nullptr) {
    printf("%s\t%d", title, (LONG - SHORT) * ROUNDS);
    for (int links : {SHORT, LONG}) {
#ifdef REAL_GPU
        timed<Chain, LONG><<<1, threads>>>(data, 2, ROUNDS);  // fills the L2 cache
        if (evict) check(cudaMemset(evict, 1, EVICT_BYTES));
#endif
        if (links == SHORT) timed<Chain, SHORT><<<1, threads>>>(data, 2, ROUNDS);
        if (links == LONG) timed<Chain, LONG><<<1, threads>>>(data, 2, ROUNDS);
        check(cudaGetLastError());
        unsigned cycles;
        check(cudaMemcpy(&cycles, data.results, sizeof cycles, cudaMemcpyDeviceToHost));
        printf("\t%u", cycles);
    }
    printf("\n");
}

int main() {
    constexpr int WORDS = NODE_BYTES / sizeof(Pointer);
    std::vector<Pointer> nodes((NODES + 1) * WORDS);
    Pointer ring = (Pointer)zeroed<char>(nodes.size() * sizeof(Pointer));
    for (size_t word = 0; word < nodes.size(); word++) {
        size_t next = word < NODES * WORDS ? (word + WORDS) % (NODES * WORDS) : word;
        nodes[word] = ring + next * sizeof(Pointer);
    }
    check(cudaMemcpy((void *)ring, nodes.data(), nodes.size() * sizeof(Pointer),
                     cudaMemcpyHostToDevice));
    Data data = {ring, ring + NODES * NODE_BYTES, zeroed<unsigned>(1 << 14),
                 zeroed<unsigned>(1 << 11), 1};

    measure<Integer>("add, xor", data);
    measure<Fma>("fma.rn.f32", data);
    measure<Division>("div.rn.f32", data);
    measure<Root>("sqrt.rn.f32", data);
    measure<Power>("neg, ex2.approx.ftz.f32", data);
    measure<Shared>("ld.shared", data);
    measure<Shuffle>("shfl.sync.bfly", data);
    measure<Hit>("ld.global, in the L1", data);
    measure<Miss>("ld.global, past the L1", data);
    measure<Atomic>("atom.global.add", data);
    measure<Barrier>("bar.sync, 8 warps", data, 256);
#ifdef REAL_GPU
    measure<Miss>("ld.global, past the L2", data, 32, zeroed<char>(EVICT_BYTES));
    measure<Matrix>("wmma.mma, 16 x 16 x 16", data);
#endif
}
