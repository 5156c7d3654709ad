// The vector forms of the C library's functions, against that library: every bit, and the flags.
#pragma once

#include <fenv.h>

#include <cmath>
#include <cstring>
#include <vector>

#include "check.hpp"

namespace {

using Unary = double (*)(double);
using Binary = double (*)(double, double);

long left_to_library = 0;

void unary_loop(char **args, const ptrdiff_t *n, const ptrdiff_t *steps, void *function) {
    left_to_library += *n;
    for (ptrdiff_t i = 0; i < *n; i++)
        *(double *)(args[1] + i * steps[1]) = Unary(function)(*(double *)(args[0] + i * steps[0]));
}

void binary_loop(char **args, const ptrdiff_t *n, const ptrdiff_t *steps, void *function) {
    left_to_library += *n;
    for (ptrdiff_t i = 0; i < *n; i++)
        *(double *)(args[2] + i * steps[2]) = Binary(function)(*(double *)(args[0] + i * steps[0]),
                                                               *(double *)(args[1] + i * steps[1]));
}

uf_twin original_of(int function, int result) {
    switch (function) {
    case UF_LIBM_sin: return {unary_loop, (void *)Unary(::sin)};
    case UF_LIBM_cos: return {unary_loop, (void *)Unary(::cos)};
    case UF_LIBM_sin_cos: return original_of(result ? UF_LIBM_cos : UF_LIBM_sin, 0);
    case UF_LIBM_exp: return {unary_loop, (void *)Unary(::exp)};
    case UF_LIBM_exp2: return {unary_loop, (void *)Unary(::exp2)};
    case UF_LIBM_log: return {unary_loop, (void *)Unary(::log)};
    case UF_LIBM_log2: return {unary_loop, (void *)Unary(::log2)};
    default: return {binary_loop, (void *)Binary(::pow)};
    }
}

double from_raw(uint64_t raw) {
    double x;
    std::memcpy(&x, &raw, sizeof x);
    return x;
}

double between(double low, double high) {
    return low + (high - low) * (double(int64_t(rng() >> 11)) * 0x1p-53);
}

double two_to(ptrdiff_t power) { return from_raw(uint64_t(power + 1023) << 52); }

// From one ULP to a few percent away, on either side.
double near(double x) { return x + (x ? x : 1) * between(-1, 1) * two_to(-4 - below(50)); }

double special_value() {
    const double values[] = {0,         1,         0.5,      2,
                             3,         1e-310,    NAN,      INFINITY,
                             0x1p-1022, 0x1p-1074, 0x1p1023, from_raw(0x7FF4ull << 48)};
    return std::copysign(values[below(12)], below(2) ? 1 : -1);
}

enum Family { EVERYDAY, WIDE, NEAR_ONE, NEAR_STEPS, NEAR_ROWS, NEAR_ENDS, RANDOM_BITS, FAMILIES };

double angle_from(Family family) {
    switch (family) {
    case EVERYDAY: return between(-7, 7);
    case WIDE: return between(-1, 1) * two_to(below(70) - 40);
    case NEAR_ONE: return between(0.12, 0.26);  // where glibc errs most
    case NEAR_STEPS: return near(0) + double(below(ptrdiff_t(2) << below(26))) * M_PI_2;
    case NEAR_ROWS: return near(double(below(2048) - 1024) * (M_PI / 512));
    default: return near(std::asin(two_to(-below(12))));  // the result is near a power of two
    }
}

// `unit` is the argument that gives 2.
double exponent_from(Family family, double unit) {
    const double ends[] = {1024, 1021, -1021, -1022, -1074};
    switch (family) {
    case EVERYDAY: return between(-10, 10);
    case WIDE: return between(-1030, 1030) * unit;
    case NEAR_ONE: return near(0);
    case NEAR_STEPS: return near(0) + double(below(2040) - 1020) * unit;
    case NEAR_ROWS: return near(double(below(2048) - 1024) * unit / 512);
    default: return near(ends[below(5)] * unit);
    }
}

double base_from(Family family) {
    switch (family) {
    case EVERYDAY: return between(0, 4);
    case WIDE: return between(1, 2) * two_to(below(2046) - 1022);
    case NEAR_ONE: return below(2) ? near(1) : between(0.87, 1.14);
    case NEAR_STEPS: return near(two_to(below(40) - 20));
    case NEAR_ROWS: return near(double(360 + below(370)) / 512);
    default: return near(below(2) ? 0x1p-1022 : 0x1.fp1023);
    }
}

// An exponent for `pow`, mostly such that the result is in the family.
double power_from(Family family, double base) {
    if (family == EVERYDAY) return between(-4, 4);
    return exponent_from(Family(below(RANDOM_BITS)), 1) / std::log2(base);
}

double operand_from(Family family, int function) {
    if (family == RANDOM_BITS) return from_raw(rng());
    if (function == UF_LIBM_exp) return exponent_from(family, M_LN2);
    if (function == UF_LIBM_exp2) return exponent_from(family, 1);
    return function <= UF_LIBM_sin_cos ? angle_from(family) : base_from(family);
}

template <class Shuffle> ptrdiff_t check_libm_call(int function, Shuffle shuffle_float_controls) {
    const int nin = uf_libm_functions[function].nin, nout = uf_libm_functions[function].nout;
    const ptrdiff_t n = 1 + below(below(4) ? 2000 : 70), size = sizeof(double);
    const Family family = Family(below(FAMILIES));
    const ptrdiff_t one_special_in = below(4) ? 0 : ptrdiff_t(1) << below(8);
    char *args[3] = {};
    ptrdiff_t steps[] = {below(64) ? size : 0, nin == 2 && below(2) ? 0 : size, size};
    for (int i = 0; i < nin + nout; i++) args[i] = memory[i].place(n, steps[i], size);
    double *const x = (double *)args[0], *const y = (double *)args[1];

    fesetenv(FE_DFL_ENV);
    const bool is_whole = nin == 2 && steps[1] == 0 && below(2);
    for (ptrdiff_t i = 0; i < n; i++) {
        const auto spoiled = [&](double value) {
            return one_special_in && !below(one_special_in) ? special_value() : value;
        };
        const double value = operand_from(family, function);
        if (i == 0 || steps[0]) x[i] = spoiled(is_whole && below(2) ? -value : value);
        if (nin == 2 && (i == 0 || steps[1]))
            y[i] = spoiled(is_whole ? double(below(2) ? below(17) - 8 : below(141) - 70)
                                    : power_from(steps[1] ? family : EVERYDAY, value));
    }
    const bool is_default_mode = below(16);
    if (!is_default_mode) shuffle_float_controls();

    uf_twin originals[2];
    std::vector<double> expected[2];
    feclearexcept(FE_ALL_EXCEPT);
    for (int i = 0; i < nout; i++) {
        originals[i] = original_of(function, i), expected[i].resize(n);
        char *own_args[] = {args[0], args[1], nullptr};
        own_args[nin] = (char *)expected[i].data();
        originals[i].function(own_args, &n, steps, originals[i].data);
    }
    constexpr int errors = FE_ALL_EXCEPT & ~FE_INEXACT;
    const int earlier = below(8) ? 0 : FE_OVERFLOW, flags = fetestexcept(errors) | earlier;

    if (const ptrdiff_t input = below(nin); steps[input] && !below(4))
        args[nin + below(nout)] = args[input];
    feclearexcept(FE_ALL_EXCEPT), feraiseexcept(earlier);
    uf_misses misses = 0;
    left_to_library = 0;
    kernels->libm_loops[function](args, n, steps, originals, &misses);
    require(fetestexcept(errors) == flags, "libm's flags", function, family, n);
    for (int i = 0; i < nout; i++) {
        const bool is_same = std::memcmp(args[nin + i], expected[i].data(), n * size) == 0;
        require(is_same, "libm's bits", function, family, n);
    }
    const bool is_easy = family == EVERYDAY && !one_special_in && !is_whole && steps[0] && n > 1000;
    if (kernels->vector_bytes && is_default_mode && is_easy)
        require(left_to_library < n * nout * 3 / 4, "the vectors take part", function, family, n);
    return n;
}

template <class Shuffle> void check_libm(ptrdiff_t count, Shuffle shuffle_float_controls) {
    for (int function = 0; function < UF_LIBM_COUNT; function++) {
        // Bochs 2.7 gets some `fma(a, b, -(a * b))` wrong, and so glibc's own pow errs there.
        if (under_bochs && uf_libm_functions[function].nin == 2) continue;
        ptrdiff_t done = 0;
        while (done < count) done += check_libm_call(function, shuffle_float_controls);
        checked += done;
    }
    fesetenv(FE_DFL_ENV);
}

}  // namespace
