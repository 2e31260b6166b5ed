// Runs a computation of many rounds, each of which needs the whole of the one before.
//
// A `Round` is called by every thread, and `next()` turns it into the following one.
#pragma once

#include <algorithm>
#include <gridloom/grid_barrier.cuh>

#include "../../cuda/example.h"

constexpr int THREADS = 64;
constexpr int MOST_BLOCKS = 1 << 16;

__device__ inline int first_item() { return blockIdx.x * THREADS + threadIdx.x; }
__device__ inline int item_stride() { return gridDim.x * THREADS; }

template <typename Round>
__global__ void one_round(Round round) {
    round();
}

template <typename Round, typename Barrier>
__global__ void all_rounds(Round round, int rounds, Barrier barrier) {
    while (true) {
        round();
        if (--rounds == 0) return;
        round.next();
        barrier.sync();
    }
}

// Takes the first argument, and leaves the others for `read_sizes`.
inline std::string read_method(int &argc, char **&argv) {
    if (argc < 2) return "simple";
    std::string method = (--argc, *++argv);
    for (const char *known : {"relaunch", "simple", "tree", "lock_free"})
        if (method == known) return method;
    fprintf(stderr, "the method must be relaunch, simple, tree or lock_free, not '%s'\n", *argv);
    exit(2);
}

// On a real GPU, prints the median time of some work: issued to a stream, and as a CUDA graph.
template <typename Issue>
void print_times(Issue issue) {
#ifndef __GRIDLOOM__
    constexpr int SAMPLES = 9, REPEATS = 10;
    cudaStream_t stream;
    cudaEvent_t start, end;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&end));
    auto repeated = [&] {
        for (int i = 0; i < REPEATS; i++) issue(stream);
    };
    auto microseconds = [&](auto work) {
        float times[SAMPLES];
        for (float &time : times) {
            CHECK(cudaEventRecord(start, stream));
            work();
            CHECK(cudaEventRecord(end, stream));
            CHECK(cudaEventSynchronize(end));
            CHECK(cudaEventElapsedTime(&time, start, end));
        }
        std::sort(times, times + SAMPLES);
        return times[SAMPLES / 2] * 1000 / REPEATS;
    };
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    repeated();
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiateWithFlags(&ready, graph, 0));
    printf("stream_us=%.2f ", microseconds(repeated));
    printf("graph_us=%.2f\n", microseconds([&] { CHECK(cudaGraphLaunch(ready, stream)); }));
#endif
}

template <typename T, typename Issue>
std::vector<T> result_of(Issue issue, const T *output, size_t count) {
    issue(cudaStream_t{});
    CHECK_LAUNCH();
    std::vector<T> result = download(output, count);
    print_times(issue);
    return result;
}

template <typename Barrier, typename Round, typename T>
std::vector<T> run_with(int blocks, Round first, int rounds, const T *output, size_t count) {
    Barrier barrier;
    CHECK(barrier.create(blocks));
    auto issue = [&](cudaStream_t stream) {
        all_rounds<<<blocks, THREADS, 0, stream>>>(first, rounds, barrier);
    };
    std::vector<T> result = result_of(issue, output, count);
    CHECK(barrier.destroy());
    return result;
}

// Returns what is then at `output`.
template <typename Round, typename T>
std::vector<T> run_rounds(const std::string &method, int blocks, Round first, int rounds,
                          const T *output, size_t count) {
    using namespace gridloom;
    if (method == "simple") return run_with<SimpleBarrier>(blocks, first, rounds, output, count);
    if (method == "tree") return run_with<TreeBarrier>(blocks, first, rounds, output, count);
    if (method == "lock_free")
        return run_with<LockFreeBarrier>(blocks, first, rounds, output, count);
    auto issue = [&](cudaStream_t stream) {
        Round round = first;
        for (int i = 0; i < rounds; i++, round.next())
            one_round<<<blocks, THREADS, 0, stream>>>(round);
    };
    return result_of(issue, output, count);
}
