// Steps that join their result to the accumulator, in place of replacing it. program.h describes
// them.
#pragma once

#include "../ops/combined.hpp"
#include "accumulator.hpp"

namespace {

// Pairs that are worth one step, in which the result of `term` joins the accumulator: sums of
// products, fields that are packed together, and conditions.
constexpr bool joins(uf_op join, int term, bool floats) {
    const bool sums = join == UF_add || join == UF_subtract;
    switch (term) {
    case UF_equal:
    case UF_less:
    case UF_less_equal:
    case UF_and_equal: return join == UF_bitwise_and || join == UF_bitwise_or || join == UF_where;
    case UF_load: return sums || join == UF_multiply;
    case UF_add:
    case UF_subtract: return floats && (sums || join == UF_multiply);
    case UF_multiply:
    case UF_multiply_halves:
    case UF_multiply_high_shift: return sums;
    case UF_bitwise_and:
    case UF_left_shift:
    case UF_right_shift:
    case UF_shift_and:
    case UF_shift_left_and:
        return join == UF_add || join == UF_bitwise_or || join == UF_bitwise_xor;
    default: return false;
    }
}

// Runs `Term` on a stand-in for the accumulator, which passes each result through `Kernel`.
template <class Term, class Kernel, class L, uf_origin... origins> struct Joined {
    template <class Accumulator> struct StandIn {
        template <class T> using Register = typename Accumulator::template Register<T>;
        using V = Register<L>;
        Accumulator &all;
        const V constant;

        template <class T, class F> UF_INLINE void each(F function) {
            all.template each<T>(function);
        }
        template <class R> UF_INLINE void set(int i, R value) {
            const V result = as<L>(value), held = all.template get<L>(i);
            all.set(i, Kernel::template apply<V>((origins == UF_ACCUMULATOR ? result
                                                  : origins == UF_MEMORY    ? held
                                                                            : constant)...));
        }
    };

    template <class Accumulator>
    static UF_INLINE void run(Accumulator &all, const uf_source *sources, Pass pass) {
        using V = typename StandIn<Accumulator>::V;
        StandIn<Accumulator> joining = {all, Constant<V>{sources[3].immediate}};
        Term::run(joining, sources, pass);
    }
};

// The joins of one step. It does `term`, on floats or not, and gives lanes of the type `result`.
template <class Accumulator, class Term, int term, bool floats, uf_type result> class Joins {
    template <uf_op code, uf_origin... origins>
    static uf_step_function of_form(const uf_step_key &key) {
        using L = LaneOf<typename TypeOf<result>::Type>;
        int i = 0;
        if (((key.origins[i++] != origins) || ...)) return nullptr;
        return step_function<Accumulator, Joined<Term, Op<code, result>, L, origins...>>();
    }

    template <uf_op code> static uf_step_function of_op(const uf_step_key &key) {
        constexpr uf_origin fresh = UF_ACCUMULATOR, held = UF_MEMORY, constant = UF_IMMEDIATE;
        if constexpr (!joins(code, term, floats)) {
            return nullptr;
        } else if constexpr (uf_operations[code].nin == 3) {
            const uf_step_function keeps = of_form<code, fresh, held, constant>(key);
            return keeps ? keeps : of_form<code, fresh, constant, held>(key);
        } else {
            const uf_step_function first = of_form<code, fresh, held>(key);
            if (key.origins[0] != held || key.origins[1] != fresh) return first;
            // Even on floats, the order of a sum or a product only chooses among NaNs.
            if constexpr (!has(code, UF_COMMUTES)) return of_form<code, held, fresh>(key);
            else return of_form<code, fresh, held>({code, result, 0, {fresh, held}});
        }
    }

public:
    static uf_step_function find(const uf_step_key &key) {
        if (uf_types[key.type].size != uf_types[result].size) return nullptr;
        if ((uf_types[key.type].kind == 'f') != (uf_types[result].kind == 'f')) return nullptr;
#define UF_JOIN_CASE(name, nin, nout, types, errors, identity, facts, cost) \
    case UF_##name: return of_op<UF_##name>(key);
        switch (key.op) { UF_OPERATIONS(UF_JOIN_CASE) }
        return nullptr;
    }
};

}  // namespace
