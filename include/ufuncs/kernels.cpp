// The table of one CPU target. It is compiled once for each; see targets.h.
#include "targets.h"

#ifdef UF_OWN

#include "copy/channels.hpp"
#include "copy/in_place.hpp"
#include "loop/elementwise.hpp"
#include "ops/all.hpp"

extern "C" const uf_machine UF_OWN(uf_machine);

namespace {

template <uf_op code, uf_type type> constexpr void add_loop(uf_kernels &table) {
    constexpr uf_operation operation = uf_operations[code];
    if constexpr (operation.facts & UF_LOOPS && operation.types >> type & 1) {
        static_assert(operation.nin == 2 && operation.nin + operation.nout <= UF_LOOP_OPERANDS);
#ifndef UF_VECTORS
        if constexpr (uf_types[type].kind == 'f') table.loops[code][type] = run_twin<code, type>;
        else
#endif
            table.loops[code][type] = loop<Looped<code, kernel_type(code, type)>>;
    }
}

void prepare_divisor(uf_divisor *divisor, int type, u64 value) {
    with_size(uf_types[type].size, [&](auto *lane) {
        using U = std::remove_pointer_t<decltype(lane)>;
        *divisor = uf_types[type].kind == 'i' ? prepare<std::make_signed_t<U>>(U(value))
                                              : prepare<U>(U(value));
    });
}

constexpr uf_kernels make_table() {
    uf_kernels table = {};
#define UF_ADD_LOOP(name, type, kind, code) add_loop<code, UF_##name>(table);
#define UF_ADD_LOOPS(name, nin, nout, types, errors, identity, facts, cost) \
    UF_TYPES(UF_ADD_LOOP, UF_##name)
    UF_OPERATIONS(UF_ADD_LOOPS)
    table.twins = uf_twins;
#ifdef UF_VECTORS
    table.vector_bytes = vector_bytes;
#endif
    table.copy = copy;
    table.swap = swap;
    table.mirror = mirror;
    table.machines[UF_VECTOR_MACHINE] = &UF_OWN(uf_machine);
    table.machines[UF_SINGLE_MACHINE] = &uf_single_machine;
    table.prepare_divisor = prepare_divisor;
    return table;
}

}  // namespace

#ifdef UF_TARGET_scalar
uf_twin uf_twins[UF_OP_COUNT][UF_TYPE_COUNT];
#endif

constexpr uf_kernels UF_OWN(uf_kernels) = make_table();

#endif
