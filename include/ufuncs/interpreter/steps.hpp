// The interpreter's steps: one for each operation's kernel, and those that move values between the
// accumulator and memory.
//
// There are thousands, and a build's time goes to the functions that each instantiates. So a step
// has as few of its own as it can, and shares the rest with others.
#pragma once

#include "accumulator.hpp"
#include "forms.hpp"
#include "joined.hpp"

namespace {

template <uf_type type> using LaneOfType = LaneOf<typename TypeOf<type>::Type>;

// Where the operands of a step lie during one strip.
template <uf_origin... origins> struct Addresses {
    const char *of[sizeof...(origins)];

    UF_INLINE Addresses(const uf_source *source, Strip strip)
        : of{(origins == UF_ACCUMULATOR ? nullptr
              : origins == UF_MEMORY    ? strip.address(*source++)
                                        : (source++)->immediate)...} {}
};

template <int narrower> struct NarrowAddress {
    const char *from;

    UF_INLINE NarrowAddress(const uf_source *sources, Strip strip)
        : from(strip.address<narrower>(sources[0])) {}
};

template <uf_origin origin, class V> UF_INLINE auto operand(V held, const char *address, int i) {
    if constexpr (origin == UF_ACCUMULATOR) return held;
    else if constexpr (origin == UF_MEMORY) return V::load(address + i * sizeof(V));
    else return Constant<V>{address};
}

template <class Kernel, class L, class Positions, uf_origin... origins> struct ApplyAt;
template <class Kernel, class L, size_t... k, uf_origin... origins>
struct ApplyAt<Kernel, L, std::index_sequence<k...>, origins...> : Elementwise {
    using Lane = L;
    using Operands = Addresses<origins...>;

