// Shi and Tomasi's corner score: the smaller eigenvalue of the structure tensor, from an image's
// gradients. The window is clipped at the border. A block takes 32 x 8 pixels, and a thread one.

constexpr int TILE_WIDTH = 32, TILE_HEIGHT = 8;

extern "C" __global__ void shi_tomasi(const float *__restrict__ gradient_x,
                                      const float *__restrict__ gradient_y,
                                      float *__restrict__ score, int width, int height,
                                      int radius) {
    unsigned across = (width + TILE_WIDTH - 1) / TILE_WIDTH;
    int x = blockIdx.x % across * TILE_WIDTH + threadIdx.x % TILE_WIDTH;
    int y = blockIdx.x / across * TILE_HEIGHT + threadIdx.x / TILE_WIDTH;
    if (x >= width || y >= height) return;

    int left = max(x - radius, 0), right = min(x + radius, width - 1);
    int top = max(y - radius, 0), bottom = min(y + radius, height - 1);
    float xx = 0.0f, xy = 0.0f, yy = 0.0f;
    for (int row = top; row <= bottom; row++) {
        for (int column = left; column <= right; column++) {
            float dx = gradient_x[row * width + column], dy = gradient_y[row * width + column];
            xx += dx * dx;
            xy += dx * dy;
            yy += dy * dy;
        }
    }
    float difference = xx - yy;
    score[y * width + x] = 0.5f * (xx + yy - sqrtf(difference * difference + 4.0f * xy * xy));
}
