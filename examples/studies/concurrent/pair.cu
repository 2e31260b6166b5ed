// Two independent kernels in two streams, both bound by one resource.
//
// The first has a block of 256 threads on every SM but one. The second has four blocks of 32 or 33
// threads. A 33rd thread does nothing, so all that it changes is the room that its block takes.
#include <algorithm>

#include "../../cuda/example.h"

enum Bound { L1, COMPUTE, MEMORY, LINK };

constexpr int WARP = 32, LOADS = 6, SQUARES = 32;
constexpr int FIRST_THREADS = 256, SECOND_BLOCKS = 4;
constexpr int ROW = 8;      // Words that the L1 gives in a cycle.
constexpr int PAGE = 4096;  // Words of a managed page.

// Where a kernel reads, in words. Without data, it computes instead.
struct Walk {
    unsigned *data;
    int steps, step_gap, load_gap, warp_gap, lane_gap;
};

__host__ __device__ unsigned work(const Walk &walk, int warp, int lane) {
    unsigned sum = warp * WARP + lane;
    if (!walk.data) {
        for (int step = 0; step < walk.steps; step++)
            for (int i = 0; i < SQUARES; i++) sum = sum * sum + step;
        return sum;
    }
    const unsigned *at = walk.data + warp * walk.warp_gap + lane * walk.lane_gap;
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
    for (int step = 0; step < walk.steps; step++, at += walk.step_gap) {
        sum *= 3;
        for (int i = 0; i < LOADS; i++) sum += at[i * walk.load_gap];
    }
    return sum;
}

__global__ void first(unsigned *sums, Walk walk) {
    int thread = blockIdx.x * FIRST_THREADS + threadIdx.x;
    sums[thread] = work(walk, thread / WARP, thread % WARP);
}

__global__ void second(unsigned *sums, Walk walk) {
    if (threadIdx.x >= WARP) return;
    sums[blockIdx.x * WARP + threadIdx.x] = work(walk, blockIdx.x, threadIdx.x);
}

// Gives the walk its memory, and appends the sums that its threads should get.
Walk prepare(int bound, int warps, int steps, std::vector<unsigned> &expected) {
    // Every step of every warp reads one table of 6 KiB, three quarters of the L1, a row a thread.
    Walk walk = {nullptr, steps, 0, WARP * ROW, 0, ROW};
    if (bound == MEMORY || bound == LINK) {
        // No row is read twice. Over the link, each load is a page's only one.
        walk.lane_gap = bound == LINK ? 1 : ROW;
        walk.warp_gap = bound == LINK ? PAGE : WARP * ROW;
        walk.load_gap = warps * walk.warp_gap;
        walk.step_gap = LOADS * walk.load_gap;
    }
    Random random;
    std::vector<unsigned> values((steps - 1) * walk.step_gap + LOADS * walk.load_gap);
    for (size_t at = 0; at < values.size(); at++)
        if (bound != LINK || at % PAGE < WARP) values[at] = random.below(1 << 24);
    if (bound != COMPUTE) walk.data = values.data();
    for (int thread = 0; thread < warps * WARP; thread++)
        expected.push_back(work(walk, thread / WARP, thread % WARP));

    if (bound == LINK) {
        CHECK(cudaMallocManaged(&walk.data, values.size() * sizeof(unsigned)));
        memcpy(walk.data, values.data(), values.size() * sizeof(unsigned));
    } else if (bound != COMPUTE) {
        walk.data = upload(values);
    }
    return walk;
}

int main(int argc, char **argv) {
    int bound = L1, sms = 2, first_steps = 64, second_steps = 16, with_first = 1, threads = 32;
    std::string title = read_sizes("pair", argc, argv,
                                   {{"bound", bound, L1, LINK},
                                    {"sms", sms, 2, 64},
                                    {"first_steps", first_steps, 1, 1024},
                                    {"second_steps", second_steps, 1, 1024},
                                    {"with_first", with_first, 0, 1},
                                    {"second_threads", threads, 0, 33}});
    if (threads ? threads < WARP : !with_first) {
        fprintf(stderr, "pair: second_threads must be 32 or 33, or 0 for the first kernel alone\n");
        return 2;
    }
    int first_blocks = sms - 1, first_sums = first_blocks * FIRST_THREADS;
    if (bound == LINK && int64_t(first_blocks) * first_steps + second_steps > 1024) {
        fprintf(stderr, "pair: so many steps would take over 1 GiB of managed memory\n");
        return 2;
    }

    // Both get their memory in every case, so that its addresses are always the same.
    std::vector<unsigned> expected;
    Walk first_walk = prepare(bound, first_sums / WARP, first_steps, expected);
    Walk second_walk = prepare(bound, SECOND_BLOCKS, second_steps, expected);
    if (!with_first) std::fill(expected.begin(), expected.begin() + first_sums, 0);
    if (!threads) std::fill(expected.begin() + first_sums, expected.end(), 0);
    unsigned *sums = upload(std::vector<unsigned>(expected.size()));

    cudaStream_t streams[2];
    for (cudaStream_t &stream : streams) CHECK(cudaStreamCreate(&stream));
    if (with_first) first<<<first_blocks, FIRST_THREADS, 0, streams[0]>>>(sums, first_walk);
    if (threads) second<<<SECOND_BLOCKS, threads, 0, streams[1]>>>(sums + first_sums, second_walk);
    CHECK_LAUNCH();
    return report(title, download(sums, expected.size()), expected);
}
