// The list of the interpreter's steps. A form is an operation, a type, and an origin for each
// operand, and each form is compiled to one function.
//
// Forms that read the accumulator are enough for every program. The rest are shortcuts: where one
// is missing, its longhand runs. Each costs time to compile, so only common ones are listed.
#pragma once

#include "../ops/all.hpp"
#include "program.h"

namespace {

// Where a joined step has the result of its term, among the operands of the joining operation.
enum class Join {
    none,
    term_first,         // op(term, accumulator)
    term_second,        // op(accumulator, term)
    keeps_where_true,   // where(term, accumulator, constant)
    keeps_where_false,  // where(term, constant, accumulator)
};

struct Form {
    int op;
    uf_type type, stored;  // as in uf_step_key; `stored` is `type` for all but moves
    uf_origin origins[3];  // those beyond the operands are UF_ACCUMULATOR
    int join_op;
    Join join;

    // A number that tells forms apart, and orders the list.
    constexpr u64 rank() const {
        const int digits[] = {op,         type,       stored,  origins[0],
                              origins[1], origins[2], join_op, int(join)};
        u64 number = 0;
        for (const int digit : digits) number = number << 8 | u8(digit);
        return number;
    }

    constexpr int count(uf_origin origin) const {
        int found = 0;
        for (int i = 0; i < uf_operations[op].nin; i++) found += origins[i] == origin;
        return found;
    }
};

constexpr bool is_float_type(int type) { return uf_types[type].kind == 'f'; }
constexpr bool is_move(int op) { return op >= UF_OP_COUNT; }
constexpr bool takes_divisor(int op) { return op == UF_quotient_by || op == UF_remainder_by; }

// The type of the lanes that a form leaves in the accumulator.
constexpr uf_type result_type(const Form &form) {
    const bool gives_mask = !is_move(form.op) && has(uf_op(form.op), UF_COMPARES);
    return is_float_type(form.type) && !gives_mask ? form.type : unsigned_type(form.type);
}

// Whether a kernel's `apply` takes a register as operand `k`, and not only a Constant.
template <class Kernel, class V, int k, size_t... i> auto takes_register(std::index_sequence<i...>)
    -> decltype(Kernel::template apply<V>(std::conditional_t<i == k, V, Constant<V>>{}...),
                std::true_type{});
template <class Kernel, class V, int k> std::false_type takes_register(...);

// A bit for each operand that must be an immediate. It is the same for every type.
template <uf_op code> constexpr int immediates_of() {
    if constexpr (!has(code, UF_STEPS)) {
        return 0;
    } else {
        using T = std::conditional_t<(uf_operations[code].types & UF_INTEGERS) != 0, u64, double>;
        using Kernel = typename KernelOf<code, T>::Type;
        static_assert(sizeof(Kernel) > 0, "the operation has no kernel");
        constexpr auto operands = std::make_index_sequence<uf_operations[code].nin>();
        return !decltype(takes_register<Kernel, One<T>, 1>(operands))::value << 1 |
               !decltype(takes_register<Kernel, One<T>, 2>(operands))::value << 2;
    }
}
#define UF_IMMEDIATES_OF(name, nin, nout, types, errors, identity, facts, cost) \
    immediates_of<UF_##name>(),
constexpr int immediates[] = {UF_OPERATIONS(UF_IMMEDIATES_OF)};

constexpr bool has_steps(int op, int type) {
    return has(uf_op(op), UF_STEPS) && uf_operations[op].types >> type & 1 && type != UF_boolean;
}

// Whether the kernel can take these origins. The scheduler puts the operands of a commuting
// integer operation in order, so one order is enough.
constexpr bool is_possible(const Form &form) {
    const int held = form.count(UF_ACCUMULATOR);
    for (int i = 1; i < uf_operations[form.op].nin; i++)
        if (immediates[form.op] >> i & 1 && form.origins[i] != UF_IMMEDIATE) return false;
    if (has(uf_op(form.op), UF_COMMUTES) && !is_float_type(form.type))
        return held <= 1 && form.origins[0] == (held ? UF_ACCUMULATOR : UF_MEMORY);
    return held == 1 || (held == 0 && form.count(UF_MEMORY) > 0);
}

// Whether a form that does not read the accumulator is worth having. It spares the load before it.
constexpr bool folds_load(const Form &form) {
    switch (form.op) {
    case UF_left_shift:
    case UF_right_shift: return form.origins[1] == UF_IMMEDIATE;
    // On integers these are rare, or the passes turn them into others.
    case UF_less_equal:
    case UF_negative:
    case UF_absolute: return is_float_type(form.type);
    case UF_invert:
    case UF_byteswap:
    case UF_floor:
    case UF_ceil:
    case UF_trunc:
    case UF_rint: return false;
    default:
        return uf_operations[form.op].cost <= 2 &&
               (uf_operations[form.op].nin < 3 || form.count(UF_MEMORY) == 1);
    }
}

// Whether `term` is worth a step in which `op` joins its result to the accumulator: sums of
// products, fields that are packed together, and conditions.
constexpr bool joins(const Form &term, int op) {
    const bool sums = op == UF_add || op == UF_subtract, floats = is_float_type(term.type);
    const bool has_immediate = !is_move(term.op) && term.count(UF_IMMEDIATE) > 0;
    switch (term.op) {
    case UF_equal:
    case UF_less:
    case UF_less_equal:
    case UF_and_equal:
        return (floats || has_immediate) &&
               (op == UF_bitwise_and || op == UF_bitwise_or || op == UF_where);
    case UF_load:  // a mask is widened with its sign
        return sums || op == UF_multiply ||
               (op == UF_where && !floats && uf_types[term.stored].kind == 'i');
    case UF_add:
    case UF_subtract: return floats && (sums || op == UF_multiply);
    case UF_multiply:
    case UF_multiply_halves:
    case UF_multiply_high_shift: return sums;
    case UF_bitwise_and:
    case UF_left_shift:
    case UF_right_shift:
    case UF_shift_and:
    case UF_shift_left_and: return op == UF_add || op == UF_bitwise_or || op == UF_bitwise_xor;
    default: return false;
    }
}

// Whether a move is a change of width that the verbs can make.
constexpr bool changes_width(int op, uf_type type, uf_type stored) {
    if (op == UF_store && type == UF_float64 && stored == UF_uint32) return true;  // as an int32
    if (uf_types[stored].size >= uf_types[type].size) return false;
    if (is_float_type(type)) return is_float_type(stored) || op == UF_load;
    return uf_types[type].kind == 'u' &&
           (uf_types[stored].kind == 'u' || (op == UF_load && uf_types[stored].kind == 'i'));
}

// The forms of a machine, in order of rank.
struct Forms {
    Form all[1536] = {};
    int count = 0;

