// What the six programs share: a table that is filled in tiles, each after the tile above it and
// the one to its left, and three ways to say so.
//
// Usage: PROGRAM [links|barriers|device] [side] [cells]
// The table has cells x cells and a border, and the grid side x side tiles.
//
// A program is a struct that holds its inputs on the device, with:
//   LOOKS_AHEAD             whether a cell uses the old values below it and to its right
//   start(table, row, col)  what a cell's own inputs give
//   finish(around)          its result, from that and from its neighbours
#pragma once

#include <algorithm>
#include <gridloom/deplink.cuh>

#include "../../cuda/example.h"

// Rows and columns count from 1. The border is row and column 0, and `cells` + 1.
template <class Cell>
struct Table {
    Cell *data;
    int cells;

    __host__ __device__ Cell &operator()(int row, int column) const {
        return data[row * (cells + 2) + column];
    }
};

template <class Cell>
struct Around {
    Cell own, corner, above, left, below, right;
};

// A thread loads and stores a column, and computes a row, one step behind the row above.
template <class Program, class Cell>
__device__ void fill_tile(Program program, Table<Cell> table, int x, int y) {
    extern __shared__ uint4 memory[];
    const int size = blockDim.x, top = y * size, left = x * size, own = threadIdx.x + 1;
    const Table<Cell> tile = {reinterpret_cast<Cell *>(memory), size};

    if (own == 1) tile(0, 0) = table(top, left);
    tile(0, own) = table(top, left + own);
    tile(own, 0) = table(top + own, left);
    for (int row = 1; row <= size + Program::LOOKS_AHEAD; row++)
        tile(row, own) = program.start(table, top + row, left + own);
    if (Program::LOOKS_AHEAD)
        tile(own, size + 1) = program.start(table, top + own, left + size + 1);
    __syncthreads();

    for (int step = 2; step <= 2 * size; step++) {
        const int column = step - own;
        if (column >= 1 && column <= size)
            tile(own, column) = program.finish(
                {tile(own, column), tile(own - 1, column - 1), tile(own - 1, column),
                 tile(own, column - 1), tile(own + 1, column), tile(own, column + 1)});
        __syncthreads();
    }
    for (int row = 1; row <= size; row++) table(top + row, left + own) = tile(row, own);
}

template <class Cell>
__host__ __device__ size_t tile_bytes(int size) {
    return (size + 2) * (size + 2) * sizeof(Cell);
}

template <class Program, class Cell>
__global__ void linked(gridloom::Node node, Program program, Table<Cell> table) {
    const uint3 tile = node.index();
    fill_tile(program, table, tile.x, tile.y);
}

// A grid is one anti-diagonal of tiles, and asks for the next as its tail launch.
template <class Program, class Cell>
__global__ void chained(Program program, Table<Cell> table, int side, int wave) {
    const int blocks = min(wave + 2, 2 * side - 2 - wave);
    if (blockIdx.x == 0 && threadIdx.x == 0 && blocks > 0)
        chained<<<blocks, blockDim, tile_bytes<Cell>(blockDim.x), cudaStreamTailLaunch>>>(
            program, table, side, wave + 1);
    const int y = max(0, wave + 1 - side) + blockIdx.x;
    fill_tile(program, table, wave - y, y);
}

class Wavefront {
public:
    int side = 32, cells = 1536;
    Random random;

    Wavefront(const char *name, int argc, char **argv) : mode(argc > 1 ? argv[1] : "links") {
        const int named = argc > 1;
        title = read_sizes(name, argc - named, argv + named,
                           {{"side", side, 1, 1024}, {"cells", cells, 1, 16384}});
        if (mode != "links" && mode != "barriers" && mode != "device")
            refuse("the first argument is links, barriers or device");
        if (cells % side || cells / side > LARGEST_TILE)
            refuse("cells must be side times a tile's 1 to " + std::to_string(LARGEST_TILE));
    }

    // The elements of a table, or of an input of the same shape.
    size_t area() const { return size_t(cells + 2) * (cells + 2); }

    template <class Cell>
    Table<Cell> view(std::vector<Cell> &values) const {
        return {values.data(), cells};
    }

    template <class Cell>
    Table<Cell> on_device(const std::vector<Cell> &values) const {
        return {upload(values), cells};
    }

    // Fills the table on the GPU, compares every cell, and returns the exit status.
    template <class Program, class Cell>
    int run(Program program, const std::vector<Cell> &before, const std::vector<Cell> &expected) {
        const Table<Cell> table = on_device(before);
        const int size = cells / side;
        const size_t shared = tile_bytes<Cell>(size);
        if (mode == "device") {
            chained<<<1, size, shared>>>(program, table, side, 0);
            CHECK_LAUNCH();
        } else {
            gridloom::DepLink links(dim3(side, side), mode == "links" ? neighbours : whole_waves);
            CHECK(links.launch(linked<Program, Cell>, size, shared)(program, table));
        }
        return report(title, download(table.data, area()), expected);
    }

private:
    static constexpr int LARGEST_TILE = 48;

    static void neighbours(gridloom::Block &block) {
        block.after(block.x - 1, block.y);
        block.after(block.x, block.y - 1);
    }

    static void whole_waves(gridloom::Block &block) {
        block.after_barrier(block.x + block.y - 1);
        block.before_barrier(block.x + block.y);
    }

    void refuse(const std::string &cause) const {
        fprintf(stderr, "%s: %s\n", title.c_str(), cause.c_str());
        exit(2);
    }

    std::string mode, title;
};
