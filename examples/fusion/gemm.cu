// c = a x b on the matrix units, with f16 factors and f32 sums. `a` and `c` are stored by rows and
// `b` by columns, and each side is a multiple of 16. A block takes 64 x 32 of c, and a warp 16 x 16.

#include <mma.h>

using namespace nvcuda::wmma;

constexpr int SIDE = 16, WARPS_DOWN = 4, WARPS_ACROSS = 2;

extern "C" __global__ void gemm(const half *__restrict__ a, const half *__restrict__ b,
                                float *__restrict__ c, int rows, int columns, int depth) {
    unsigned across = (columns + SIDE * WARPS_ACROSS - 1) / (SIDE * WARPS_ACROSS);
    int warp = threadIdx.x / 32;
    int row = (blockIdx.x / across * WARPS_DOWN + warp / WARPS_ACROSS) * SIDE;
    int column = (blockIdx.x % across * WARPS_ACROSS + warp % WARPS_ACROSS) * SIDE;
    if (row >= rows || column >= columns) return;

    fragment<matrix_a, SIDE, SIDE, SIDE, half, row_major> left;
    fragment<matrix_b, SIDE, SIDE, SIDE, half, col_major> right;
    fragment<accumulator, SIDE, SIDE, SIDE, float> sums;
    fill_fragment(sums, 0.0f);
    for (int k = 0; k < depth; k += SIDE) {
        load_matrix_sync(left, a + row * depth + k, depth);
        load_matrix_sync(right, b + column * depth + k, depth);
        mma_sync(sums, left, right, sums);
    }
    store_matrix_sync(c + row * columns + column, sums, columns, mem_row_major);
}
