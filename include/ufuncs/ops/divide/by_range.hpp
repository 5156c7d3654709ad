// Chooses, for each pair of registers, between one division in floats and a way for the full range.
#pragma once

#include "rules.hpp"

// With 32 registers a batch stays in them. With fewer, a longer one goes through memory.
#ifdef UF_CONVERTS_UNSIGNED
#define UF_BATCH 2
#define UF_BATCH_LOOP UF_UNROLL
#else
#define UF_BATCH 8
#define UF_BATCH_LOOP UF_KEEP_LOOP
#endif

namespace {

// `Ways` is WaysOf32 or WaysOf64. Its FullRange has four steps, which together are too long a chain
// for a core to overlap with the next. So several registers go through each step before the next.
template <class Rules, class Ways> struct ByRange {
    using V = typename Ways::V;
    using FullRange = typename Ways::FullRange;
    static constexpr ptrdiff_t batch = UF_BATCH;
    bool wants_batch = false;  // one full-range register is a sign of more
    unsigned errors = 0;

    static UF_INLINE Divided<V> at_once(V a, V b) {
        if constexpr (std::is_void_v<FullRange>) {
            return Ways::at_once(a, b);
        } else {
            FullRange division;
            division.start(a, b);
            division.take_high_digit();
            division.take_low_digit();
            return division.finish();
        }
    }

    UF_INLINE Results<V> operator()(V a, V b) {
        // One test covers the usual case, since MIN does not fit a float either.
        const V zero = V::splat(0u);
        if (!Ways::fit_floats(a, b, equal(b, zero))) {
            Rules::defuse(a, b, errors);
            wants_batch = !Ways::fit_floats(a, b, zero);
            if (wants_batch) return Rules::results_of(at_once(a, b));
        }
        return Rules::results_of(Ways::in_floats(a, b));
    }

    UF_INLINE void run_batch(const char *a, const char *b, char *first, char *second) {
        constexpr ptrdiff_t width = sizeof(V), last = (batch - 1) * width;
        wants_batch = !Ways::fit_floats(V::load(a + last), V::load(b + last), V::splat(0u));
        if constexpr (std::is_void_v<FullRange>) {  // one step, so a batch only spares the test
            UF_BATCH_LOOP
            for (ptrdiff_t at = 0; at <= last; at += width) {
                V x = V::load(a + at), y = V::load(b + at);
                Rules::defuse(x, y, errors);
                store_results<Rules::nout>(Rules::results_of(at_once(x, y)), first + at,
                                           second + at);
            }
        } else {
            FullRange divisions[batch];
            UF_BATCH_LOOP
            for (ptrdiff_t i = 0; i < batch; i++) {
                V x = V::load(a + i * width), y = V::load(b + i * width);
                Rules::defuse(x, y, errors);
                divisions[i].start(x, y);
            }
            UF_BATCH_LOOP
            for (ptrdiff_t i = 0; i < batch; i++) divisions[i].take_high_digit();
            UF_BATCH_LOOP
            for (ptrdiff_t i = 0; i < batch; i++) divisions[i].take_low_digit();
            UF_BATCH_LOOP
            for (ptrdiff_t i = 0; i < batch; i++)
                store_results<Rules::nout>(Rules::results_of(divisions[i].finish()),
                                           first + i * width, second + i * width);
        }
    }
};

}  // namespace
