// Iterated products of a sparse matrix and a vector, as in a Jacobi solver or PageRank: a launch
// for each of `steps`, and a thread for each row. See graph.h for the arguments.

#include "graph.h"

__global__ void multiply(const int *starts, const int *columns, const float *values, const float *x,
                         float *y, int rows) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    float sum = 0;
    int end = starts[row + 1];
    for (int entry = starts[row]; entry < end; entry++)
        sum = fmaf(values[entry], x[columns[entry]], sum);
    y[row] = sum;
}

int main(int argc, char **argv) {
    Problem problem("spmv", argc, argv, 16);
    int rows = problem.vertices;
    Random random;
    std::vector<float> matrix, expected = random.floats(rows);
    // Each row sums to about 1, so the vector neither overflows nor vanishes.
    for (int row = 0; row < rows; row++)
        for (int entries = problem.degree(row); entries > 0; entries--)
            matrix.push_back((192 + random.below(129)) / (256.0f * problem.degree(row)));

    int *starts = upload(problem.starts), *columns = upload(problem.targets);
    float *values = upload(matrix), *x = upload(expected), *y = allocate<float>(rows);
    for (int step = 0; step < problem.steps; step++) {
        multiply<<<problem.blocks(), problem.threads>>>(starts, columns, values, x, y, rows);
        CHECK_LAUNCH();
        std::swap(x, y);
    }
    std::vector<float> result = download(x, rows);
    release({starts, columns, values, x, y});

    for (int step = 0; step < problem.steps; step++) {
        std::vector<float> next(rows);
        for (int row = 0; row < rows; row++)
            for (int entry = problem.starts[row]; entry < problem.starts[row + 1]; entry++)
                next[row] = fmaf(matrix[entry], expected[problem.targets[entry]], next[row]);
        expected = next;
    }
    return report(problem.title, result, expected);
}
