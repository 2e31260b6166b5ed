// Threads hand values to threads of other blocks, with a barrier between writing and reading.
//
// Usage: exchange BARRIER ROUNDS GRID_X GRID_Y GRID_Z BLOCK_X BLOCK_Y BLOCK_Z
// It does so twice with one barrier, the second time in a smaller grid.

#include <cooperative_groups.h>

#include <gridloom/grid_barrier.cuh>

#include "../../../../examples/cuda/example.h"

using gridloom::detail::block_rank;
using gridloom::detail::block_threads;
using gridloom::detail::grid_blocks;
using gridloom::detail::thread_rank;

struct NoBarrier : gridloom::SimpleBarrier {
    __device__ void sync() const { __syncthreads(); }
};

struct Cooperative : gridloom::SimpleBarrier {
    __device__ void sync() const { cooperative_groups::this_grid().sync(); }
};

// What users write. A loop that also stores cannot be told from one that works.
template <bool Stores>
struct Own : gridloom::SimpleBarrier {
    cudaError_t create(dim3 grid) { return allocate(grid, 2, 0); }
    __device__ void sync() const {
        __syncthreads();
        if (thread_rank() == 0) {
            __threadfence();
            unsigned before = gridloom::detail::arrive(words_, block_rank(), grid_blocks());
            for (unsigned pause = 8; (atomicAdd(words_, 0) ^ before) >> 31 == 0;) {
                __nanosleep(pause);
                if (pause < 256) pause *= 2;
                if (Stores) static_cast<volatile unsigned *>(words_)[1] = 0;
            }
            __threadfence();
        }
        __syncthreads();
    }
};

__host__ __device__ unsigned partner(unsigned thread, unsigned round, unsigned threads) {
    return (threads - 1 - thread + round * 37) % threads;
}

template <typename Barrier>
__global__ void exchange(unsigned *values, unsigned rounds, Barrier barrier) {
    unsigned own = block_rank() * block_threads() + thread_rank();
    unsigned threads = grid_blocks() * block_threads();
#pragma unroll 1
    for (unsigned round = 0; round < rounds; round++) {
        unsigned value = values[partner(own, round, threads)];
        barrier.sync();
        // A warp in one block is later than a barrier is long, by loads that each need the last.
        if (block_rank() == round % grid_blocks() && thread_rank() + 1 == block_threads())
            for (int i = 0; i < 32; i++) value += __ldcv(values + threads + (value == ~0u));
        values[own] = 3 * value + round;
        barrier.sync();
    }
}

template <typename Barrier>
int test(unsigned rounds, dim3 grid, dim3 block, bool cooperative = false) {
    Barrier barrier;
    CHECK(barrier.create(grid));
    std::vector<unsigned> result, expected;
    for (dim3 shape : {grid, dim3((grid.x + 1) / 2, grid.y, grid.z)}) {
        unsigned threads = shape.x * shape.y * shape.z * block.x * block.y * block.z;
        std::vector<unsigned> now = Random().integers<unsigned>(threads + 2, 1 << 20);
        now[threads] = now[threads + 1] = 0;
        unsigned *values = upload(now);
        void *arguments[] = {&values, &rounds, &barrier};
        if (cooperative)
            CHECK(cudaLaunchCooperativeKernel((void *)exchange<Barrier>, shape, block, arguments));
        else
            exchange<<<shape, block>>>(values, rounds, barrier);
        for (unsigned value : download(values, threads)) result.push_back(value);
        for (unsigned round = 0; round < rounds; round++) {
            std::vector<unsigned> before = now;
            for (unsigned own = 0; own < threads; own++)
                now[own] = 3 * before[partner(own, round, threads)] + round;
        }
        expected.insert(expected.end(), now.begin(), now.begin() + threads);
    }
    CHECK(barrier.destroy());
    return report("exchange", result, expected);
}

struct TooSmall : gridloom::LockFreeBarrier {
    cudaError_t create(dim3 grid) { return LockFreeBarrier::create(grid.x - 1); }
};

struct Skipped : gridloom::TreeBarrier {
    __device__ void sync() const {
        if (blockIdx.x != 1) TreeBarrier::sync();
    }
};

int main(int, char **argv) {
    std::string kind = argv[1];
    unsigned rounds = atoi(argv[2]);
    dim3 grid(atoi(argv[3]), atoi(argv[4]), atoi(argv[5]));
    dim3 block(atoi(argv[6]), atoi(argv[7]), atoi(argv[8]));
    if (kind == "simple") return test<gridloom::SimpleBarrier>(rounds, grid, block);
    if (kind == "tree") return test<gridloom::TreeBarrier>(rounds, grid, block);
    if (kind == "lock_free") return test<gridloom::LockFreeBarrier>(rounds, grid, block);
    if (kind == "none") return test<NoBarrier>(rounds, grid, block);
    if (kind == "own") return test<Own<false>>(rounds, grid, block);
    if (kind == "storing") return test<Own<true>>(rounds, grid, block);
    if (kind == "cooperative") return test<Cooperative>(rounds, grid, block, true);
    if (kind == "too_small") return test<TooSmall>(rounds, grid, block);
    if (kind == "skipped") return test<Skipped>(rounds, grid, block);
    return 2;
}
