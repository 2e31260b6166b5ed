// A radix-2 Fourier transform of 2**levels complex points, in place, by decimation in frequency.
// Each round is one level of butterflies, and the spectrum comes out in bit-reversed order.
//
// Usage: fft [method] [blocks] [levels]

#include <cmath>
#include <complex>

#include "rounds.h"

using Complex = std::complex<double>;

struct Level {
    float2 *points;
    const float2 *twiddles;
    int butterflies;
    int distance, turn;  // between a butterfly's two points, and between neighbours' twiddles

    __device__ void operator()() const {
#pragma unroll 1
        for (int butterfly = first_item(); butterfly < butterflies; butterfly += item_stride()) {
            int offset = butterfly & (distance - 1), low = 2 * butterfly - offset;
            float2 a = points[low], b = points[low + distance], w = twiddles[offset * turn];
            float x = a.x - b.x, y = a.y - b.y;
            points[low] = make_float2(a.x + b.x, a.y + b.y);
            points[low + distance] = make_float2(fmaf(x, w.x, -y * w.y), fmaf(x, w.y, y * w.x));
        }
    }
    __host__ __device__ void next() { distance /= 2, turn *= 2; }
};

// One frequency, by the transform's definition.
Complex reference(const std::vector<float2> &samples, const std::vector<Complex> &roots, size_t k) {
    Complex sum = 0;
    for (size_t i = 0; i < samples.size(); i++)
        sum += Complex(samples[i].x, samples[i].y) * roots[i * k & (samples.size() - 1)];
    return sum;
}

int main(int argc, char **argv) {
    int blocks = 8, levels = 10;
    std::string method = read_method(argc, argv);
    std::string title = read_sizes("fft", argc, argv,
                                   {{"blocks", blocks, 1, MOST_BLOCKS}, {"levels", levels, 1, 15}});
    int count = 1 << levels;
    std::vector<float> parts = Random().floats(2 * count);
    std::vector<float2> samples(count), factors(count / 2);
    std::vector<Complex> roots(count);
    for (int i = 0; i < count; i++) {
        samples[i] = make_float2(parts[2 * i], parts[2 * i + 1]);
        roots[i] = std::polar(1.0, -6.283185307179586 * i / count);
        if (i < count / 2) factors[i] = make_float2(roots[i].real(), roots[i].imag());
    }

    float2 *points = upload(samples), *twiddles = upload(factors);
    Level first{points, twiddles, count / 2, count / 2, 1};
    std::vector<float2> result = run_rounds(method, blocks, first, levels, points, count);
    release({points, twiddles});

    // A typical magnitude is the root of the count, and each level rounds by parts in 2**24.
    double tolerance = 1e-6 * levels * std::sqrt(count);
    std::vector<float2> expected = result;
    for (int at = 0; at < count; at++) {
        int k = 0;
        for (int bit = 0; bit < levels; bit++) k = 2 * k + (at >> bit & 1);
        Complex exact = reference(samples, roots, k);
        if (!(std::abs(Complex(result[at].x, result[at].y) - exact) <= tolerance))
            expected[at] = make_float2(exact.real(), exact.imag());
    }
    return report(title, result, expected);
}
