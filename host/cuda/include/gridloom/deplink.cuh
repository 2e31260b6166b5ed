/* DepLink: one kernel whose blocks wait for the parents that you list.

     __global__ void tile(gridloom::Node node, int* table) {
       const uint3 block = node.index();  // in place of blockIdx
       ...
     }

     gridloom::DepLink links(dim3(32, 32), [](gridloom::Block& block) {
       block.after(block.x - 1, block.y);
       block.after(block.x, block.y - 1);
     });
     links.launch(tile, 64)(table);

   A real GPU runs one launch for each wave. Gridloom is also given the edges, and checks them. */

#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <string>
#include <utility>
#include <vector>

#ifdef __GRIDLOOM__
extern "C" void gridloom_deplink_refuse(const char* cause);
extern "C" cudaError_t gridloom_deplink_launch(const void* kernel, dim3 block, void** arguments,
                                               size_t shared, cudaStream_t stream,
                                               const void* links, size_t bytes);
#endif

namespace gridloom {

/* A kernel's first parameter. Its own blockIdx and gridDim are only those of a wave. */
struct Node {
  const uint4* table_;
  uint3 grid; /* in place of gridDim */

  /* In place of blockIdx. */
  __device__ uint3 index() const {
    const uint4 entry = table_[blockIdx.x];
    return make_uint3(entry.x, entry.y, entry.z);
  }
};

/* The block at x, y and z, whose parents are being listed. */
class Block {
 public:
  int x = 0, y = 0, z = 0;

  Block(const Block&) = delete;

  /* This block starts after that one has ended. A parent outside the grid is dropped. */
  void after(long long parent_x, long long parent_y = 0, long long parent_z = 0) {
    if (std::min({parent_x, parent_y, parent_z}) >= 0 && parent_x < grid_.x && parent_y < grid_.y &&
        parent_z < grid_.z)
      link(unsigned((parent_z * grid_.y + parent_y) * grid_.x + parent_x), number_);
  }

  /* This block ends before any starts that is after the barrier with these two numbers. */
  void before_barrier(long long step, long long group = 0) { link(number_, barrier(step, group)); }

  /* This block starts after all that are before the barrier, if there are any. */
  void after_barrier(long long step, long long group = 0) { link(barrier(step, group), number_); }

 private:
  friend class DepLink;

  Block(dim3 grid, std::vector<unsigned>& links) : grid_(grid), links_(links) {}

  void link(unsigned parent, unsigned child) { links_.insert(links_.end(), {parent, child}); }

  unsigned barrier(long long step, long long group) {
    const unsigned next = grid_.x * grid_.y * grid_.z + unsigned(barriers_.size());
    return barriers_.emplace(std::make_pair(step, group), next).first->second;
  }

  const dim3 grid_;
  unsigned number_ = 0;
  std::vector<unsigned>& links_;
  std::map<std::pair<long long, long long>, unsigned> barriers_;
};

/* A grid and its blocks' parents. It owns a table on the device, and may be launched often. */
class DepLink {
 public:
  /* Calls `declare(Block&)` once for each block. A bad grid or a cycle is named on standard error.
     Under Gridloom that ends the program; on a GPU, `error` and each launch then fail. */
  template <class Declare>
  DepLink(dim3 grid, Declare&& declare) : grid_(grid), links_{grid.x, grid.y, grid.z, 0} {
    const double blocks = double(grid.x) * grid.y * grid.z;
    if (blocks < 1 || blocks > MOST_BLOCKS) {
      refuse("a grid has 1 to " + std::to_string(MOST_BLOCKS) + " blocks, not " +
             text(grid.x, grid.y, grid.z, " x "));
      return;
    }
    blocks_ = unsigned(blocks);
    Block block(grid, links_);
    for (; block.number_ < blocks_; block.number_++) {
      const uint4 at = entry(block.number_);
      block.x = int(at.x), block.y = int(at.y), block.z = int(at.z);
      declare(block);
    }
    links_[HEAD - 1] = unsigned(block.barriers_.size());
    std::vector<unsigned> wave;
    if (find_waves(wave)) upload(wave);
  }

  DepLink(const DepLink&) = delete;
  DepLink& operator=(const DepLink&) = delete;

  ~DepLink() {
    if (table_) cudaFree(table_);
  }

  cudaError_t error() const { return error_; }

  unsigned waves() const { return error_ ? 0 : unsigned(first_.size() - 1); }

  template <class... Parameters>
  struct Launch {
    cudaError_t operator()(Parameters... values) const {
      Node node = {links->table_, links->grid_};
      void* arguments[] = {&node, (void*)&values...};
      return links->start(kernel, block, arguments, shared, stream);
    }

    const DepLink* links;
    const void* kernel;
    dim3 block;
    size_t shared;
    cudaStream_t stream;
  };

  /* `launch(kernel, block, shared, stream)(arguments)` stands for
     `kernel<<<grid, block, shared, stream>>>(node, arguments)`, and returns CUDA's error. */
  template <class... Parameters>
  [[nodiscard]] Launch<Parameters...> launch(void (*kernel)(Node, Parameters...), dim3 block,
                                             size_t shared = 0, cudaStream_t stream = 0) const {
    return {this, (const void*)kernel, block, shared, stream};
  }

 private:
  enum : unsigned { MOST_BLOCKS = 1u << 25, HEAD = 4, SHOWN_BLOCKS = 8 };