    constexpr explicit Forms(bool with_shortcuts) {
        for (int op = 0; op < UF_return; op++) {
            for (int type = 0; type < UF_boolean; type++) {
                if (is_move(op)) add_moves(op, uf_type(type), with_shortcuts);
                else if (has_steps(op, type) && type == kernel_type(uf_op(op), uf_type(type)))
                    add_operations(op, uf_type(type), with_shortcuts);
            }
        }
    }

private:
    constexpr void add(const Form &form) { all[count++] = form; }

    constexpr void add_joins(Form form) {
        for (; form.join_op < UF_OP_COUNT; form.join_op++) {
            if (!joins(form, form.join_op)) continue;
            const bool selects = form.join_op == UF_where;
            form.join = selects ? Join::keeps_where_true : Join::term_first;
            add(form);
            form.join = selects ? Join::keeps_where_false : Join::term_second;
            if (!has(uf_op(form.join_op), UF_COMMUTES)) add(form);
        }
    }

    constexpr void add_operations(int op, uf_type type, bool with_shortcuts) {
        if (takes_divisor(op))
            return add({op, type, type, {UF_ACCUMULATOR, UF_IMMEDIATE}, 0, Join::none});
        // The origins are the digits of `number` in base 3.
        const int nin = uf_operations[op].nin, last_digit = nin == 1 ? 9 : nin == 2 ? 3 : 1;
        for (int number = 0; number < 27; number += last_digit) {
            const uf_origin first = uf_origin(number / 9), second = uf_origin(number / 3 % 3);
            const Form form = {op, type,      type, {first, second, uf_origin(number % 3)},
                               0,  Join::none};
            if (!is_possible(form)) continue;
            if (form.count(UF_ACCUMULATOR)) add(form);
            else if (with_shortcuts && folds_load(form)) add(form), add_joins(form);
        }
    }

