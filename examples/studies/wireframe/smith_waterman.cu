// Smith-Waterman: the score of the best local alignment that ends at every two places of two DNA
// sequences, with a linear penalty for gaps.

#include "wavefront.cuh"

constexpr int MATCH = 2, MISMATCH = -1, GAP = -2;

struct Alignment {
    static constexpr bool LOOKS_AHEAD = false;
    const char *first, *second;

    __device__ int start(Table<int>, int row, int column) const {
        return first[row - 1] == second[column - 1] ? MATCH : MISMATCH;
    }

    __device__ int finish(Around<int> cell) const {
        return max(max(cell.corner + cell.own, 0), max(cell.above, cell.left) + GAP);
    }
};

int main(int argc, char **argv) {
    Wavefront wavefront("smith_waterman", argc, argv);
    const int cells = wavefront.cells;
    std::vector<char> first = wavefront.random.integers<char>(cells, 4);
    std::vector<char> second = wavefront.random.integers<char>(cells, 4);
    const std::vector<int> before(wavefront.area());

    std::vector<int> expected = before;
    const Table<int> score = wavefront.view(expected);
    for (int i = 0; i < cells; i++)
        for (int j = 0; j < cells; j++) {
            const int paired = score(i, j) + (first[i] == second[j] ? MATCH : MISMATCH);
            score(i + 1, j + 1) =
                std::max({0, paired, score(i, j + 1) + GAP, score(i + 1, j) + GAP});
        }
    return wavefront.run(Alignment{upload(first), upload(second)}, before, expected);
}
