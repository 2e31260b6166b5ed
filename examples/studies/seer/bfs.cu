// Breadth-first search from the middle vertex, with two launches for each level. The host looks
// only after every `steps` levels whether the frontier is empty. See graph.h for the arguments.

#include <queue>

#include "graph.h"

constexpr int UNREACHED = -1;

__global__ void expand(const int *starts, const int *targets, const int *distances, int *marked,
                       int vertices, int level) {
    int vertex = blockIdx.x * blockDim.x + threadIdx.x;
    if (vertex >= vertices || distances[vertex] != level) return;
    int end = starts[vertex + 1];
    for (int edge = starts[vertex]; edge < end; edge++) marked[targets[edge]] = 1;
}

__global__ void advance(const int *marked, int *distances, int *grew, int vertices, int level) {
    int vertex = blockIdx.x * blockDim.x + threadIdx.x;
    if (vertex >= vertices || !marked[vertex] || distances[vertex] != UNREACHED) return;
    distances[vertex] = level + 1;
    grew[level] = 1;
}

std::vector<int> reference(const Problem &problem, std::vector<int> distances, int source) {
    std::queue<int> waiting;
    for (waiting.push(source); !waiting.empty(); waiting.pop()) {
        int vertex = waiting.front();
        for (int edge = problem.starts[vertex]; edge < problem.starts[vertex + 1]; edge++) {
            int target = problem.targets[edge];
            if (distances[target] != UNREACHED) continue;
            distances[target] = distances[vertex] + 1;
            waiting.push(target);
        }
    }
    return distances;
}

int main(int argc, char **argv) {
    Problem problem("bfs", argc, argv, 8);
    int vertices = problem.vertices, source = vertices / 2;
    std::vector<int> initial(vertices, UNREACHED);
    initial[source] = 0;

    int *starts = upload(problem.starts), *targets = upload(problem.targets);
    int *distances = upload(initial), *marked = upload(std::vector<int>(vertices));
    int *grew = upload(std::vector<int>(vertices + problem.steps));
    int blocks = problem.blocks(), threads = problem.threads, level = 0;
    do {
        for (int step = 0; step < problem.steps; step++, level++) {
            expand<<<blocks, threads>>>(starts, targets, distances, marked, vertices, level);
            CHECK_LAUNCH();
            advance<<<blocks, threads>>>(marked, distances, grew, vertices, level);
            CHECK_LAUNCH();
        }
    } while (level < vertices && download(grew + level - 1, 1)[0]);
    std::vector<int> result = download(distances, vertices);
    release({starts, targets, distances, marked, grew});
    return report(problem.title, result, reference(problem, initial, source));
}
