// What the checks of the verbs share: values, fenced memory, and the comparison of a verb with its
// oracle. A verb is handed over as a plain function of memory, which keeps the templates few and
// stops the compiler from moving its arithmetic past the reading of the flags.
#pragma once

#include <fenv.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cinttypes>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <random>
#include <vector>

#include "ufuncs/simd/target.hpp"

namespace {

std::mt19937_64 rng(0);
long checked = 0;

template <class R> constexpr int lanes_of = sizeof(R) / sizeof(typename R::Lane);
template <class T> u64 bits_of(T x) { return as<Bits<T>>(One<T>{x}).raw; }
template <class T> T with_bits(u64 x) { return as<T>(One<Bits<T>>{Bits<T>(x)}).raw; }
template <class T> Bits<T> mask_for(bool holds) { return holds ? all_ones<T> : 0; }

void require(bool holds, const char *what) {
    if (holds) return;
    std::printf("FAILED: %s\n", what);
    std::exit(1);
}

// One page between two unreadable ones.
class Fenced {
    const ptrdiff_t page_ = sysconf(_SC_PAGESIZE);
    char *start_;

public:
    Fenced() {
        start_ = (char *)mmap(nullptr, 3 * page_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        start_ += page_;
        require(mprotect(start_, page_, PROT_READ | PROT_WRITE) == 0, "mapping memory");
    }
    // Against the first fence, against the second, or at an odd address.
    char *place(ptrdiff_t bytes, size_t turn) const {
        return start_ + (turn % 3 == 0 ? 0 : turn % 3 == 1 ? page_ - bytes : 1);
    }
} memory[3];

template <class T> std::vector<T> edges() {
    std::vector<T> values;
    if constexpr (std::is_floating_point_v<T>) {
        using Limits = std::numeric_limits<T>;
        for (T x : {T(0), Limits::denorm_min(), Limits::min(), T(1.5), T(2.5), Limits::max(),
                    Limits::infinity(), Limits::quiet_NaN(), Limits::signaling_NaN(),
                    T(0x1p31 - 0.5), T(0x1p31 + 0.5), T(0x1p31 + 1)})
            values.insert(values.end(), {x, -x});
        for (int power : {-1, 0, 23, 31, 51, 52, 63})
            for (int step : {-1, 0, 1}) {
                const T x = with_bits<T>(bits_of(T(std::ldexp(1.0, power))) + step);
                values.insert(values.end(), {x, -x});
            }
    } else {
        for (int power : {0, 3, 4, 5, 6, 7, 8, 15, 16, 24, 31, 32, 51, 53, 63})
            for (int step : {-1, 0, 1}) {
                const u64 x = (u64(1) << power) + step;
                if (power < bits<T>) values.push_back(T(x));
                if (power < bits<T> && (power == 0 || power > 8)) values.push_back(T(0 - x));
            }
    }
    return values;
}

// Any bits, or a value of any magnitude that an integer can have.
template <class T> T random_value() {
    const u64 choice = rng(), x = rng();
    if (choice % 4 == 0) return with_bits<T>(x);
    const u64 shortened = Bits<T>(x) >> (choice >> 8) % bits<T>;
    if constexpr (std::is_floating_point_v<T>) return T(shortened) / (choice & 4 ? 4 : -4);
    else return T(choice & 4 ? shortened : ~shortened);
}

// Every edge, or every pair of edges, then random values. Each is the bits of a T.
struct Operands {
    u64 a, b;
};
template <class T, int arity> const std::vector<Operands> &operands() {
    static const std::vector<Operands> all = [] {
        std::vector<Operands> made;
        for (T a : edges<T>())
            for (T b : arity == 1 ? std::vector<T>{0} : edges<T>())
                made.push_back({bits_of(a), bits_of(b)});
        for (int i = 0; i < 2000; i++)
            made.push_back({bits_of(random_value<T>()), bits_of(random_value<T>())});
        return made;
    }();
    return all;
}

bool under_bochs = false;  // then the inputs that it gets wrong are left out

struct Check {
    const char *name;
    int lanes, in_bytes, out_bytes;
    bool uses_floats, gives_floats;
    void (*verb)(const char *a, const char *b, char *out);
    u64 (*oracle)(Operands);
    Operands (*confine)(Operands);  // to the verb's limits
};

int take_flags() {
    const int flags = fetestexcept(FE_ALL_EXCEPT & ~FE_INEXACT);
    if (flags) feclearexcept(FE_ALL_EXCEPT);
    return flags;
}

bool is_quiet_nan(u64 x, int bytes) {
    const u64 quiet = bytes == 4 ? 0x7FC00000 : 0x7FF8000000000000;
    return (x & quiet) == quiet;
}

// One call, on `count` cases from `first`. The other lanes hold 1, which raises no flag.
UF_NOINLINE void run_once(const Check &check, const Operands *first, int count, size_t turn) {
    char *a = memory[0].place(check.lanes * check.in_bytes, turn);
    char *b = memory[1].place(check.lanes * check.in_bytes, turn);
    char *out = memory[2].place(check.lanes * check.out_bytes, turn);
    const u64 one = check.in_bytes == 4 ? bits_of(1.0f) : bits_of(1.0);
    Operands given[64];
    u64 expected[64];
    take_flags();
    for (int i = 0; i < check.lanes; i++) {
        const int which = int((i + turn) % check.lanes);
        given[i] = check.confine(which < count ? first[which] : Operands{one, one});
        std::memcpy(a + i * check.in_bytes, &given[i].a, check.in_bytes);
        std::memcpy(b + i * check.in_bytes, &given[i].b, check.in_bytes);
    }
    take_flags();
    for (int i = 0; i < check.lanes; i++) expected[i] = check.oracle(given[i]);
    const int expected_flags = take_flags();
    check.verb(a, b, out);
    const int flags = take_flags();
    for (int i = 0; i < check.lanes; i++) {
        u64 got = 0;
        std::memcpy(&got, out + i * check.out_bytes, check.out_bytes);
        const bool both_nan = check.gives_floats && is_quiet_nan(got, check.out_bytes) &&
                              is_quiet_nan(expected[i], check.out_bytes);
        const bool flags_differ = flags != expected_flags && (i + turn) % check.lanes == 0;
        if ((got == expected[i] || both_nan) && !flags_differ) continue;
        std::printf("lane %d of %d, %d bits, rounding mode %#x: %#" PRIx64 " and %#" PRIx64
                    " give %#" PRIx64 " with flags %#x, not %#" PRIx64 " with flags %#x\n",
                    i, check.lanes, 8 * check.in_bytes, fegetround(), given[i].a, given[i].b, got,
                    flags, expected[i], expected_flags);
        require(false, check.name);
    }
    checked += count;
}

UF_NOINLINE void run(const Check &check, const std::vector<Operands> &cases) {
    const auto in_groups_of = [&](size_t n) {
        for (size_t i = 0; i < cases.size(); i += n)
            run_once(check, &cases[i], int(smaller(n, cases.size() - i)), i / n);
    };
    in_groups_of(check.lanes);
    if (!check.uses_floats) return;
    if (check.lanes > 1) in_groups_of(1);  // so that no lane's flags hide those of another
    for (int mode : {FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO}) {
        fesetround(mode);
        in_groups_of(check.lanes);
    }
    fesetround(FE_TONEAREST);
}

Operands unconfined(Operands given) { return given; }

// Compares `verb`, which takes `arity` registers R, with `oracle`, which takes as many lanes.
template <class R, int arity, class Verb, class Oracle>
void check(const char *name, Verb verb, Oracle oracle, Operands (*confine)(Operands) = unconfined) {
    using In = typename R::Lane;
    using Out = typename decltype(verb(R(), R()))::Lane;
    static const Verb the_verb = verb;
    static const Oracle the_oracle = oracle;
    run({name, lanes_of<R>, sizeof(In), sizeof(Out),
         std::is_floating_point_v<In> || std::is_floating_point_v<Out>,
         std::is_floating_point_v<Out>,
         [](const char *a, const char *b, char *out) {
             the_verb(R::load(a), R::load(b)).store(out);
         },
         [](Operands x) {
             return bits_of(Out(the_oracle(with_bits<In>(x.a), with_bits<In>(x.b))));
         },
         confine},
        operands<In, arity>());
}

// Both expressions are in terms of `a` and `b`: registers R in the first, and lanes in the second.
#define UF_OF_A_AND_B(Type, ...) \
    []([[maybe_unused]] Type a, [[maybe_unused]] Type b) { return __VA_ARGS__; }
#define CHECK_WITHIN(arity, confine, verb, oracle) \
    check<R, arity>(#verb, UF_OF_A_AND_B(R, verb), UF_OF_A_AND_B(typename R::Lane, oracle), confine)
#define CHECK_UNARY(verb, oracle) CHECK_WITHIN(1, unconfined, verb, oracle)
#define CHECK_BINARY(verb, oracle) CHECK_WITHIN(2, unconfined, verb, oracle)

}  // namespace
