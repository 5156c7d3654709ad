// An operation on one type, as the loops see it: the facts from its row, and its kernels.
//
//   U                      its lane type
//   Register               the vector type that suits it
//   Kernel<V>              maps two registers to Results, and gathers bits in `errors`
//   with_kernel_for        passes on the best kernel for one second operand
//   one_at_a_time          optional: a loop for any overlap, in place of Kernel<One<U>>
//   needs_numpy            optional: whether the kernel leaves a pair of elements to NumPy's loop,
//                          which reports its errors in the hardware's flags
//
// An operation either has these itself, as division does, or has only `apply`.
#pragma once

#include "../ops/operation.hpp"

namespace {

template <uf_op code, uf_type type, class = void> struct Kernels {
    using U = LaneOf<typename TypeOf<type>::Type>;
    using Register = Lanes<U>;

    template <class V> struct Kernel {
        static constexpr unsigned errors = 0;

        UF_INLINE Results<V> operator()(V a, V b) const {
            if constexpr (type == UF_boolean) {
                // As in NumPy, any byte but 0 is true, and true is stored as 1.
                a = min_unsigned(a, V::splat(1)), b = min_unsigned(b, V::splat(1));
            }
            return {Op<code, type>::apply(a, b), a};
        }
    };

    template <class Run> static unsigned with_kernel_for(U, Run run) {
        return run(Kernel<Register>{});
    }
};

template <uf_op code, uf_type type>
struct Kernels<code, type, std::void_t<typename Op<code, type>::Register>> : Op<code, type> {};

template <class Op, class = void> constexpr bool has_one_at_a_time = false;
template <class Op> constexpr bool has_one_at_a_time<Op, std::void_t<decltype(Op::one_at_a_time)>> =
    true;

template <class Op, class = void> constexpr bool leans_on_numpy = false;
template <class Op> constexpr bool leans_on_numpy<Op, std::void_t<decltype(&Op::needs_numpy)>> =
    true;

template <uf_op op_code, uf_type op_type> struct Looped : Kernels<op_code, op_type> {
    static constexpr uf_op code = op_code;
    static constexpr uf_type type = op_type;
    static constexpr int nout = uf_operations[code].nout;
    static constexpr int identity = uf_operations[code].identity;
    static constexpr int saturated = UF_SATURATED(code, type);
    static constexpr bool is_cheap = uf_operations[code].cost == 1;
    static constexpr bool commutes = has(code, UF_COMMUTES) && uf_types[type].kind != 'f';
    static constexpr bool is_idempotent = has(code, UF_IDEMPOTENT);
    static constexpr bool saturates = has(code, UF_SATURATES);
    static constexpr bool reduces_in_any_order = UF_REDUCES_IN_ANY_ORDER(code, type);
};

}  // namespace
