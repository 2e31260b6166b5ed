// DepLink, with parents and a barrier: the paths through a grid, and in the last row their sums.
#include <cstdio>
#include <gridloom/deplink.cuh>

__global__ void paths(gridloom::Node node, int* counts) {
  const uint3 at = node.index();
  int* own = counts + 3 * at.y + at.x;
  if (at.y == 3)
    *own = counts[at.x] + counts[at.x + 3] + counts[at.x + 6];
  else
    *own = at.x && at.y ? own[-1] + own[-3] : 1;
}

int main() {
  int *counts, last[3];
  cudaMalloc(&counts, 12 * sizeof(int));
  gridloom::DepLink links(dim3(3, 4), [](gridloom::Block& block) {
    if (block.y == 3) return block.after_barrier(0);
    block.after(block.x - 1, block.y);
    block.after(block.x, block.y - 1);
    block.before_barrier(0);
  });
  links.launch(paths, 1)(counts);
  cudaMemcpy(last, counts + 9, sizeof last, cudaMemcpyDeviceToHost);
  printf("%d %d %d\n", last[0], last[1], last[2]);
}
