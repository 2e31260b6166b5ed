// Integral image: for each pixel, the sum of all that are neither below it nor to its right.

#include "wavefront.cuh"

struct Sums {
    static constexpr bool LOOKS_AHEAD = false;
    Table<uint8_t> image;

    __device__ unsigned start(Table<unsigned>, int row, int column) const {
        return image(row, column);
    }

    __device__ unsigned finish(Around<unsigned> cell) const {
        return cell.own + cell.above + cell.left - cell.corner;
    }
};

int main(int argc, char **argv) {
    Wavefront wavefront("integral_image", argc, argv);
    std::vector<uint8_t> pixels = wavefront.random.integers<uint8_t>(wavefront.area(), 256);
    const std::vector<unsigned> before(wavefront.area());

    std::vector<unsigned> expected = before;
    const Table<uint8_t> image = wavefront.view(pixels);
    const Table<unsigned> sums = wavefront.view(expected);
    for (int i = 1; i <= wavefront.cells; i++) {
        unsigned in_row = 0;
        for (int j = 1; j <= wavefront.cells; j++) {
            in_row += image(i, j);
            sums(i, j) = sums(i - 1, j) + in_row;
        }
    }
    return wavefront.run(Sums{wavefront.on_device(pixels)}, before, expected);
}