  uint4 entry(unsigned number) const {
    return make_uint4(number % grid_.x, number / grid_.x % grid_.y, number / grid_.x / grid_.y, 0);
  }

  /* A block's wave is one above its parents' highest. A barrier takes no wave of its own. */
  bool find_waves(std::vector<unsigned>& wave) {
    const unsigned nodes = blocks_ + links_[HEAD - 1];
    std::vector<size_t> start(nodes + 1);
    std::vector<unsigned> waiting(nodes), children((links_.size() - HEAD) / 2), ready;
    for (size_t at = HEAD; at < links_.size(); at += 2)
      start[links_[at]]++, waiting[links_[at + 1]]++;
    for (unsigned node = 0; node < nodes; node++) start[node + 1] += start[node];
    for (size_t at = HEAD; at < links_.size(); at += 2)
      children[--start[links_[at]]] = links_[at + 1];

    wave.assign(nodes, 0);
    for (unsigned node = 0; node < nodes; node++)
      if (!waiting[node]) ready.push_back(node);
    for (size_t next = 0; next < ready.size(); next++) {
      const unsigned node = ready[next];
      for (size_t edge = start[node]; edge < start[node + 1]; edge++) {
        const unsigned child = children[edge];
        wave[child] = std::max(wave[child], wave[node] + (node < blocks_));
        if (!--waiting[child]) ready.push_back(child);
      }
    }
    if (ready.size() < nodes) refuse("the graph has a cycle: " + cycle(waiting));
    wave.resize(blocks_);
    return !error_;
  }

  /* Every node that still waits has a parent that does, so the way upwards must repeat. */
  std::string cycle(const std::vector<unsigned>& waiting) const {
    std::vector<unsigned> above(waiting.size()), nodes;
    for (size_t at = HEAD; at < links_.size(); at += 2)
      if (waiting[links_[at]]) above[links_[at + 1]] = links_[at];
    unsigned node = 0;
    while (!waiting[node]) node++;
    for (std::vector<bool> seen(waiting.size()); !seen[node]; node = above[node]) seen[node] = true;
    for (nodes.push_back(node); above[nodes.back()] != node;) nodes.push_back(above[nodes.back()]);
    std::reverse(nodes.begin(), nodes.end());
    std::rotate(nodes.begin(), std::min_element(nodes.begin(), nodes.end()), nodes.end());
    std::string path;
    for (size_t at = 0; at < nodes.size() && at <= SHOWN_BLOCKS; at++)
      path += (at < SHOWN_BLOCKS ? name(nodes[at]) : "...") + " -> ";
    return path + name(nodes[0]);
  }

  std::string name(unsigned node) const {
    const uint4 at = entry(node);
    return node < blocks_ ? "(" + text(at.x, at.y, at.z, ",") + ")" : "a barrier";
  }

  static std::string text(unsigned x, unsigned y, unsigned z, const char* between) {
    return std::to_string(x) + between + std::to_string(y) + between + std::to_string(z);
  }

  /* The table holds the blocks wave by wave, and in a wave x fastest. */
  void upload(const std::vector<unsigned>& wave) {
    first_.assign(*std::max_element(wave.begin(), wave.end()) + 2, 0);
    for (unsigned own : wave) first_[own]++;
    for (size_t at = 1; at < first_.size(); at++) first_[at] += first_[at - 1];
    std::vector<uint4> table(blocks_);
    for (unsigned number = blocks_; number--;) table[--first_[wave[number]]] = entry(number);

    const size_t bytes = table.size() * sizeof(uint4);
    error_ = cudaMalloc(&table_, bytes);
    if (!error_) error_ = cudaMemcpy(table_, table.data(), bytes, cudaMemcpyHostToDevice);
    // The copy may still be under way, and a non-blocking stream would not wait for it.
    if (!error_) error_ = cudaStreamSynchronize(0);
  }

  void refuse(const std::string& cause) {
    error_ = cudaErrorInvalidValue;
#ifdef __GRIDLOOM__
    gridloom_deplink_refuse(cause.c_str());
#else
    fprintf(stderr, "DepLink: %s\n", cause.c_str());
#endif
  }

  cudaError_t start(const void* kernel, dim3 block, void** arguments, size_t shared,
                    cudaStream_t stream) const {
    if (error_) return error_;
#ifdef __GRIDLOOM__
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
    if (!stream) stream = cudaStreamPerThread;
#endif
    return gridloom_deplink_launch(kernel, block, arguments, shared, stream, links_.data(),
                                   links_.size() * sizeof(unsigned));
#else
    cudaError_t status = cudaSuccess;
    for (unsigned wave = 0; wave < waves() && !status; wave++) {
      static_cast<Node*>(arguments[0])->table_ = table_ + first_[wave];
      const dim3 grid(first_[wave + 1] - first_[wave]);
      status = cudaLaunchKernel(kernel, grid, block, arguments, shared, stream);
    }
    return status;
#endif
  }

  const dim3 grid_;
  unsigned blocks_ = 0;
  /* The grid, the count of barriers, and each edge's parent and child. Barriers are numbered on
     from the blocks. */
  std::vector<unsigned> links_;
  std::vector<unsigned> first_; /* each wave's place in the table, and then the table's size */
  uint4* table_ = nullptr;
  cudaError_t error_ = cudaSuccess;
};

}  // namespace gridloom
