// Checks one target's kernel table with no Python, so that it can run under an emulator.
//
//     check_kernels TARGET [ROUNDS [--bochs | --libm]]
//
// A round gives each of libm's functions 100,000 values. With --libm it does nothing else.
// The oracle is 128-bit arithmetic. Every operand touches an unreadable page at one end, and the
// rounding mode and flush-to-zero change from call to call.
#include <fenv.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <string>
#include <vector>

#include "check.hpp"
#include "check_libm.hpp"
#include "check_reals.hpp"
#include "check_steps.hpp"

#ifdef UF_X86_64
#include <xmmintrin.h>
#endif

namespace {

using Int128 = __int128;

// Bochs 2.7 takes every double from 2^63 up to be out of range for `vcvttpd2uqq`. Our kernels give
// it one only for a uint64 quotient that large, so those quotients are left out there.

uint64_t float_controls() {
#ifdef UF_X86_64
    return _mm_getcsr() & ~0x3F;
#else
    uint64_t controls;
    asm volatile("mrs %0, fpcr" : "=r"(controls));
    return controls;
#endif
}

void shuffle_float_controls() {
    const int modes[] = {FE_TONEAREST, FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO};
    fesetround(modes[below(4)]);
#ifdef UF_X86_64
    _mm_setcsr((_mm_getcsr() & ~0x8040) | (below(2) ? 0x8040 : 0));
#else
    asm volatile("msr fpcr, %0" : : "r"((float_controls() & ~(1 << 24)) | below(2) << 24));
#endif
    feclearexcept(FE_ALL_EXCEPT);
}

struct Expected {
    Int128 first, second;
    unsigned errors;
};

template <class T> Expected oracle(int op, int type, Int128 a, Int128 b) {
    if (type == UF_boolean) a = a != 0, b = b != 0;
    if (op == UF_bitwise_and) return {a & b, 0, 0};
    require(uf_operations[op].errors, "the oracle does not know this operation", op, type, 0);
    if (b == 0) return {0, 0, UF_DIVIDED_BY_ZERO};
    Int128 q = a / b;
    if (q * b != a && (a < 0) != (b < 0)) q--;
    const Int128 r = a - q * b;
    if (op == UF_remainder) return {r, 0, 0};
    if (op == UF_ceil_divide) q += r != 0;
    return {q, r, q > std::numeric_limits<T>::max() ? unsigned(UF_OVERFLOWED) : 0};
}

template <class T> void check_call(int op, int type, ptrdiff_t n) {
    const ptrdiff_t size = sizeof(T), strides[] = {1, 1, 1, 1, 1, 1, 1, -1, 2, -2, 3, 7};
    ptrdiff_t steps[4];
    char *args[4];
    for (ptrdiff_t &step : steps) step = strides[below(12)] * size;
    if (below(2)) steps[below(8) ? 1 : 0] = 0;
    for (int i = 0; i < 4; i++) args[i] = memory[i].place(n, steps[i], size);
    const auto at = [&](int operand, ptrdiff_t i) -> T & {
        return *(T *)(args[operand] + i * steps[operand]);
    };

    const int limits[] = {22, 23, 24, 31, 32, 48, 49, 51, 52, 64, 64},
              width = std::min(limits[below(11)], int(8 * size));
    const bool negatives = below(2) && (std::is_signed_v<T> || width == 8 * size),
               faults = below(2);
    const bool reduces = UF_REDUCES_IN_ANY_ORDER(op, type) && !below(4);
    for (ptrdiff_t i = 0; i < n; i++) {
        const T b = random_value<T>(width, negatives);
        at(1, i) = reduces             ? T(below(n) ? uf_operations[op].identity : b)
                   : b == 0 && !faults ? 3
                                       : b;
    }
    for (ptrdiff_t i = 0; i < n; i++) {
        const Int128 a = random_value<T>(width, negatives), b = at(1, i);
        at(0, i) = T(b == 0 || below(2) ? a : a / b * b + below(3) - 1);
    }
    // Only now, since one dividend may stand for all.
    for (ptrdiff_t i = 0; under_bochs && type == UF_uint64 && i < n; i++)
        if (at(1, i) == 1) at(0, i) = T(at(0, i) & INT64_MAX);
    if (reduces) steps[0] = 0;
    if (reduces || (steps[0] != 0 && !below(4))) args[2] = args[0], steps[2] = steps[0];

    std::vector<Expected> expected;
    unsigned errors = 0;
    for (ptrdiff_t i = 0; i < n; i++) {
        expected.push_back(
            oracle<T>(op, type, reduces && i ? expected.back().first : at(0, i), at(1, i)));
        errors |= expected.back().errors;
    }
    shuffle_float_controls();
    const uint64_t controls = float_controls();
    require(kernels->loops[op][type](args, n, steps) == errors, "error bits", op, type, n);
    require(!fetestexcept(FE_ALL_EXCEPT & ~FE_INEXACT), "a flag leaked", op, type, n);
    require(float_controls() == controls, "the float controls changed", op, type, n);
    for (ptrdiff_t i = reduces ? n - 1 : 0; i < n; i++) {
        require(at(2, i) == T(expected[i].first), "first result", op, type, n);
        require(uf_operations[op].nout == 1 || at(3, i) == T(expected[i].second), "second result",
                op, type, n);
    }
    checked += n;
}

template <class T> void check_type(int type) {
    for (int op = 0; op < UF_OP_COUNT; op++) {
        if (!kernels->loops[op][type]) continue;
        for (int call = 0; call < 30; call++) check_call<T>(op, type, 1 + below(330 / sizeof(T)));
        check_call<T>(op, type, (1900 + below(2500)) / sizeof(T));
    }
}

template <class T> void check_every_byte_pair(int type) {
    std::vector<T> a(1 << 16), b = a, q = a, r = a;
    for (int i = 0; i < 1 << 16; i++) a[i] = T(i >> 8), b[i] = T(i + i / 256);
    char *const args[] = {(char *)a.data(), (char *)b.data(), (char *)q.data(), (char *)r.data()};
    const ptrdiff_t steps[] = {1, 1, 1, 1};
    kernels->loops[UF_divmod][type](args, 1 << 16, steps);
    for (int i = 0; i < 1 << 16; i++) {
        const Expected expected = oracle<T>(UF_divmod, type, a[i], b[i]);
        require(q[i] == T(expected.first) && r[i] == T(expected.second), "a pair", UF_divmod, type,
                i);
    }
}

void check_flip(bool in_place) {
    const ptrdiff_t items[] = {1, 1, 1, 2, 3, 4, 4, 8, 12, 16, 40}, item = items[below(11)];
    ptrdiff_t shape[] = {1 + below(below(8) ? 4 : 24), 1 + below(400 / item + 20), 1 + below(4)};
    int order[] = {0, 1, 2};  // of the axes in src
    if (!in_place && below(2)) {
        shape[0] = 1 + below(100 / item + 5);
        if (below(3) == 0 && 1024 % item == 0) shape[1] = 1024 / item, shape[0] = 1 + below(60);
        std::shuffle(shape, shape + 3, rng), std::shuffle(order, order + 3, rng);
    }
    const ptrdiff_t steps[] = {shape[1] * shape[2] * item, shape[2] * item, item},
                    bytes = shape[0] * steps[0];
    ptrdiff_t src_steps[3];
    for (ptrdiff_t i = 2, step = item; i >= 0; step *= shape[order[i--]])
        src_steps[order[i]] = step;
    const int flipped = int(below(8));
    char *src = memory[0].against_a_fence(bytes),
         *dst = in_place ? src : memory[1].against_a_fence(bytes);
    std::generate(src, src + bytes, [state = rng()]() mutable {
        return (state = state * 6364136223846793005 + 1) >> 56;
    });

    std::vector<char> expected;
    for (ptrdiff_t element = 0; element < bytes; element += item) {
        const char *from = src;
        for (int axis = 0; axis < 3; axis++) {
            const ptrdiff_t i = element / steps[axis] % shape[axis];
            from += (flipped >> axis & 1 ? shape[axis] - 1 - i : i) * src_steps[axis];
        }
        expected.insert(expected.end(), from, from + item);
    }
    uf_box box;
    uf_box_start(&box, dst, src);
    for (int axis = 0; axis < 3; axis++) {
        if (flipped >> axis & 1) box.src += (shape[axis] - 1) * src_steps[axis];
        uf_box_add_axis(&box, shape[axis], steps[axis],
                        flipped >> axis & 1 ? -src_steps[axis] : src_steps[axis]);
    }
    uf_box_simplify(&box, item);
    static char scratch[UF_SCRATCH_BYTES];
    box.is_cold = int(below(2)), box.scratch = below(2) ? scratch : nullptr;
    (in_place ? kernels->mirror : kernels->copy)(&box);
    require(std::memcmp(dst, expected.data(), bytes) == 0, "flip", flipped, int(item), bytes);
    checked += bytes / item;
}

}  // namespace

