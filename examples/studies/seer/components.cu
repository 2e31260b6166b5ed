// Connected components by label propagation. In each of `steps`, a vertex takes the least label
// among its neighbours, and then that label's own label. See graph.h for the arguments.

#include <numeric>

#include "graph.h"

__global__ void propagate(const int *starts, const int *targets, const int *labels, int *least,
                          int vertices) {
    int vertex = blockIdx.x * blockDim.x + threadIdx.x;
    if (vertex >= vertices) return;
    int label = labels[vertex], end = starts[vertex + 1];
    for (int edge = starts[vertex]; edge < end; edge++) label = min(label, labels[targets[edge]]);
    least[vertex] = label;
}

__global__ void shortcut(const int *least, int *labels, int vertices) {
    int vertex = blockIdx.x * blockDim.x + threadIdx.x;
    if (vertex < vertices) labels[vertex] = least[least[vertex]];
}

std::vector<int> reference(const Problem &problem, std::vector<int> labels) {
    for (int step = 0; step < problem.steps; step++) {
        std::vector<int> least = labels;
        for (int vertex = 0; vertex < problem.vertices; vertex++)
            for (int edge = problem.starts[vertex]; edge < problem.starts[vertex + 1]; edge++)
                least[vertex] = std::min(least[vertex], labels[problem.targets[edge]]);
        for (int vertex = 0; vertex < problem.vertices; vertex++)
            labels[vertex] = least[least[vertex]];
    }
    return labels;
}

int main(int argc, char **argv) {
    Problem problem("components", argc, argv, 8);
    int vertices = problem.vertices, blocks = problem.blocks(), threads = problem.threads;
    std::vector<int> initial(vertices);
    std::iota(initial.begin(), initial.end(), 0);

    int *starts = upload(problem.starts), *targets = upload(problem.targets);
    int *labels = upload(initial), *least = allocate<int>(vertices);
    for (int step = 0; step < problem.steps; step++) {
        propagate<<<blocks, threads>>>(starts, targets, labels, least, vertices);
        CHECK_LAUNCH();
        shortcut<<<blocks, threads>>>(least, labels, vertices);
        CHECK_LAUNCH();
    }
    std::vector<int> result = download(labels, vertices);
    release({starts, targets, labels, least});
    return report(problem.title, result, reference(problem, initial));
}
