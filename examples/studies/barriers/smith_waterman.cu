// Fills the Smith-Waterman tables of some pairs of sequences. Each round is one anti-diagonal of
// all the tables. They are stored by diagonal, row and pair, so that neighbouring threads touch
// neighbouring words.
//
// Usage: smith_waterman [method] [blocks] [length] [pairs]

#include "rounds.h"

constexpr int MATCH = 3, MISMATCH = -2, GAP = 2, LETTERS = 4;

struct Diagonal {
    int *scores;
    const int *down, *across;  // by position and pair
    int length, pairs;
    int number;  // row + column, of which 0 is the border

    __device__ void operator()() const {
        int width = (length + 1) * pairs;
        int begin = max(1, number - length) * pairs, end = min(length + 1, number) * pairs;
        int *own = scores + number * width;
#pragma unroll 1
        for (int cell = begin + first_item(); cell < end; cell += item_stride()) {
            int row = unsigned(cell) / pairs, pair = cell - row * pairs, above = cell - pairs;
            bool same = down[above] == across[(number - row - 1) * pairs + pair];
            int aligned = own[above - 2 * width] + (same ? MATCH : MISMATCH);
            int skipped = max(own[above - width], own[cell - width]) - GAP;
            own[cell] = max(0, max(aligned, skipped));
        }
    }
    __host__ __device__ void next() { number++; }
};

int main(int argc, char **argv) {
    int blocks = 8, length = 16, pairs = 32;
    std::string method = read_method(argc, argv);
    std::string title = read_sizes(
        "smith_waterman", argc, argv,
        {{"blocks", blocks, 1, MOST_BLOCKS}, {"length", length, 1, 2048}, {"pairs", pairs, 1, 128}});
    Random random;
    std::vector<int> first = random.integers<int>(length * pairs, LETTERS);
    std::vector<int> second = random.integers<int>(length * pairs, LETTERS);
    std::vector<int> expected(size_t(2 * length + 1) * (length + 1) * pairs);

    int *scores = upload(expected), *down = upload(first), *across = upload(second);
    Diagonal corner{scores, down, across, length, pairs, 2};
    std::vector<int> result =
        run_rounds(method, blocks, corner, 2 * length - 1, scores, expected.size());
    release({scores, down, across});

    for (int pair = 0; pair < pairs; pair++) {
        auto score = [&](int row, int column) -> int & {
            return expected[((row + column) * (length + 1) + row) * pairs + pair];
        };
        for (int row = 1; row <= length; row++) {
            for (int column = 1; column <= length; column++) {
                bool same = first[(row - 1) * pairs + pair] == second[(column - 1) * pairs + pair];
                score(row, column) =
                    std::max({0, score(row - 1, column - 1) + (same ? MATCH : MISMATCH),
                              score(row - 1, column) - GAP, score(row, column - 1) - GAP});
            }
        }
    }
    return report(title, result, expected);
}
