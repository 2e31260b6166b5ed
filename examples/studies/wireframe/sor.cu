// Successive over-relaxation: one sweep in place for Laplace's equation, with a fixed border.

#include <cmath>

#include "wavefront.cuh"

constexpr float OMEGA = 1.5f;

struct Relaxation {
    static constexpr bool LOOKS_AHEAD = true;

    __device__ float start(Table<float> table, int row, int column) const {
        return table(row, column);
    }

    __device__ float finish(Around<float> cell) const {
        const float sum = (cell.above + cell.left) + (cell.below + cell.right);
        return fmaf(OMEGA, fmaf(0.25f, sum, -cell.own), cell.own);
    }
};

int main(int argc, char **argv) {
    Wavefront wavefront("sor", argc, argv);
    const std::vector<float> before = wavefront.random.floats(wavefront.area());

    std::vector<float> expected = before;
    const Table<float> u = wavefront.view(expected);
    for (int i = 1; i <= wavefront.cells; i++)
        for (int j = 1; j <= wavefront.cells; j++) {
            const float sum = (u(i - 1, j) + u(i, j - 1)) + (u(i + 1, j) + u(i, j + 1));
            u(i, j) = fmaf(OMEGA, fmaf(0.25f, sum, -u(i, j)), u(i, j));
        }
    return wavefront.run(Relaxation{}, before, expected);
}
