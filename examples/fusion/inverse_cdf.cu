// The inverse of the normal distribution function, in a grid-stride loop: Beasley and Springer's
// rational function in the middle, and Moro's polynomial in the tails.

__device__ float quantile(float probability) {
    float centred = probability - 0.5f;
    if (fabsf(centred) < 0.42f) {
        float r = centred * centred;
        float above = ((-25.44106050f * r + 41.39119774f) * r - 18.61500063f) * r + 2.50662824f;
        float below = ((3.13082910f * r - 21.06224102f) * r + 23.08336744f) * r - 8.47351093f;
        return centred * above / (below * r + 1.0f);
    }
    float s = logf(-logf(fminf(probability, 1.0f - probability)));
    float z = 3.960315187e-7f;
    z = z * s + 2.888167364e-7f;
    z = z * s + 3.217678818e-5f;
    z = z * s + 3.951896512e-4f;
    z = z * s + 3.840572937e-3f;
    z = z * s + 2.764388103e-2f;
    z = z * s + 1.607979715e-1f;
    z = z * s + 9.761690191e-1f;
    z = z * s + 3.374754823e-1f;
    return copysignf(z, centred);
}

extern "C" __global__ void inverse_cdf(const float *__restrict__ probabilities,
                                       float *__restrict__ quantiles, int count) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        quantiles[i] = quantile(probabilities[i]);
}
