// A pipeline like a particle-in-cell code's, in integers: each vertex deposits its charge on its
// neighbours, the deposits become a field, and each vertex gathers the field from its neighbours.
// Three launches for each of `steps`. See graph.h for the arguments.

#include "graph.h"

__host__ __device__ unsigned field_of(unsigned deposit) { return (deposit * 2654435761u) >> 20; }

__global__ void scatter(const int *starts, const int *targets, const unsigned *charges,
                        unsigned *deposits, int vertices) {
    int vertex = blockIdx.x * blockDim.x + threadIdx.x;
    if (vertex >= vertices) return;
    unsigned charge = charges[vertex];
    int end = starts[vertex + 1];
    for (int edge = starts[vertex]; edge < end; edge++) atomicAdd(&deposits[targets[edge]], charge);
}

__global__ void solve(unsigned *deposits, unsigned *field, int vertices) {
    int vertex = blockIdx.x * blockDim.x + threadIdx.x;
    if (vertex >= vertices) return;
    field[vertex] = field_of(deposits[vertex]);
    deposits[vertex] = 0;
}

__global__ void gather(const int *starts, const int *targets, const unsigned *field,
                       unsigned *charges, int vertices) {
    int vertex = blockIdx.x * blockDim.x + threadIdx.x;
    if (vertex >= vertices) return;
    unsigned charge = charges[vertex];
    int end = starts[vertex + 1];
    for (int edge = starts[vertex]; edge < end; edge++) charge += field[targets[edge]];
    charges[vertex] = charge;
}

std::vector<unsigned> reference(const Problem &problem, std::vector<unsigned> charges) {
    for (int step = 0; step < problem.steps; step++) {
        std::vector<unsigned> deposits(problem.vertices);
        for (int vertex = 0; vertex < problem.vertices; vertex++)
            for (int edge = problem.starts[vertex]; edge < problem.starts[vertex + 1]; edge++)
                deposits[problem.targets[edge]] += charges[vertex];
        for (int vertex = 0; vertex < problem.vertices; vertex++)
            for (int edge = problem.starts[vertex]; edge < problem.starts[vertex + 1]; edge++)
                charges[vertex] += field_of(deposits[problem.targets[edge]]);
    }
    return charges;
}

int main(int argc, char **argv) {
    Problem problem("scatter_gather", argc, argv, 8);
    int vertices = problem.vertices, blocks = problem.blocks(), threads = problem.threads;
    std::vector<unsigned> initial = Random().integers<unsigned>(vertices, 4096);

    int *starts = upload(problem.starts), *targets = upload(problem.targets);
    unsigned *charges = upload(initial), *deposits = upload(std::vector<unsigned>(vertices));
    unsigned *field = allocate<unsigned>(vertices);
    for (int step = 0; step < problem.steps; step++) {
        scatter<<<blocks, threads>>>(starts, targets, charges, deposits, vertices);
        CHECK_LAUNCH();
        solve<<<blocks, threads>>>(deposits, field, vertices);
        CHECK_LAUNCH();
        gather<<<blocks, threads>>>(starts, targets, field, charges, vertices);
        CHECK_LAUNCH();
    }
    std::vector<unsigned> result = download(charges, vertices);
    release({starts, targets, charges, deposits, field});
    return report(problem.title, result, reference(problem, initial));
}
