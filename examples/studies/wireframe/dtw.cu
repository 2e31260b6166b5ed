// Dynamic time warping: the cost of the best alignment of every two prefixes of two signals.

#include <cmath>

#include "wavefront.cuh"

struct Warping {
    static constexpr bool LOOKS_AHEAD = false;
    const float *first, *second;

    __device__ float start(Table<float>, int row, int column) const {
        return fabsf(first[row - 1] - second[column - 1]);
    }

    __device__ float finish(Around<float> cell) const {
        return cell.own + fminf(cell.corner, fminf(cell.above, cell.left));
    }
};

int main(int argc, char **argv) {
    Wavefront wavefront("dtw", argc, argv);
    const int cells = wavefront.cells;
    std::vector<float> first = wavefront.random.floats(cells);
    std::vector<float> second = wavefront.random.floats(cells);
    std::vector<float> before(wavefront.area(), INFINITY);
    before[0] = 0;

    std::vector<float> expected = before;
    const Table<float> cost = wavefront.view(expected);
    for (int i = 0; i < cells; i++)
        for (int j = 0; j < cells; j++)
            cost(i + 1, j + 1) = std::abs(first[i] - second[j]) +
                                 std::min({cost(i, j), cost(i, j + 1), cost(i + 1, j)});
    return wavefront.run(Warping{upload(first), upload(second)}, before, expected);
}
