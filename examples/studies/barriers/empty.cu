// Rounds that do nothing, to time what lies between them. The first writes a word for each thread,
// and the last reads those of the other end of the grid.
//
// Usage: empty [method] [blocks] [rounds]

#include "rounds.h"

struct Idle {
    int *written, *read;
    int number, last;

    __device__ void operator()() const {
        int thread = first_item();
        if (number == 0) written[thread] = 3 * thread + 1;
        if (number == last) read[thread] = written[item_stride() - 1 - thread];
    }
    __host__ __device__ void next() { number++; }
};

int main(int argc, char **argv) {
    int blocks = 8, rounds = 10;
    std::string method = read_method(argc, argv);
    std::string title = read_sizes(
        "empty", argc, argv, {{"blocks", blocks, 1, MOST_BLOCKS}, {"rounds", rounds, 2, 1 << 20}});
    int count = blocks * THREADS;
    int *written = upload(std::vector<int>(count)), *read = allocate<int>(count);
    std::vector<int> result =
        run_rounds(method, blocks, Idle{written, read, 0, rounds - 1}, rounds, read, count);
    release({written, read});

    std::vector<int> expected(count);
    for (int i = 0; i < count; i++) expected[count - 1 - i] = 3 * i + 1;
    return report(title, result, expected);
}
