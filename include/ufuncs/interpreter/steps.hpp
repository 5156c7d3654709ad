// The interpreter's steps: each operation of the list for each type and each way to find its
// operands, and the steps that move values between the accumulator and memory.
#pragma once

#include "../ops/all.hpp"
#include "accumulator.hpp"
#include "joined.hpp"

namespace {

template <uf_type type> using Lane = LaneOf<typename TypeOf<type>::Type>;

template <uf_origin origin, class L, class Accumulator>
UF_INLINE auto operand(const Accumulator &all, const char *address, int i) {
    using V = typename Accumulator::template Register<L>;
    if constexpr (origin == UF_ACCUMULATOR) return all.template get<L>(i);
    else if constexpr (origin == UF_MEMORY) return V::load(address + i * sizeof(V));
    else return Constant<V>{address};
}

template <class Kernel, class L, uf_origin... origins> struct Apply {
    template <class Accumulator, size_t... k>
    static UF_INLINE void run(Accumulator &all, const uf_source *source, Pass pass,
                              std::index_sequence<k...>) {
        using V = typename Accumulator::template Register<L>;
        const char *const addresses[] = {(origins == UF_ACCUMULATOR ? nullptr
                                          : origins == UF_MEMORY    ? pass.address(*source++)
                                                                    : (source++)->immediate)...};
        all.template each<L>([&](int i) UF_INLINE_LAMBDA {
            all.set(i, Kernel::template apply<V>(operand<origins, L>(all, addresses[k], i)...));
        });
    }

    template <class Accumulator>
    static UF_INLINE void run(Accumulator &all, const uf_source *sources, Pass pass) {
        run(all, sources, pass, std::make_index_sequence<sizeof...(origins)>());
    }
};

template <class Kernel> struct ApplyDivisor {
    template <class Accumulator>
    static UF_INLINE void run(Accumulator &all, const uf_source *sources, Pass) {
        Kernel::run(all, *sources[0].divisor);
    }
};

template <class L> struct Splat {
    template <class Accumulator>
    static UF_INLINE void run(Accumulator &all, const uf_source *sources, Pass) {
        using V = typename Accumulator::template Register<L>;
        const V value = Constant<V>{sources[0].immediate};
        all.template each<L>([&](int i) UF_INLINE_LAMBDA { all.set(i, value); });
    }
};

template <class L, class Stored> struct Load {
    template <class Accumulator>
    static UF_INLINE void run(Accumulator &all, const uf_source *sources, Pass pass) {
        using V = typename Accumulator::template Register<L>;
        constexpr int narrower = sizeof(L) / sizeof(Stored);
        const char *const from = pass.address<narrower>(sources[0]);
        all.template each<L>([&](int i) UF_INLINE_LAMBDA {
            if constexpr (narrower == 1) all.set(i, V::load(from + i * sizeof(V)));
            else all.set(i, load_widened<V, Stored>(from + i * (sizeof(V) / narrower)));
        });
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
    static UF_INLINE void run(Accumulator &all, const uf_source *sources, Pass pass) {
        using V = typename Accumulator::template Register<Stored>;
        constexpr int narrower = sizeof(L) / sizeof(Stored);
        constexpr int count = Accumulator::template count<L> / (is_one<V> ? 1 : narrower);
        char *const to = pass.address<narrower>(sources[0]);
        all.template each_of<count>(
            [&](int i) UF_INLINE_LAMBDA { narrowed<Stored>(all, i).store(to + i * sizeof(V)); });
    }
};

// Asks for the part of an operand that a later pass will take. A core looks only a pass or two
// ahead, which is too little to hide a miss.
template <class L, class Stored> struct Prefetch {
    template <class Accumulator>
    static UF_INLINE void run(Accumulator &, const uf_source *sources, Pass pass) {
        const char *const upcoming = pass.places[sources[0].memory.place];
        if (!upcoming) return;
        for (size_t at = 0; at < Accumulator::pass_bytes * sizeof(Stored) / sizeof(L); at += 64)
            prefetch(upcoming, size_t(pass.at) * sizeof(Stored) / sizeof(L) + at);
    }
};

// Reports some error bits if any lane of a mask is set.
template <class L> struct Signal {
    template <class Accumulator>
    static UF_INLINE void run(Accumulator &all, const uf_source *sources, Pass pass) {
        auto merged = all.template get<L>(0);
        all.template each<L>([&](int i)
                                 UF_INLINE_LAMBDA { merged = merged | all.template get<L>(i); });
        if (UF_UNLIKELY(any(merged))) pass.errors() |= One<L>::load(sources[0].immediate).raw;
    }
};

// A kernel has a step for those origins with which its `apply` can be called.
template <uf_origin origin, class V> using Given =
    std::conditional_t<origin == UF_IMMEDIATE, Constant<V>, V>;
template <class Kernel, class V, uf_origin... origins> auto takes(int)
    -> decltype(Kernel::template apply<V>(Given<origins, V>{}...), std::true_type{});
template <class Kernel, class V, uf_origin...> std::false_type takes(...);

template <class Accumulator> class Steps {
    struct Request : uf_step_key {
        const uf_step_key *join;
    };

    template <class Step> static uf_step_function function(const Request &key) {
        return key.join ? nullptr : step_function<Accumulator, Step>();
    }

    // For a step that does not read the accumulator, and so may join it.
    template <class Step, int code, uf_type type> static uf_step_function term(const Request &key) {
        if constexpr (Accumulator::folds_loads) {
            constexpr bool floats = uf_types[type].kind == 'f';
            constexpr bool gives_floats =
                floats && (code == UF_load || !has(uf_op(code), UF_COMPARES));
            constexpr uf_type result = gives_floats ? type : unsigned_type(type);
            if (key.join) return Joins<Accumulator, Step, code, floats, result>::find(*key.join);
        }
        return function<Step>(key);
    }

    // Whether a step with these origins is worth its code. The first may stand for a load.
    template <uf_op code, uf_type type, uf_origin first, uf_origin... rest>
    static constexpr bool is_wanted() {
        const int held = (first == UF_ACCUMULATOR) + ((rest == UF_ACCUMULATOR) + ... + 0);
        const int stored = (first == UF_MEMORY) + ((rest == UF_MEMORY) + ... + 0);
        const bool commutes = has(code, UF_COMMUTES) && uf_types[type].kind != 'f';
        if (held) return held == 1 && (first == UF_ACCUMULATOR || !commutes);
        return Accumulator::folds_loads && uf_operations[code].cost <= 2 && stored > 0 &&
               (first == UF_MEMORY || !commutes) && (sizeof...(rest) < 2 || stored == 1);
    }

    template <uf_op code, uf_type type, uf_origin... origins>
    static uf_step_function of_form(const Request &key) {
        using Kernel = Op<code, type>;
        if constexpr (sizeof...(origins) < uf_operations[code].nin) {
            switch (key.origins[sizeof...(origins)]) {
            case UF_ACCUMULATOR: return of_form<code, type, origins..., UF_ACCUMULATOR>(key);
            case UF_MEMORY: return of_form<code, type, origins..., UF_MEMORY>(key);
            default: return of_form<code, type, origins..., UF_IMMEDIATE>(key);
            }
        } else if constexpr (is_wanted<code, type, origins...>() &&
                             decltype(takes<Kernel, One<Lane<type>>, origins...>(0))::value) {
            using Step = Apply<Kernel, Lane<type>, origins...>;
            if constexpr (((origins == UF_ACCUMULATOR) || ...)) return function<Step>(key);
            else return term<Step, code, type>(key);
        } else {
            return nullptr;
        }
    }

    template <uf_op code, uf_type given> static uf_step_function of_op(const Request &key) {
        constexpr uf_type type = kernel_type(code, given);
        if constexpr (!has(code, UF_STEPS) || !(uf_operations[code].types >> given & 1) ||
                      given == UF_boolean) {
            return nullptr;
        } else if constexpr (takes_divisor<Op<code, type>>) {
            return key.origins[0] == UF_ACCUMULATOR ? function<ApplyDivisor<Op<code, type>>>(key)
                                                    : nullptr;
        } else {
            static_assert(sizeof(Op<code, type>) > 0, "the operation has no kernel");
            return of_form<code, type>(key);
        }
    }

    template <uf_type type, uf_type stored> static uf_step_function of_move(const Request &key) {
        using L = Lane<type>;
        using Stored = typename TypeOf<stored>::Type;
        constexpr bool floats = is_float<L> && is_float<Stored>;
        constexpr bool integers = !is_float<L> && !is_float<Stored> && stored < UF_boolean;
        if (key.op == UF_prefetch) return function<Prefetch<Bits<L>, Bits<Stored>>>(key);
        if constexpr (sizeof(Stored) == sizeof(L)) {
            using U = Bits<L>;
            if (key.op == UF_signal) return function<Signal<U>>(key);
            if (key.op == UF_store) return function<Store<U, U>>(key);
            return key.origins[0] == UF_MEMORY ? function<Load<U, U>>(key)
                                               : function<Splat<U>>(key);
        } else if constexpr (sizeof(Stored) < sizeof(L) && (floats || integers)) {
            return key.op == UF_load ? term<Load<L, Stored>, UF_load, type>(key)
                                     : function<Store<L, LaneOf<Stored>>>(key);
        } else if constexpr (type == UF_float64 && stored == UF_int32) {
            return key.op == UF_store ? function<Store<double, u32>>(key) : nullptr;
        } else {
            return nullptr;
        }
    }

#define UF_CASE(name, c_type, kind, call) \
    case UF_##name: return call<first, UF_##name>(key);

    template <uf_op first> static uf_step_function by_type(const Request &key) {
        switch (key.type) { UF_TYPES(UF_CASE, of_op) }
        return nullptr;
    }
    template <uf_type first> static uf_step_function by_stored(const Request &key) {
        switch (key.stored) { UF_TYPES(UF_CASE, of_move) }
        return nullptr;
    }

public:
    static uf_step_function find(const uf_step_key *wanted, const uf_step_key *join) {
        const Request key = {*wanted, join};
#define UF_OP_CASE(name, nin, nout, types, errors, identity, facts, cost) \
    case UF_##name: return by_type<UF_##name>(key);
#define UF_MOVE_CASE(name, c_type, kind, argument) \
    case UF_##name: return by_stored<UF_##name>(key);
        switch (key.op) {
            UF_OPERATIONS(UF_OP_CASE)
        case UF_return: return uf_step_function(Accumulator::last);
        }
        switch (key.type) { UF_TYPES(UF_MOVE_CASE, ) }
        return nullptr;
    }
};

}  // namespace