    template <class V> static UF_INLINE auto at(V held, Operands operands, int i) {
        return Kernel::template apply<V>(operand<origins>(held, operands.of[k], i)...);
    }
};
template <class Kernel, class L, uf_origin... origins> using Apply =
    ApplyAt<Kernel, L, std::make_index_sequence<sizeof...(origins)>, origins...>;

// Only a uniform divisor can be 0, 1 or -1. Those have no multiplier, and leave no remainder.
template <uf_op code, uf_type type> struct ApplyDivisor {
    template <class Accumulator>
    static UF_INLINE void run(Accumulator &all, const uf_source *sources, Strip strip) {
        using U = LaneOfType<type>;
        using V = typename Accumulator::template Register<U>;
        const uf_divisor &divisor = *sources[0].divisor;
        if (!UF_UNLIKELY(divisor.is_unit)) return Op<code, type>::run(all, divisor);
        const V zero = V::splat(U(0));
        const bool keeps = code == UF_quotient_by && divisor.value,
                   negates = keeps && divisor.value != 1;
        const V kept = V::splat(keeps ? all_ones<U> : U(0)),
                sign = V::splat(negates ? all_ones<U> : U(0));
        V overflows = zero;
        all.template each<U>([&](int i) UF_INLINE_LAMBDA {
            const V a = all.template get<U>(i);
            overflows = overflows | equal(a, V::splat(sign_bit<U>));
            all.set(i, ((a ^ sign) - sign) & kept);
        });
        if (!divisor.value) *strip.errors |= UF_DIVIDED_BY_ZERO;
        if (any(overflows & sign)) *strip.errors |= UF_OVERFLOWED;
    }
};

// For a kernel that takes the whole accumulator, and returns its errors.
template <class Kernel> struct ApplyReporting {
    template <class Accumulator>
    static UF_INLINE void run(Accumulator &all, const uf_source *, Strip strip) {
        *strip.errors |= Kernel::run(all);
    }
};

// The kernel of a plain load.
struct Unchanged {
    template <class V> static UF_INLINE V apply(V a) { return a; }
};

// From an int52. Where that is done by a subtraction, a zero may come out negative.
template <bool is_signed, class V> UF_INLINE auto small_to_doubles(V a) {
#ifdef UF_TARGET_avx2
    const V sign = V::splat(sign_bit<u64>);
    return from_bits(and_not(to_bits(int52_to_doubles(a)), is_signed ? and_not(sign, a) : sign));
#else
    return signed_to_doubles(a);
#endif
}

template <class L, class Stored> struct LoadWidened : Elementwise {
    static constexpr int narrower = sizeof(L) / sizeof(Stored);
    using Lane = L;
    using Operands = NarrowAddress<narrower>;

    template <class V> static UF_INLINE auto at(V, Operands operands, int i) {
        const char *const from = operands.from + i * (sizeof(V) / narrower);
        if constexpr (is_float<L> == is_float<Stored>) {
            return load_widened<V, Stored>(from);
        } else {
            // An integer of half the width or less converts exactly.
            const auto whole = load_widened<decltype(as<Bits<L>>(V{})), Stored>(from);
            if constexpr (bits<L> == 32) return signed_to_floats(whole);
            else return small_to_doubles<std::is_signed_v<Stored>>(whole);
        }
    }
};

template <class L, class Stored> struct Store {
    // Register i of the accumulator's lanes as type To, made from as many registers as it takes.
    template <class To, class Accumulator> static UF_INLINE auto narrowed(Accumulator &all, int i) {
        if constexpr (sizeof(To) == sizeof(L)) {
            return all.template get<L>(i);
        } else {
            const auto halve = [](auto... wide) UF_INLINE_LAMBDA {
                if constexpr (is_float<L> && !is_float<To>) return narrow_to_int32(wide...);
                else return narrow(wide...);
            };
            using Wider = TwiceBits<To>;
            if constexpr (is_one<typename Accumulator::template Register<L>>)
                return halve(narrowed<Wider>(all, i));
            else return halve(narrowed<Wider>(all, 2 * i), narrowed<Wider>(all, 2 * i + 1));
        }
    }

    template <class Accumulator>
    static UF_INLINE void run(Accumulator &all, const uf_source *sources, Strip strip) {
        using V = typename Accumulator::template Register<Stored>;
        constexpr int narrower = sizeof(L) / sizeof(Stored);
        constexpr int count = Accumulator::template count<L> / (is_one<V> ? 1 : narrower);
        char *const to = strip.address<narrower>(sources[0]);
        all.template each_of<count>(
            [&](int i) UF_INLINE_LAMBDA { narrowed<Stored>(all, i).store(to + i * sizeof(V)); });
    }
};

// Asks for the part of an operand that a later strip will take. A core looks only a strip or two
// ahead, which is too little to hide a miss.
template <class L, class Stored> struct Prefetch {
    template <class Accumulator>
    static UF_INLINE void run(Accumulator &, const uf_source *sources, Strip strip) {
        const char *const upcoming = strip.places[sources[0].memory.place];
        if (!upcoming) return;
        for (size_t at = 0; at < Accumulator::strip_bytes * sizeof(Stored) / sizeof(L); at += 64)
            prefetch(upcoming, size_t(strip.at) * sizeof(Stored) / sizeof(L) + at);
    }
};

// Reports some error bits if any lane of a mask is set.
template <class L> struct Signal {
    template <class Accumulator>
    static UF_INLINE void run(Accumulator &all, const uf_source *sources, Strip strip) {
        auto merged = all.template get<L>(0);
        all.template each<L>([&](int i)
                                 UF_INLINE_LAMBDA { merged = merged | all.template get<L>(i); });
        if (UF_UNLIKELY(any(merged))) *strip.errors |= One<L>::load(sources[0].immediate).raw;
    }
};

// The step for a form with no join. Only its type is used.
template <int op, uf_type type, uf_type stored, uf_origin a, uf_origin b, uf_origin c>
auto plain_step() {
    using L = LaneOfType<type>;
    using Stored = LaneOfType<stored>;
    if constexpr (op == UF_load && type == stored) return Apply<Unchanged, L, a>();
    else if constexpr (op == UF_load) return LoadWidened<L, typename TypeOf<stored>::Type>();
    else if constexpr (op == UF_store) return Store<L, Stored>();
    else if constexpr (op == UF_signal) return Signal<L>();
    else if constexpr (op == UF_prefetch) return Prefetch<L, Stored>();
    else if constexpr (takes_divisor(op)) return ApplyDivisor<uf_op(op), type>();
    else if constexpr (op == UF_to_half) return ApplyReporting<Op<uf_op(op), type>>();
    else if constexpr (uf_operations[op].nin == 1) return Apply<Op<uf_op(op), type>, L, a>();
    else if constexpr (uf_operations[op].nin == 2) return Apply<Op<uf_op(op), type>, L, a, b>();
    else return Apply<Op<uf_op(op), type>, L, a, b, c>();
}

template <class Accumulator> class Steps {
    static constexpr Forms forms{Accumulator::has_shortcuts};

    template <size_t position> struct StepAt {
        static constexpr Form form = forms.all[position];
        static constexpr uf_type result = result_type(form);
        using Plain = decltype(plain_step<form.op, form.type, form.stored, form.origins[0],
                                          form.origins[1], form.origins[2]>());
        using Type = std::conditional_t<
            form.join == Join::none, Plain,
            Joined<Plain, Op<uf_op(form.join_op), result>, LaneOfType<result>, form.join>>;
    };

    template <size_t... positions>
    static uf_step_function function_at(int position, std::index_sequence<positions...>) {
        static constexpr typename Accumulator::Function functions[] = {
            Accumulator::template function<typename StepAt<positions>::Type>...};
        return uf_step_function(functions[position]);
    }

public:
    static uf_step_function find(const uf_step_key &key, const uf_step_key *join) {
        const int position = find_form(forms, key, join);
        if (position < 0) return nullptr;
        return function_at(position, std::make_index_sequence<forms.count>());
    }
};

}  // namespace
