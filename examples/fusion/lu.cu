// The trailing update of a blocked LU factorization, in place: matrix -= lower x upper.
// `lower` is rows x 32 and `upper` 32 x columns. A block takes a tile of 32 x 32, and a thread four
// of its rows in one column.

constexpr int TILE = 32, THREADS = 256, STRIDE = THREADS / TILE, EACH = TILE / STRIDE;

extern "C" __global__ void lu_update(float *__restrict__ matrix, const float *__restrict__ lower,
                                     const float *__restrict__ upper, int rows, int columns) {
    __shared__ float left[TILE][TILE], above[TILE][TILE];
    unsigned across = (columns + TILE - 1) / TILE;
    int x = threadIdx.x % TILE, y = threadIdx.x / TILE;
    int top = blockIdx.x / across * TILE, column = blockIdx.x % across * TILE + x;

#pragma unroll
    for (int i = 0; i < EACH; i++) {
        int row = y + i * STRIDE;
        left[row][x] = top + row < rows ? lower[(top + row) * TILE + x] : 0.0f;
        above[row][x] = column < columns ? upper[row * columns + column] : 0.0f;
    }
    __syncthreads();

    float sums[EACH] = {};
#pragma unroll
    for (int k = 0; k < TILE; k++) {
#pragma unroll
        for (int i = 0; i < EACH; i++) sums[i] += left[y + i * STRIDE][k] * above[k][x];
    }

#pragma unroll
    for (int i = 0; i < EACH; i++) {
        int row = top + y + i * STRIDE;
        if (row < rows && column < columns) matrix[row * columns + column] -= sums[i];
    }
}
