// Harris's corner response: Sobel gradients, summed over a 3 x 3 window. The border gets 0.
// A block takes a tile of 32 x 8 pixels, and a thread one pixel.

constexpr int TILE_WIDTH = 32, TILE_HEIGHT = 8;

extern "C" __global__ void harris(const float *__restrict__ image, float *__restrict__ response,
                                  int width, int height, float sensitivity) {
    unsigned across = (width + TILE_WIDTH - 1) / TILE_WIDTH;
    int x = blockIdx.x % across * TILE_WIDTH + threadIdx.x % TILE_WIDTH;
    int y = blockIdx.x / across * TILE_HEIGHT + threadIdx.x / TILE_WIDTH;
    if (x >= width || y >= height) return;
    if (x < 2 || y < 2 || x >= width - 2 || y >= height - 2) {
        response[y * width + x] = 0.0f;
        return;
    }

    float p[5][5];
#pragma unroll
    for (int i = 0; i < 5; i++) {
        const float *row = image + (y + i - 2) * width + x - 2;
#pragma unroll
        for (int j = 0; j < 5; j++) p[i][j] = row[j];
    }

    float xx = 0.0f, xy = 0.0f, yy = 0.0f;
#pragma unroll
    for (int i = 1; i < 4; i++) {
#pragma unroll
        for (int j = 1; j < 4; j++) {
            float dx = (p[i - 1][j + 1] - p[i - 1][j - 1]) + 2.0f * (p[i][j + 1] - p[i][j - 1]) +
                       (p[i + 1][j + 1] - p[i + 1][j - 1]);
            float dy = (p[i + 1][j - 1] - p[i - 1][j - 1]) + 2.0f * (p[i + 1][j] - p[i - 1][j]) +
                       (p[i + 1][j + 1] - p[i - 1][j + 1]);
            xx += dx * dx;
            xy += dx * dy;
            yy += dy * dy;
        }
    }
    float trace = xx + yy;
    response[y * width + x] = xx * yy - xy * xy - sensitivity * trace * trace;
}
