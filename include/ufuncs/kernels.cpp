// Compiled once for each CPU target, with UF_TARGET_<name> defined and UF_TABLE naming its table.
#include "targets.h"

// A macOS build asks for every target, whichever architectures it is for.
#if defined(UF_TARGET_scalar) || (defined(UF_TARGET_neon) ? defined(UF_ARM64) : defined(UF_X86_64))

#include "copy/in_place.hpp"
#include "loop/elementwise.hpp"
#include "ops/all.hpp"

namespace {

template <uf_op code, uf_type type> constexpr void add_loop(uf_kernels &table) {
    constexpr uf_operation operation = uf_operations[code];
    if constexpr (operation.facts & UF_LOOPS && operation.types >> type & 1) {
        static_assert(operation.nin == 2 && operation.nin + operation.nout <= UF_LOOP_OPERANDS);
        table.loops[code][type] = loop<Looped<code, kernel_type(code, type)>>;
    }
}

constexpr uf_kernels make_table() {
    uf_kernels table = {};
#define UF_ADD_LOOP(name, type, kind, code) add_loop<code, UF_##name>(table);
#define UF_ADD_LOOPS(name, nin, nout, types, errors, identity, facts, cost) \
    UF_TYPES(UF_ADD_LOOP, UF_##name)
    UF_OPERATIONS(UF_ADD_LOOPS)
    table.copy = copy;
    table.swap = swap;
    table.mirror = mirror;
    return table;
}

}  // namespace

constexpr uf_kernels UF_TABLE = make_table();

#endif
