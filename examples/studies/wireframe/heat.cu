// 2-D heat: one time step in place on a plate with heat sources. Each cell first takes its source's
// heat, and then conducts, with the new temperatures above it and to its left.

#include <cmath>

#include "wavefront.cuh"

constexpr float STEP = 0.125f, DIFFUSION = 0.2f;

struct Heat {
    static constexpr bool LOOKS_AHEAD = true;
    Table<float> power;

    __device__ float start(Table<float> table, int row, int column) const {
        return fmaf(STEP, power(row, column), table(row, column));
    }

    __device__ float finish(Around<float> cell) const {
        const float sum = (cell.above + cell.left) + (cell.below + cell.right);
        return fmaf(DIFFUSION, fmaf(-4, cell.own, sum), cell.own);
    }
};

int main(int argc, char **argv) {
    Wavefront wavefront("heat", argc, argv);
    const std::vector<float> before = wavefront.random.floats(wavefront.area());
    std::vector<float> expected = before, sources(wavefront.area());
    const Table<float> t = wavefront.view(expected), power = wavefront.view(sources);
    for (int i = 1; i <= wavefront.cells; i++)
        for (int j = 1; j <= wavefront.cells; j++) {
            power(i, j) = wavefront.random.below(16);
            t(i, j) = fmaf(STEP, power(i, j), t(i, j));
        }
    for (int i = 1; i <= wavefront.cells; i++)
        for (int j = 1; j <= wavefront.cells; j++) {
            const float sum = (t(i - 1, j) + t(i, j - 1)) + (t(i + 1, j) + t(i, j + 1));
            t(i, j) = fmaf(DIFFUSION, fmaf(-4, t(i, j), sum), t(i, j));
        }
    return wavefront.run(Heat{wavefront.on_device(sources)}, before, expected);
}
