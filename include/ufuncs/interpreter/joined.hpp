// Steps that join their result to the accumulator, in place of replacing it. program.h describes
// them, and forms.hpp says which there are.
#pragma once

#include "accumulator.hpp"
#include "forms.hpp"

namespace {

template <class TermOperands> struct WithConstant : TermOperands {
    const char *constant;

    UF_INLINE WithConstant(const uf_source *sources, Strip strip)
        : TermOperands(sources, strip), constant(sources[3].immediate) {}
};

// `Term` is a step that does not read the accumulator, and `Kernel` combines the two.
template <class Term, class Kernel, class L, Join join> struct Joined : Elementwise {
    using Lane = L;
    using Operands = WithConstant<typename Term::Operands>;

    template <class V> static UF_INLINE auto at(V held, Operands operands, int i) {
        const V term = as<L>(Term::at(as<typename Term::Lane>(held), operands, i));
        if constexpr (join == Join::term_first) return Kernel::template apply<V>(term, held);
        else if constexpr (join == Join::term_second) return Kernel::template apply<V>(held, term);
        else if constexpr (join == Join::keeps_where_true)
            return Kernel::template apply<V>(term, held, Constant<V>{operands.constant});
        else return Kernel::template apply<V>(term, Constant<V>{operands.constant}, held);
    }
};

}  // namespace
