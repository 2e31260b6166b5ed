// What these programs share: their arguments, and the graph that those name.
//
// Usage: PROGRAM [FAMILY | MATRIX.mtx] [threads] [steps] [vertices] [seed]
// `threads` are those of a block. Of a matrix only the structure counts, and it has its own size.
#pragma once

#include <strings.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "../../cuda/example.h"
#include "matrix_market.h"

using Neighbours = std::vector<std::vector<int>>;

// Only the engine's own output is used, because distributions differ between C++ libraries.
class Dice {
public:
    explicit Dice(int seed) : engine(seed) {}
    int below(int limit) { return static_cast<int>(engine() % limit); }
    int between(int least, int most) { return least + below(most - least + 1); }

private:
    std::mt19937 engine;
};

// A vertex within `reach` of another, on a line.
inline int near(int vertex, int reach, int vertices, Dice &dice) {
    return dice.between(std::max(vertex - reach, 0), std::min(vertex + reach, vertices - 1));
}

// A few neighbours each, in a band whose width comes from the seed.
inline void band(Neighbours &graph, Dice &dice) {
    int vertices = graph.size(), reach = 32 << dice.below(3);
    for (int vertex = 0; vertex < vertices; vertex++)
        for (int edges = dice.between(3, 8); edges > 0; edges--)
            graph[vertex].push_back(near(vertex, reach, vertices, dice));
}

// A band in which one vertex in 128 is a hub, so that some blocks take far longer than others.
inline void skewed(Neighbours &graph, Dice &dice) {
    band(graph, dice);
    int vertices = graph.size();
    for (int vertex = 0; vertex < vertices; vertex++)
        for (int edges = dice.below(128) ? 0 : 8 << dice.below(3); edges > 0; edges--)
            graph[vertex].push_back(near(vertex, 64, vertices, dice));
}

// A band with a few shortcuts to anywhere.
inline void small_world(Neighbours &graph, Dice &dice) {
    band(graph, dice);
    for (std::vector<int> &neighbours : graph)
        if (!dice.below(128)) neighbours.push_back(dice.below(graph.size()));
}

// Runs of vertices, each with a density of its own, and an edge each way between two runs.
inline void clusters(Neighbours &graph, Dice &dice) {
    int vertices = graph.size();
    for (int first = 0, end; first < vertices; first = end) {
        end = std::min(first + dice.between(32, 192), vertices);
        int degree = 2 << dice.below(4);
        for (int vertex = first; vertex < end; vertex++)
            for (int edges = degree; edges > 0; edges--)
                graph[vertex].push_back(dice.between(first, end - 1));
        if (!first) continue;
        graph[first].push_back(first - 1);
        graph[first - 1].push_back(first);
    }
}

// The neighbours along each axis of a grid that is numbered by `strides`, the last being its size.
inline void grid(Neighbours &graph, const std::vector<int> &strides, bool wraps) {
    int vertices = graph.size();
    for (int vertex = 0; vertex < vertices; vertex++)
        for (size_t axis = 0; axis + 1 < strides.size(); axis++)
            for (int step : {-strides[axis], strides[axis]}) {
                int span = strides[axis + 1], place = vertex % span + step;
                if (wraps) place = (place + span) % span;
                int other = vertex - vertex % span + place;
                if (place >= 0 && place < span && other < vertices) graph[vertex].push_back(other);
            }
}

inline int side_of(const Neighbours &graph, Dice &dice) {
    return static_cast<int>(std::sqrt(graph.size())) + dice.below(16);
}

inline void mesh(Neighbours &graph, Dice &dice) {
    grid(graph, {1, side_of(graph, dice), static_cast<int>(graph.size())}, false);
}

inline void torus(Neighbours &graph, Dice &dice) {
    grid(graph, {1, side_of(graph, dice), static_cast<int>(graph.size())}, true);
}

// Points of a square, numbered from left to right and joined if they are close. They thin out
// towards one side, as those of a refined mesh do.
inline void geometric(Neighbours &graph, Dice &dice) {
    int vertices = graph.size(), side = 100 * static_cast<int>(std::sqrt(vertices)), reach = 140;
    std::vector<std::pair<int, int>> points(vertices);
    for (auto &[x, y] : points) {
        int left = dice.below(side), right = dice.below(side);
        x = dice.below(2) ? left : std::max(left, right);
        y = dice.below(side);
    }
    std::sort(points.begin(), points.end());
    for (int one = 0; one < vertices; one++)
        for (int other = one + 1; other < vertices; other++) {
            long long dx = points[other].first - points[one].first;
            long long dy = points[other].second - points[one].second;
            if (dx > reach) break;
            if (dx * dx + dy * dy > reach * reach) continue;
            graph[one].push_back(other);
            graph[other].push_back(one);
        }
}

// No locality at all.
inline void uniform(Neighbours &graph, Dice &dice) {
    for (std::vector<int> &neighbours : graph)
        for (int edges = dice.between(3, 8); edges > 0; edges--)
            neighbours.push_back(dice.below(graph.size()));
}

// The same, with hubs.
inline void uniform_skewed(Neighbours &graph, Dice &dice) {
    uniform(graph, dice);
    for (std::vector<int> &neighbours : graph)
        for (int edges = dice.below(128) ? 0 : 8 << dice.below(3); edges > 0; edges--)
            neighbours.push_back(dice.below(graph.size()));
}

inline Neighbours generate(const std::string &family, int vertices, int seed) {
    const std::pair<const char *, void (*)(Neighbours &, Dice &)> families[] = {
        {"band", band},           {"skewed", skewed},  {"small_world", small_world},
        {"clusters", clusters},   {"mesh", mesh},      {"torus", torus},
        {"geometric", geometric}, {"random", uniform}, {"random_skewed", uniform_skewed}};
    std::string names;
    for (auto [name, fill] : families) {
        names += std::string(name) + ", ";
        if (family != name) continue;
        Neighbours graph(vertices);
        Dice dice(seed);
        fill(graph, dice);
        return graph;
    }
    fprintf(stderr, "the input must be %sor a .mtx file, not '%s'\n", names.c_str(),
            family.c_str());
    exit(2);
}

// The edges of vertex v end at targets[starts[v]] to targets[starts[v + 1] - 1], ascending.
struct Problem {
    std::string title;
    int threads = 64, steps, vertices = 2048, seed = 1;
    std::vector<int> starts{0}, targets;

    Problem(const char *program, int argc, char **argv, int usual_steps) : steps(usual_steps) {
        std::string input = argc > 1 ? argv[1] : "band", name = program + (" " + input);
        Size block{"threads", threads, 32, 1024, 32}, length{"steps", steps, 1, 1 << 16};
        Neighbours graph;
        if (input.size() > 4 && !strcasecmp(input.c_str() + input.size() - 4, ".mtx")) {
            title = read_sizes(name.c_str(), argc - 1, argv + 1, {block, length});
            graph = read_matrix_market(input);
            vertices = graph.size();
        } else {
            title = read_sizes(name.c_str(), argc - 1, argv + 1,
                               {block, length, {"vertices", vertices, 32, MOST_VERTICES},
                                {"seed", seed, 0, 1 << 30}});
            graph = generate(input, vertices, seed);
        }
        for (std::vector<int> &neighbours : graph) {
            std::sort(neighbours.begin(), neighbours.end());
            auto end = std::unique(neighbours.begin(), neighbours.end());
            targets.insert(targets.end(), neighbours.begin(), end);
            starts.push_back(targets.size());
        }
    }

    int blocks() const { return blocks_for(vertices, threads); }
    int degree(int vertex) const { return starts[vertex + 1] - starts[vertex]; }
};
