// The accumulator that steps work on, and how one step hands it to the next.
//
// Where the compiler turns a last call into a jump, and the calling convention passes vectors in
// registers, the accumulator never leaves them: each step is a function that ends by calling the
// next. Elsewhere it lives in memory, and a loop calls the steps.
#pragma once

#include <utility>

#include "../ops/operation.hpp"
#include "program.h"

#if defined(__GNUC__) && defined(__OPTIMIZE__) && !defined(_WIN32) && !defined(UF_NO_TAIL_CALLS)
#define UF_TAIL_CALLS 1
#endif

namespace {

// What a step needs to know of the strip that it works on.
struct Strip {
    char *const *places;
    ptrdiff_t at;      // how many bytes of the block's lanes came before
    unsigned *errors;  // of the thread

    // For a place whose elements are `narrower` times narrower than the lanes.
    template <int narrower = 1> UF_INLINE char *address(const uf_source &source) const {
        return places[source.memory.place] + size_t(at & source.memory.advances) / narrower;
    }
};

// A step either has `run`, which takes the whole accumulator, or derives from this. Then it has a
// `Lane` type, `Operands` that are found once, and `at`, which gives register i's new value from
// its old.
struct Elementwise {};

// Gives an accumulator `each`, which calls a function with the number of each register.
template <class Self> struct Walks {
    template <class L, class F> UF_INLINE void each(F function) {
        static_cast<Self *>(this)->template each_of<Self::template count<L>>(function);
    }

#ifdef UF_VECTORS
    template <class F> UF_INLINE void each_pair(F function) {
        Self &all = *static_cast<Self *>(this);
        all.template each_of<Self::template count<u64> / 2>([&](int i) UF_INLINE_LAMBDA {
            const Pair<V64> pair =
                function(Pair<V64>{all.template get<u64>(2 * i), all.template get<u64>(2 * i + 1)});
            all.set(2 * i, pair.low), all.set(2 * i + 1, pair.high);
        });
    }
#endif
};

// `bytes` is the size of a strip, or 0 for one lane of any width.
template <template <class> class R, ptrdiff_t bytes> struct InMemory : Walks<InMemory<R, bytes>> {
    template <class L> using Register = R<L>;
    template <class L> static constexpr int count = bytes ? int(bytes / sizeof(R<L>)) : 1;
    static constexpr ptrdiff_t strip_bytes = bytes;
    static constexpr bool has_shortcuts = false;

    alignas(64) char held[bytes ? bytes : 8];

    template <class L> UF_INLINE R<L> get(int i) const {
        return R<L>::load(held + i * sizeof(R<L>));
    }
    template <class V> UF_INLINE void set(int i, V value) { value.store(held + i * sizeof(V)); }
    template <int n, class F> UF_INLINE void each_of(F function) {
        for (int i = 0; i < n; i++) function(i);
    }

    using Function = void (*)(const uf_step *, const Strip &, InMemory *);

    template <class Step>
    static void function(const uf_step *step, const Strip &strip, InMemory *__restrict all) {
        if constexpr (std::is_base_of_v<Elementwise, Step>) {
            const typename Step::Operands operands(step->sources, strip);
            for (int i = 0; i < count<typename Step::Lane>; i++)
                all->set(i, Step::at(all->template get<typename Step::Lane>(i), operands, i));
        } else {
            Step::run(*all, step->sources, strip);
        }
    }
    static void last(const uf_step *, const Strip &, InMemory *) {}

    static UF_INLINE void run_strip(const uf_step *step, Strip strip) {
        InMemory all;
        for (; Function(step->function) != last; step++)
            Function(step->function)(step, strip, &all);
    }
};

template <class L> UF_INLINE One<L> unpack(u64 raw) { return as<L>(One<Bits<L>>{Bits<L>(raw)}); }
template <class L> UF_INLINE u64 pack(One<L> value) { return as<Bits<L>>(value).raw; }
#ifdef UF_VECTORS
template <class L> UF_INLINE Vec<L> unpack(decltype(V8::raw) raw) { return as<L>(V8{raw}); }
template <class L> UF_INLINE auto pack(Vec<L> value) { return as<u8>(value).raw; }
#endif

template <template <class> class R, class Numbers> struct InRegisters;

template <template <class> class R, size_t... numbers>
struct InRegisters<R, std::index_sequence<numbers...>>
    : Walks<InRegisters<R, std::index_sequence<numbers...>>> {
    template <class L> using Register = R<L>;
    template <class L> static constexpr int count = sizeof...(numbers);
    static constexpr ptrdiff_t strip_bytes = count<u8> == 1 ? 0 : count<u8> * sizeof(R<u8>);
    static constexpr bool has_shortcuts = strip_bytes > 0;
    template <size_t> using Raw = decltype(pack(R<u8>{}));

    Raw<0> held[sizeof...(numbers)];

    static UF_INLINE Raw<0> finished(Raw<0> raw) {
#ifdef UF_TARGET_avx2
        // With only sixteen registers, GCC must finish each before it starts the next, or it
        // spills.
        __asm__ volatile("" : "+x"(raw));
#endif
        return raw;
    }

    // The wrappers round a register are optimised away here once, and not for each of the eight.
    template <class Step>
    static UF_INLINE Raw<0> updated(Raw<0> raw, typename Step::Operands operands, int i) {
        return finished(pack(Step::at(unpack<typename Step::Lane>(raw), operands, i)));
    }

    template <class L> UF_INLINE R<L> get(int i) const { return unpack<L>(held[i]); }
    template <class V> UF_INLINE void set(int i, V value) { held[i] = finished(pack(value)); }
    template <int n, class F> UF_INLINE void each_of(F function) {
        // At -O1, GCC unrolls a loop too late to keep the accumulator out of memory.
        ((int(numbers) < n ? function(int(numbers)) : void()), ...);
    }

    // A Strip is handed on member by member, since only so does it stay in registers.
    using Function = void (*)(const uf_step *, char *const *, ptrdiff_t, unsigned *,
                              Raw<numbers>...);

    template <class Step> static void function(const uf_step *step, char *const *places,
                                               ptrdiff_t at, unsigned *errors,
                                               Raw<numbers>... raw) {
        // A local that outlived these blocks would keep the last call from becoming a jump.
        if constexpr (std::is_base_of_v<Elementwise, Step>) {
            const typename Step::Operands operands(step->sources, {places, at, errors});
            ((raw = updated<Step>(raw, operands, numbers)), ...);
        } else {
            InRegisters all;
            ((all.held[numbers] = raw), ...);
            Step::run(all, step->sources, {places, at, errors});
            ((raw = all.held[numbers]), ...);
        }
        Function(step[1].function)(step + 1, places, at, errors, raw...);
    }
    static void last(const uf_step *, char *const *, ptrdiff_t, unsigned *, Raw<numbers>...) {}

    static UF_INLINE void run_strip(const uf_step *step, Strip strip) {
        // The first step sets the accumulator, so whatever the registers hold will do.
        const auto anything = [](auto raw) UF_INLINE_LAMBDA {
#if defined(UF_VECTORS) && defined(__x86_64__)
            __asm__ volatile("" : "=v"(raw));
#endif
            return raw;
        };
        Function(step->function)(step, strip.places, strip.at, strip.errors,
                                 anything(Raw<numbers>{})...);
    }
};

// VectorAccumulator runs all but short and dependent calls, which take one element at a time.
#if defined(UF_VECTORS) && defined(UF_TAIL_CALLS)
using VectorAccumulator = InRegisters<Vec, std::make_index_sequence<8>>;
#elif defined(UF_VECTORS)
using VectorAccumulator = InMemory<Vec, 8 * vector_bytes>;
#else
using VectorAccumulator = InMemory<One, 256>;
#endif

#ifdef UF_TAIL_CALLS
using SingleAccumulator = InRegisters<One, std::make_index_sequence<1>>;
#else
using SingleAccumulator = InMemory<One, 0>;
#endif

}  // namespace
