// Reduces a row by an operation that takes its elements in any order, a register at a time.
#pragma once

#include "buffered.hpp"
#include "looped.hpp"

namespace {

template <class Op, class V> UF_INLINE V combine(V a, V b) {
    return typename Op::template Kernel<V>{}(a, b).first;
}

// Folds at least one register's worth into `total`.
template <class Op, class V> V fold(V total, const char *from, ptrdiff_t n) {
    using U = typename Op::U;
    static constexpr ptrdiff_t width = sizeof(V);
    const ptrdiff_t last = n * ptrdiff_t(sizeof(U)) - width;
    const auto two = [&](ptrdiff_t at) UF_INLINE_LAMBDA {
        return combine<Op>(V::load(from + at), V::load(from + at + width));
    };
    ptrdiff_t at = 0;
    for (; at + 3 * width < last; at += 4 * width)
        total = combine<Op>(total, combine<Op>(two(at), two(at + 2 * width)));
    for (; at < last; at += width) total = combine<Op>(total, V::load(from + at));
    if constexpr (Op::is_idempotent) {
        return combine<Op>(total, V::load(from + last));  // an element may count twice
    } else {
        char rest[width];
        V::splat(U(Op::identity)).store(rest);
        std::memcpy(rest, from + at, size_t(last + width - at));
        return combine<Op>(total, V::load(rest));
    }
}

template <class Op>
UF_NOINLINE void reduce(char *result, const char *from, ptrdiff_t n, ptrdiff_t stride) {
    using U = typename Op::U;
    using V = typename Op::Register;
    One<U> total = One<U>::load(result);
    V totals = V::splat(Op::is_idempotent ? total.raw : U(Op::identity));
    Buffered source;
    source.open(from, n, stride, sizeof(U)), source.prepare_reads();
    each_block(n, sizeof(U), [&](ptrdiff_t count) {
        if (Op::saturates && !any(totals ^ V::splat(U(Op::saturated)))) return false;
        totals = fold<Op>(totals, source.read(count), count);
        return true;
    });
    U lanes[sizeof(V) / sizeof(U)];
    totals.store((char *)lanes);
    UF_KEEP_LOOP
    for (const U lane : lanes) total = combine<Op>(total, One<U>{lane});
    total.store(result);
}

}  // namespace
