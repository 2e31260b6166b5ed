// What both programs share: choosing a way by its name, and timing it on a real GPU.
#pragma once

#include <algorithm>
#include <functional>
#include <map>

#include "../../cuda/example.h"

constexpr int THREADS = 128;

using Ways = std::map<std::string, std::function<void()>>;

// Takes the first argument off the command line.
inline std::string take_way(int &argc, char **&argv) {
    return argc > 1 ? (--argc, *++argv) : "";
}

// With -DTIME, it prints the median of nine timings, each of 20 runs in a stream.
inline void run_way(const Ways &ways, const std::string &way) {
    if (!ways.count(way)) {
        fprintf(stderr, "the first argument must be one of:");
        for (const auto &known : ways) fprintf(stderr, " %s", known.first.c_str());
        fprintf(stderr, "\n");
        exit(2);
    }
    ways.at(way)();
    CHECK_LAUNCH();
#ifdef TIME
    constexpr int RUNS = 20;
    cudaEvent_t start, end;
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&end));
    std::vector<float> milliseconds(9);
    for (float &time : milliseconds) {
        CHECK(cudaEventRecord(start));
        for (int run = 0; run < RUNS; run++) ways.at(way)();
        CHECK(cudaEventRecord(end));
        CHECK(cudaEventSynchronize(end));
        CHECK(cudaEventElapsedTime(&time, start, end));
    }
    std::sort(milliseconds.begin(), milliseconds.end());
    printf("ns=%.0f\n", milliseconds[milliseconds.size() / 2] * 1e6 / RUNS);
#endif
}
