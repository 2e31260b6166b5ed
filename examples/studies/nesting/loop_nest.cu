// for (i < rows) for (j < M[i]) out[i][j] = scramble(in[i][j] + i), where rows differ in length.
//
// Usage: loop_nest many|few|host|device [rows] [longest]
// The row of rank r has longest / r items, as the degrees in a scale-free graph do.

#include "ways.h"

struct Nest {
    int rows;
    const int *starts;  // M[i] is starts[i + 1] - starts[i]
    const unsigned *in;
    unsigned *out;
};

__host__ __device__ unsigned scramble(unsigned value) {
    for (int round = 0; round < 4; round++) value = (value ^ value >> 15) * 0x2c1b3c6d;
    return value;
}

__device__ void visit(const Nest &nest, int row, int item) {
    nest.out[item] = scramble(nest.in[item] + row);
}

// Every row gets the threads that the longest needs.
__global__ void many(Nest nest) {
    int row = blockIdx.y, item = nest.starts[row] + blockIdx.x * THREADS + threadIdx.x;
    if (item < nest.starts[row + 1]) visit(nest, row, item);
}

// One thread loops over each row.
__global__ void few(Nest nest) {
    int row = blockIdx.x * THREADS + threadIdx.x;
    if (row >= nest.rows) return;
    for (int item = nest.starts[row], end = nest.starts[row + 1]; item < end; item++)
        visit(nest, row, item);
}

__global__ void one_row(Nest nest, int row, int start, int length) {
    int column = blockIdx.x * THREADS + threadIdx.x;
    if (column < length) visit(nest, row, start + column);
}

// One thread launches each row. In the default stream, a block's children would run one by one.
__global__ void launch_rows(Nest nest) {
    int row = blockIdx.x * THREADS + threadIdx.x;
    if (row >= nest.rows) return;
    int start = nest.starts[row], length = nest.starts[row + 1] - start;
    int blocks = (length + THREADS - 1) / THREADS;
    one_row<<<blocks, THREADS, 0, cudaStreamFireAndForget>>>(nest, row, start, length);
}

std::vector<int> row_starts(int rows, int longest, Random &random) {
    std::vector<int> lengths(rows), starts{0};
    for (int row = 0; row < rows; row++) {
        lengths[row] = std::max(1, longest / (row + 1));
        std::swap(lengths[row], lengths[random.below(row + 1)]);
    }
    for (int length : lengths) starts.push_back(starts.back() + length);
    return starts;
}

int main(int argc, char **argv) {
    std::string way = take_way(argc, argv);
    int rows = 256, longest = 2048;
    std::string title = read_sizes(("loop_nest " + way).c_str(), argc, argv,
                                   {{"rows", rows, 1, 2000}, {"longest", longest, 1, 1 << 24}});
    Random random;
    std::vector<int> starts = row_starts(rows, longest, random);
    std::vector<unsigned> in = random.integers<unsigned>(starts.back(), 1 << 24), expected(in);
    for (int row = 0; row < rows; row++)
        for (int item = starts[row]; item < starts[row + 1]; item++)
            expected[item] = scramble(in[item] + row);

    Nest nest{rows, upload(starts), upload(in), upload(std::vector<unsigned>(in.size()))};
    auto from_host = [&] {
        for (int row = 0; row < rows; row++) {
            int length = starts[row + 1] - starts[row];
            one_row<<<blocks_for(length, THREADS), THREADS>>>(nest, row, starts[row], length);
        }
    };
    run_way({{"many", [&] { many<<<dim3(blocks_for(longest, THREADS), rows), THREADS>>>(nest); }},
             {"few", [&] { few<<<blocks_for(rows, THREADS), THREADS>>>(nest); }},
             {"host", from_host},
             {"device", [&] { launch_rows<<<blocks_for(rows, THREADS), THREADS>>>(nest); }}},
            way);
    return report(title, download(nest.out, in.size()), expected);
}
