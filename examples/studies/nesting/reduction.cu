// A sum in three levels: fan x fan blocks add up values, fan blocks their sums, one block those.
//
// Usage: reduction host|tail|wait [fan]

#include <gridloom/wait.cuh>

#include "ways.h"

constexpr int LEVELS = 3, WARP = 32;
constexpr int LEAF = 4 * THREADS;  // values for each block of level 0

// Block b of level l adds up its share of data[l], and writes data[l + 1][b].
struct Tree {
    int fan;
    unsigned *data[LEVELS + 1];
};

__host__ __device__ int blocks_of(const Tree &tree, int level) {
    return level == 0 ? tree.fan * tree.fan : level == 1 ? tree.fan : 1;
}

__device__ void add_up(const unsigned *in, unsigned *out, int node, int count) {
    __shared__ unsigned warp_sums[THREADS / WARP];
    unsigned sum = 0;
    for (int at = threadIdx.x; at < count; at += THREADS) sum += in[node * count + at];
    for (int offset = WARP / 2; offset > 0; offset /= 2)
        sum += __shfl_down_sync(0xffffffff, sum, offset);
    if (threadIdx.x % WARP == 0) warp_sums[threadIdx.x / WARP] = sum;
    __syncthreads();
    if (threadIdx.x > 0) return;
    for (int warp = 1; warp < THREADS / WARP; warp++) sum += warp_sums[warp];
    out[node] = sum;
}

template <int Level>
__device__ void add_node(const Tree &tree, int node) {
    add_up(tree.data[Level], tree.data[Level + 1], node, Level ? tree.fan : LEAF);
}

template <int Level>
__global__ void alone(Tree tree) {
    add_node<Level>(tree, blockIdx.x);
}

// Each level has the next one follow it.
template <int Level>
__global__ void upwards(Tree tree) {
    if constexpr (Level + 1 < LEVELS)
        if (blockIdx.x == 0 && threadIdx.x == 0)
            upwards<Level + 1>
                <<<blocks_of(tree, Level + 1), THREADS, 0, cudaStreamTailLaunch>>>(tree);
    add_node<Level>(tree, blockIdx.x);
}

// Each block launches the blocks whose sums it needs, and waits for them.
template <int Level>
__global__ void downwards(Tree tree, int parent) {
    int node = parent * tree.fan + blockIdx.x;
    if constexpr (Level > 0) {
        if (threadIdx.x == 0) {
            downwards<Level - 1><<<tree.fan, THREADS>>>(tree, node);
            gridloom::wait_for_children();
        }
        __syncthreads();
    }
    add_node<Level>(tree, node);
}

int main(int argc, char **argv) {
    std::string way = take_way(argc, argv);
    Tree tree{16};
    std::string title =
        read_sizes(("reduction " + way).c_str(), argc, argv, {{"fan", tree.fan, 1, 512}});
    std::vector<unsigned> values = Random().integers<unsigned>(blocks_of(tree, 0) * LEAF, 1 << 16);
    std::vector<unsigned> expected{0};
    for (unsigned value : values) expected[0] += value;

    tree.data[0] = upload(values);
    for (int level = 0; level < LEVELS; level++)
        tree.data[level + 1] = upload(std::vector<unsigned>(blocks_of(tree, level)));
    auto from_host = [&] {
        alone<0><<<blocks_of(tree, 0), THREADS>>>(tree);
        alone<1><<<blocks_of(tree, 1), THREADS>>>(tree);
        alone<2><<<1, THREADS>>>(tree);
    };
    run_way({{"host", from_host},
             {"tail", [&] { upwards<0><<<blocks_of(tree, 0), THREADS>>>(tree); }},
             {"wait", [&] { downwards<2><<<1, THREADS>>>(tree, 0); }}},
            way);
    return report(title, download(tree.data[LEVELS], 1), expected);
}