int main(int argc, char **argv) {
    for (const uf_target &target : uf_targets) {
        if (argc > 1 && target.is_supported() && argv[1] == std::string(target.name))
            kernels = target.kernels;
    }
    require(kernels, "the first argument must name a target that this CPU supports", 0, 0, 0);
    under_bochs = argc > 3 && argv[3] == std::string("--bochs");
    if (under_bochs)
        std::puts(
            "left out, since Bochs cannot emulate them: uint64 quotients from 2^63, float64 "
            "quotients beyond the precision, and pow");
    check_every_byte_pair<int8_t>(UF_int8), check_every_byte_pair<uint8_t>(UF_uint8);
    for (int rounds = argc > 2 ? std::atoi(argv[2]) : 10; rounds > 0; rounds--) {
        check_libm(kernels->vector_bytes ? 100000 : 5000, shuffle_float_controls);
        if (argc > 3 && argv[3] == std::string("--libm")) continue;
        check_type<int8_t>(UF_int8), check_type<uint8_t>(UF_uint8), check_type<uint8_t>(UF_boolean);
        check_type<int16_t>(UF_int16), check_type<uint16_t>(UF_uint16);
        for (int more = 0; more < 3; more++) {
            check_type<int32_t>(UF_int32), check_type<uint32_t>(UF_uint32);
            check_type<int64_t>(UF_int64), check_type<uint64_t>(UF_uint64);
        }
        for (int call = 0; call < 100; call++) check_flip(call % 3 == 0);
        check_floats<float>(UF_float32, shuffle_float_controls);
        check_floats<double>(UF_float64, shuffle_float_controls);
        check_timedeltas();
        fesetenv(FE_DFL_ENV);
        check_steps();
    }
    std::printf("%s: %ld elements right\n", argv[1], checked);
}
