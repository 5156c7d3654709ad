// Constant registers that the compiler works out, for the shuffles of both x86 targets.
#pragma once

#include "../lanes.hpp"

namespace {
namespace x86 {

template <class U> struct Table {
    alignas(vector_bytes) U lanes[vector_bytes / sizeof(U)];

    UF_INLINE Vec<U> load() const { return Vec<U>::load((const char *)lanes); }
};

template <class U, class Rule> constexpr Table<U> tabulate(Rule value_of_lane) {
    Table<U> table{};
    for (int i = 0; i < int(vector_bytes / sizeof(U)); i++) table.lanes[i] = U(value_of_lane(i));
    return table;
}

// The order that transposes each run of rows * columns lanes.
template <int rows, int columns> struct Transpose {
    static constexpr int source(int i) {
        const int within = i % (rows * columns);
        return i - within + within % rows * columns + within / rows;
    }
};

}  // namespace x86
}  // namespace
