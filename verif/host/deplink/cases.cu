// Uses of DepLink, chosen by name. h100.txt has what an H100 printed for those without a race.

#include <cstdio>
#include <cstring>
#include <gridloom/deplink.cuh>
#include <vector>

using gridloom::Block;
using gridloom::DepLink;
using gridloom::Node;

constexpr int THREADS = 32, CELLS = 4096;

struct Weights {
  char left;
  long long above;
  short behind;
};

__device__ int place(Node node, int x, int y, int z) {
  return (z * node.grid.y + y) * node.grid.x + x;
}

__global__ void fill(unsigned* cells, unsigned seed) {
  const unsigned cell = blockIdx.x * THREADS + threadIdx.x;
  cells[cell] = cell * 2654435761u + seed;
}

// A block has a cell for each thread, and mixes in those of three neighbours.
__global__ void mix(Node node, char shift, Weights weights, unsigned* cells) {
  const uint3 at = node.index();
  const auto cell = [&](int x, int y, int z) {
    return x < 0 || y < 0 || z < 0 ? 1 : cells[place(node, x, y, z) * THREADS + threadIdx.x];
  };
  const unsigned sum = weights.left * cell(at.x - 1, at.y, at.z) +
                       unsigned(weights.above) * cell(at.x, at.y - 1, at.z) +
                       weights.behind * cell(at.x, at.y, at.z - 1);
  cells[place(node, at.x, at.y, at.z) * THREADS + threadIdx.x] += sum >> shift;
}

// Step y reads what the `group` blocks about this one wrote in the step before.
__global__ void exchange(Node node, unsigned* cells, int group) {
  const uint3 at = node.index();
  const int row = node.grid.x * THREADS, first = at.x / group * group * THREADS;
  unsigned sum = at.x;
  for (int other = 0; other < group; other++)
    sum = sum * 31 + cells[at.y % 2 * row + first + other * THREADS + threadIdx.x];
  cells[(at.y + 1) % 2 * row + at.x * THREADS + threadIdx.x] = sum;
}

// The blocks with y = 0 add to a total, which the others read.
__global__ void total(Node node, unsigned* cells) {
  const uint3 at = node.index();
  if (at.y == 0) atomicAdd(cells, at.x + threadIdx.x);
  else cells[(at.x + 1) * THREADS + threadIdx.x] += cells[0];
}

__global__ void locate(Node node, unsigned* out) {
  const uint3 at = node.index();
  out[place(node, at.x, at.y, at.z)] = 100 * gridDim.x + blockIdx.x;
}

void wavefront(Block& block) {
  block.after(block.x - 1, block.y, block.z);
  block.after(block.x, block.y - 1, block.z);
  block.after(block.x, block.y, block.z - 1);
}

void show(const char* what, const unsigned* cells, cudaError_t error) {
  std::vector<unsigned> host(CELLS);
  cudaMemcpy(host.data(), cells, CELLS * sizeof(unsigned), cudaMemcpyDeviceToHost);
  unsigned sum = 0;
  for (unsigned cell : host) sum = (sum ^ sum >> 15 ^ cell) * 16777619u;
  printf("%s: error %d, checksum %08x\n", what, error, sum);
}

void mixed(unsigned* cells) {
  unsigned* others;
  cudaMalloc(&others, CELLS * sizeof(unsigned));
  DepLink cube(dim3(4, 3, 2), wavefront);
  cube.launch(mix, THREADS)(1, {3, 5, 7}, cells);
  cudaMemcpy(others, cells, CELLS * sizeof(unsigned), cudaMemcpyDeviceToDevice);
  fill<<<4, THREADS>>>(cells, 2);
  DepLink square(dim3(5, 5), wavefront);
  square.launch(mix, THREADS)(0, {1, 2, 3}, cells);
  cube.launch(mix, THREADS)(2, {9, 8, 7}, others);
  const cudaError_t error = cube.launch(mix, THREADS)(0, {2, 2, 2}, cells);
  fill<<<1, THREADS>>>(others, 3);
  show("cells", cells, error);
  show("others", others, cudaGetLastError());
  printf("waves: %u and %u\n", cube.waves(), square.waves());
}

