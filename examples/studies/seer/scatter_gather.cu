// Message passing on a graph, as in a graph network or a finite-element assembly. In each of
// `steps`, one launch scatters each vertex's message to its neighbours' inboxes, and the next
// gathers each inbox into its vertex's state. See graph.h for the arguments.

#include <numeric>

#include "graph.h"

__host__ __device__ unsigned message_of(unsigned state) { return (state * 2654435761u) >> 20; }

__global__ void scatter(const int *starts, const int *places, const unsigned *states,
                        unsigned *inboxes, int vertices) {
    int vertex = blockIdx.x * blockDim.x + threadIdx.x;
    if (vertex >= vertices) return;
    unsigned message = message_of(states[vertex]);
    int end = starts[vertex + 1];
    for (int edge = starts[vertex]; edge < end; edge++) inboxes[places[edge]] = message;
}

__global__ void gather(const int *inbox_starts, const unsigned *inboxes, unsigned *states,
                       int vertices) {
    int vertex = blockIdx.x * blockDim.x + threadIdx.x;
    if (vertex >= vertices) return;
    unsigned state = states[vertex];
    int end = inbox_starts[vertex + 1];
    for (int place = inbox_starts[vertex]; place < end; place++) state += inboxes[place];
    states[vertex] = state;
}

std::vector<unsigned> reference(const Problem &problem, std::vector<unsigned> states) {
    for (int step = 0; step < problem.steps; step++) {
        std::vector<unsigned> next = states;
        for (int vertex = 0; vertex < problem.vertices; vertex++)
            for (int edge = problem.starts[vertex]; edge < problem.starts[vertex + 1]; edge++)
                next[problem.targets[edge]] += message_of(states[vertex]);
        states = next;
    }
    return states;
}

int main(int argc, char **argv) {
    Problem problem("scatter_gather", argc, argv, 8);
    int vertices = problem.vertices, blocks = problem.blocks(), threads = problem.threads;
    std::vector<unsigned> initial = Random().integers<unsigned>(vertices, 4096);

    // Each edge has a place of its own in its target's inbox.
    std::vector<int> bounds(vertices + 1), place_of_edges;
    for (int target : problem.targets) bounds[target + 1]++;
    std::partial_sum(bounds.begin(), bounds.end(), bounds.begin());
    std::vector<int> next = bounds;
    for (int target : problem.targets) place_of_edges.push_back(next[target]++);

    int *starts = upload(problem.starts), *places = upload(place_of_edges);
    int *inbox_starts = upload(bounds);
    unsigned *states = upload(initial), *inboxes = allocate<unsigned>(place_of_edges.size());
    for (int step = 0; step < problem.steps; step++) {
        scatter<<<blocks, threads>>>(starts, places, states, inboxes, vertices);
        CHECK_LAUNCH();
        gather<<<blocks, threads>>>(inbox_starts, inboxes, states, vertices);
        CHECK_LAUNCH();
    }
    std::vector<unsigned> result = download(states, vertices);
    release({starts, places, inbox_starts, states, inboxes});
    return report(problem.title, result, reference(problem, initial));
}
