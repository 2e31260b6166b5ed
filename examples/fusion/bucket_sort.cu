// One step of a bucket sort. Each block puts its 256 keys in the order of their 32 buckets, and says
// where each bucket starts. Keys of one bucket keep their order, so the output is deterministic.

constexpr int THREADS = 256, WARPS = THREADS / 32, BUCKETS = THREADS / WARPS;
constexpr unsigned ALL = 0xffffffff;

// pivots[b] is the least key of bucket b. Bucket 0 also takes the keys below it.
extern "C" __global__ void bucket_sort(const float *__restrict__ keys,
                                       const float *__restrict__ pivots, float *__restrict__ sorted,
                                       int *__restrict__ starts, int count) {
    __shared__ float bounds[BUCKETS], staged[THREADS];
    __shared__ int offsets[BUCKETS * WARPS], totals[WARPS];
    int thread = threadIdx.x, lane = thread % 32, warp = thread / 32;
    int index = blockIdx.x * THREADS + thread;

    float key = index < count ? keys[index] : INFINITY;
    if (thread < BUCKETS) bounds[thread] = pivots[thread];
    offsets[thread] = 0;
    __syncthreads();

    int bucket = 0;
#pragma unroll
    for (int step = BUCKETS / 2; step > 0; step /= 2)
        if (key >= bounds[bucket + step]) bucket += step;

    // Count each bucket's keys in each warp.
    unsigned peers = __match_any_sync(ALL, bucket);
    int rank = __popc(peers & ((1u << lane) - 1));
    if (rank == 0) offsets[bucket * WARPS + warp] = __popc(peers);
    __syncthreads();

    // Turn the counts into offsets by an exclusive scan.
    int own = offsets[thread], sum = own;
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) {
        int below = __shfl_up_sync(ALL, sum, distance);
        if (lane >= distance) sum += below;
    }
    if (lane == 31) totals[warp] = sum;
    __syncthreads();
#pragma unroll
    for (int other = 0; other < WARPS - 1; other++)
        if (other < warp) sum += totals[other];
    offsets[thread] = sum - own;
    __syncthreads();

    staged[offsets[bucket * WARPS + warp] + rank] = key;
    if (thread < BUCKETS) starts[blockIdx.x * BUCKETS + thread] = offsets[thread * WARPS];
    __syncthreads();
    if (index < count) sorted[index] = staged[thread];
}
