// The GELU activation in its exact form, on four values for each thread.

__device__ float activation(float x) { return 0.5f * x * (1.0f + erff(x * 0.70710678f)); }

extern "C" __global__ void gelu(const float4 *__restrict__ input, float4 *__restrict__ output,
                                int vectors) {
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index >= vectors) return;
    float4 x = input[index];
    output[index] = {activation(x.x), activation(x.y), activation(x.z), activation(x.w)};
}
