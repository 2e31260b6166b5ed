// Sorts 2**levels keys by a bitonic network. Each round is one layer of comparisons.
//
// Usage: bitonic_sort [method] [blocks] [levels]

#include "rounds.h"

struct Layer {
    int *keys;
    int pairs;
    int run, distance;  // it merges runs of this length, by comparing keys so far apart

    __device__ void operator()() const {
#pragma unroll 1
        for (int pair = first_item(); pair < pairs; pair += item_stride()) {
            int low = 2 * pair - (pair & (distance - 1));
            int a = keys[low], b = keys[low + distance];
            bool falling = low & run;
            keys[low] = falling ? max(a, b) : min(a, b);
            keys[low + distance] = falling ? min(a, b) : max(a, b);
        }
    }
    __host__ __device__ void next() {
        distance /= 2;
        if (distance == 0) distance = run, run *= 2;
    }
};

int main(int argc, char **argv) {
    int blocks = 8, levels = 10;
    std::string method = read_method(argc, argv);
    std::string title = read_sizes("bitonic_sort", argc, argv,
                                   {{"blocks", blocks, 1, MOST_BLOCKS}, {"levels", levels, 1, 24}});
    int count = 1 << levels, rounds = levels * (levels + 1) / 2;
    std::vector<int> expected = Random().integers<int>(count, 1 << 24);
    int *keys = upload(expected);
    std::vector<int> result =
        run_rounds(method, blocks, Layer{keys, count / 2, 2, 1}, rounds, keys, count);
    release({keys});

    std::sort(expected.begin(), expected.end());
    return report(title, result, expected);
}