void exchanges(unsigned* cells, int group, int declared) {
  DepLink links(dim3(16, 4), [&](Block& block) {
    block.before_barrier(block.y, block.x / declared);
    block.after_barrier(block.y - 1, block.x / declared);
  });
  show("exchange", cells, links.launch(exchange, THREADS)(cells, group));
}

void totals(unsigned* cells, bool barrier) {
  DepLink links(dim3(24, 2), [&](Block& block) {
    if (block.y == 0) block.after(block.x - 5);
    if (block.y == 0) block.before_barrier(0);
    else if (barrier) block.after_barrier(0);
    else block.after(block.x);
  });
  show("total", cells, links.launch(total, THREADS)(cells));
}

void streams(unsigned* cells) {
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t ready;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  DepLink links(dim3(3, 3), wavefront);
  links.launch(mix, THREADS, 64, stream)(0, {1, 2, 3}, cells);
  fill<<<2, THREADS>>>(cells + CELLS / 2, 4);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  links.launch(mix, THREADS, 0, stream)(1, {4, 5, 6}, cells);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&ready, graph, nullptr, nullptr, 0);
  for (int again = 0; again < 2; again++) cudaGraphLaunch(ready, stream);
  show("streams", cells, cudaStreamSynchronize(stream));
}

// Parents on both sides, twice over and outside the grid, and barriers with an empty side.
void order(unsigned* cells) {
  DepLink links(dim3(5, 3, 2), [](Block& block) {
    block.after(block.x + 2, block.y, block.z);
    block.after(block.x + 2, block.y, block.z);
    block.after(block.x * 3 % 7, block.y + 1, block.z);
    if (block.z == 1 && block.x == 3) block.before_barrier(-7, block.y);
    if (block.z == 0 && block.x % 2) block.after_barrier(-7, block.y + 1);
    block.before_barrier(1);
  });
  links.launch(locate, 1)(cells);
  unsigned host[30];
  cudaMemcpy(host, cells, sizeof host, cudaMemcpyDeviceToHost);
  for (unsigned where : host) printf("%u ", where);
  printf("\n");
}

template <class Declare>
void mixes(unsigned* cells, dim3 grid, Declare declare) {
  DepLink links(grid, declare);
  show("mix", cells, links.launch(mix, THREADS)(0, {1, 1, 1}, cells));
}

int main(int, char** argv) {
  const auto is = [&](const char* name) { return !strcmp(argv[1], name); };
  unsigned* cells;
  cudaMalloc(&cells, CELLS * sizeof(unsigned));
  fill<<<CELLS / THREADS, THREADS>>>(cells, 1);

  if (is("mixed")) mixed(cells);
  if (is("all")) exchanges(cells, 16, 16);
  if (is("groups")) exchanges(cells, 4, 4);
  if (is("atomics")) totals(cells, true);
  if (is("streams")) streams(cells);
  if (is("order")) order(cells);

  if (is("small_groups")) exchanges(cells, 8, 4);
  if (is("no_barrier")) totals(cells, false);
  if (is("one_wave")) mixes(cells, dim3(1, 2), [](Block&) {});
  if (is("one_edge"))
    mixes(cells, dim3(4, 4), [](Block& block) {
      block.after(block.x - 1, block.y);
      if (block.x != 3 || block.y != 2) block.after(block.x, block.y - 1);
    });
  if (is("cycle")) mixes(cells, 12, [](Block& block) { block.after((block.x + 11) % 12); });
  if (is("own_barrier"))
    mixes(cells, dim3(1, 2), [](Block& block) {
      block.before_barrier(0);
      if (block.y) block.after_barrier(0);
    });
  if (is("empty")) mixes(cells, dim3(4, 0), wavefront);
  if (is("huge")) mixes(cells, dim3(65536, 65536), wavefront);
}
