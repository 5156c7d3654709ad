// The table of one CPU target. It is compiled once for each; see targets.h.
#include "targets.h"

#ifdef UF_OWN

#include "copy/in_place.hpp"
#include "interpreter/interpreter.hpp"
#include "libm/loops.hpp"
#include "loop/elementwise.hpp"
#include "ops/all.hpp"

// These are in steps.cpp.
extern "C" uf_step_finder UF_OWN(uf_find_step), uf_find_single_step;

namespace {

// The step that returns is this file's, since a machine may know it by its address.
template <class Accumulator, uf_step_finder *find>
uf_step_function find_step(const uf_step_key *key, const uf_step_key *join) {
    return key->op == UF_return ? uf_step_function(Accumulator::last) : find(key, join);
}

constexpr uf_machine vector_machine = {find_step<VectorAccumulator, UF_OWN(uf_find_step)>,
                                       VectorMachine::scratch_bytes, VectorMachine::run};

template <uf_op code, uf_type type> constexpr void add_loop(uf_kernels &table) {
    constexpr uf_operation operation = uf_operations[code];
    if constexpr (operation.facts & UF_LOOPS && operation.types >> type & 1) {
        static_assert(operation.nin == 2 && operation.nin + operation.nout <= UF_LOOP_OPERANDS);
        if constexpr (uf_types[type].kind == 'f' && is_one<Lanes<u8>>) {
            table.loops[code][type] = run_twin<code, type>;
        } else {
            using Op = Looped<code, kernel_type(code, type)>;
            table.loops[code][type] = loop<Op>;
            if constexpr (!borrows_loop<Op>) table.shared_loops[code][type] = shared_loop<Op>;
            if constexpr (is_one<Lanes<u8>> && !has_one_at_a_time<Op>)
                table.one_lane_loops[code][type] = run_one_lane<Op>;
            if constexpr (is_one<Lanes<u8>> && !has_one_at_a_time<Op> && code == UF_floor_divide)
                table.indexed_loops[code][type] = run_indexed<Op>;
        }
    }
}

void prepare_divisor(uf_divisor *divisor, int type, u64 value) {
    with_size(uf_types[type].size, [&](auto *lane) {
        using U = std::remove_pointer_t<decltype(lane)>;
        const bool is_signed = uf_types[type].kind == 'i';
        if (U(U(value) + is_signed) <= 1u + is_signed)
            *divisor = {}, divisor->value = U(value), divisor->is_unit = true;
        else *divisor = is_signed ? prepare<std::make_signed_t<U>>(U(value)) : prepare<U>(U(value));
    });
}

constexpr uf_kernels make_table() {
    uf_kernels table = {};
#define UF_ADD_LOOP(name, type, kind, code) add_loop<code, UF_##name>(table);
#define UF_ADD_LOOPS(name, nin, nout, types, errors, identity, facts, cost) \
    UF_TYPES(UF_ADD_LOOP, UF_##name)
    UF_OPERATIONS(UF_ADD_LOOPS)
#define UF_ADD_LIBM_LOOP(name, nin, nout) table.libm_loops[UF_LIBM_##name] = libm::name##_loop;
    UF_LIBM_FUNCTIONS(UF_ADD_LIBM_LOOP)
    table.twins = uf_twins;
#ifdef UF_VECTORS
    table.vector_bytes = vector_bytes;
#endif
    table.copy = copy;
    table.swap = swap;
    table.mirror = mirror;
    table.machines[UF_VECTOR_MACHINE] = &vector_machine;
    table.machines[UF_SINGLE_MACHINE] = &uf_single_machine;
    table.prepare_divisor = prepare_divisor;
    return table;
}

constexpr uf_kernels own_table = make_table();

}  // namespace

#ifdef UF_TARGET_scalar
uf_twin uf_twins[UF_OP_COUNT][UF_TYPE_COUNT];
const uf_machine uf_single_machine = {find_step<SingleAccumulator, uf_find_single_step>,
                                      SingleMachine::scratch_bytes, SingleMachine::run};
#endif

// Not constexpr itself, since MSVC would then hide it from the linker.
const uf_kernels UF_OWN(uf_kernels) = own_table;

#endif
