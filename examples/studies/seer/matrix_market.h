// The structure of a square matrix in Matrix Market's coordinate format.
#pragma once

#include <cctype>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

constexpr int MOST_VERTICES = 1 << 22;

// For each row, the columns of its entries. Exits with status 2 if the file is unusable.
inline std::vector<std::vector<int>> read_matrix_market(const std::string &path) {
    std::ifstream file(path);
    std::string line;
    int number = 0;
    auto require = [&](bool holds, const char *cause) {
        if (holds) return;
        fprintf(stderr, "%s:%d: %s\n", path.c_str(), number, cause);
        exit(2);
    };
    auto next_line = [&] {
        while (std::getline(file, line)) {
            number++;
            size_t first = line.find_first_not_of(" \t\r");
            if (first != std::string::npos && line[first] != '%') return true;
        }
        return false;
    };

    require(static_cast<bool>(std::getline(file, line)), "is empty, or cannot be read");
    number++;
    if (line.rfind("\xef\xbb\xbf", 0) == 0) line.erase(0, 3);
    for (char &letter : line) letter = std::tolower(static_cast<unsigned char>(letter));
    std::string banner, object, format, field, symmetry;
    std::istringstream(line) >> banner >> object >> format >> field >> symmetry;
    require(banner == "%%matrixmarket" && object == "matrix" && format == "coordinate",
            "does not start with '%%MatrixMarket matrix coordinate'");
    bool mirrored =
        symmetry == "symmetric" || symmetry == "skew-symmetric" || symmetry == "hermitian";
    require(mirrored || symmetry == "general", "names no known symmetry");

    long rows = 0, columns = 0, entries = 0;
    require(next_line() && std::istringstream(line) >> rows >> columns >> entries,
            "expected the numbers of rows, columns and entries");
    require(rows == columns, "the matrix is not square");
    require(rows > 0 && rows <= MOST_VERTICES, "the matrix must have 1 to 4194304 rows");
    require(entries > 0, "the matrix has no entries");

    std::vector<std::vector<int>> structure(rows);
    for (; entries > 0; entries--) {
        long row = 0, column = 0;
        require(next_line(), "the file ends before its last entry");
        require(std::istringstream(line) >> row >> column && row > 0 && row <= rows && column > 0 &&
                    column <= rows,
                "expected a row and a column of the matrix");
        structure[row - 1].push_back(column - 1);
        if (mirrored) structure[column - 1].push_back(row - 1);
    }
    require(!next_line(), "there are more entries than the header says");
    return structure;
}
