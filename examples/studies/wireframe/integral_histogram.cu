// Integral histogram: for each pixel, how many that are neither below it nor to its right fall in
// each of four bins.

#include "wavefront.cuh"

constexpr int BINS = 4, LEVELS = 256;

struct alignas(16) Histogram {
    unsigned count[BINS];
};

struct Counts {
    static constexpr bool LOOKS_AHEAD = false;
    Table<uint8_t> image;

    __device__ Histogram start(Table<Histogram>, int row, int column) const {
        const int own = image(row, column) * BINS / LEVELS;
        Histogram one;
        for (int bin = 0; bin < BINS; bin++) one.count[bin] = bin == own;
        return one;
    }

    __device__ Histogram finish(Around<Histogram> cell) const {
        for (int bin = 0; bin < BINS; bin++)
            cell.own.count[bin] +=
                cell.above.count[bin] + cell.left.count[bin] - cell.corner.count[bin];
        return cell.own;
    }
};

int main(int argc, char **argv) {
    Wavefront wavefront("integral_histogram", argc, argv);
    std::vector<uint8_t> pixels = wavefront.random.integers<uint8_t>(wavefront.area(), LEVELS);
    const std::vector<Histogram> before(wavefront.area());

    std::vector<Histogram> expected = before;
    const Table<uint8_t> image = wavefront.view(pixels);
    const Table<Histogram> table = wavefront.view(expected);
    for (int i = 1; i <= wavefront.cells; i++) {
        Histogram in_row = {};
        for (int j = 1; j <= wavefront.cells; j++) {
            in_row.count[image(i, j) * BINS / LEVELS]++;
            for (int bin = 0; bin < BINS; bin++)
                table(i, j).count[bin] = table(i - 1, j).count[bin] + in_row.count[bin];
        }
    }
    return wavefront.run(Counts{wavefront.on_device(pixels)}, before, expected);
}