    constexpr void add_moves(int op, uf_type type, bool with_shortcuts) {
        for (int number = 0; number < UF_boolean; number++) {
            const uf_type stored = uf_type(number);
            const Form form = {op, type, stored, {UF_MEMORY}, 0, Join::none};
            const bool moves_bits = uf_types[type].kind == 'u' && uf_types[stored].kind == 'u';
            if (moves_bits && (stored == type || op == UF_prefetch)) {
                add(form);
                if (op == UF_load) add({op, type, stored, {UF_IMMEDIATE}, 0, Join::none});
            } else if ((op == UF_load || op == UF_store) && changes_width(op, type, stored)) {
                add(form);
                if (op == UF_load && with_shortcuts) add_joins(form);
            }
        }
    }
};

// The form that would serve a move. Only a widening load needs to know of signs.
inline Form form_of_move(const uf_step_key &key) {
    Form form = {key.op, uf_type(key.type), uf_type(key.stored), {UF_MEMORY}, 0, Join::none};
    if (key.op == UF_prefetch || uf_types[key.type].size == uf_types[key.stored].size) {
        form.type = unsigned_type(form.type), form.stored = unsigned_type(form.stored);
        if (key.op == UF_load && key.origins[0] != UF_MEMORY) form.origins[0] = UF_IMMEDIATE;
    } else {
        if (!is_float_type(key.type)) form.type = unsigned_type(form.type);
        if (!is_float_type(key.stored) && key.op == UF_store)
            form.stored = unsigned_type(form.stored);
    }
    return form;
}

// `key` is the joining step as the longhand has it. There the term's result is in the accumulator,
// and what the accumulator held before has been stored in memory.
inline Join join_of(const uf_step_key &key) {
    constexpr uf_origin term = UF_ACCUMULATOR, earlier = UF_MEMORY;
    const uf_origin first = key.origins[0], second = key.origins[1];
    if (key.op == UF_where) {
        const uf_origin third = key.origins[2];
        if (first != term) return Join::none;
        if (second == earlier && third == UF_IMMEDIATE) return Join::keeps_where_true;
        return second == UF_IMMEDIATE && third == earlier ? Join::keeps_where_false : Join::none;
    }
    if (first == term && second == earlier) return Join::term_first;
    if (first != earlier || second != term) return Join::none;
    // Even on floats, the order of a sum or a product only chooses among NaNs.
    return has(uf_op(key.op), UF_COMMUTES) ? Join::term_first : Join::term_second;
}

// The position in `forms` of the one that serves these keys, or -1.
inline int find_form(const Forms &forms, const uf_step_key &key, const uf_step_key *join) {
    Form form = {};
    if (is_move(key.op)) {
        form = form_of_move(key);
    } else {
        if (!has_steps(key.op, key.type)) return -1;
        form.op = key.op, form.type = form.stored = kernel_type(uf_op(key.op), uf_type(key.type));
        for (int i = 0; i < uf_operations[key.op].nin; i++) form.origins[i] = key.origins[i];
    }
    if (join) {
        const uf_type result = result_type(form);
        if (is_move(join->op) || kernel_type(uf_op(join->op), uf_type(join->type)) != result)
            return -1;
        form.join_op = join->op, form.join = join_of(*join);
        if (form.join == Join::none) return -1;
    }
    const u64 rank = form.rank();
    int low = 0;
    for (int high = forms.count; high - low > 1;) {
        const int middle = (low + high) / 2;
        (forms.all[middle].rank() <= rank ? low : high) = middle;
    }
    return forms.all[low].rank() == rank ? low : -1;
}

}  // namespace
