// Checks the division of floats and timedeltas.
#pragma once

#include <cmath>
#include <cstring>
#include <vector>

#include "check.hpp"

namespace {

// Python's definition of divmod, which stands in for NumPy's loop. Returns the quotient.
template <class F> F python_divmod(F a, F b, F &remainder) {
    remainder = std::fmod(a, b);
    const bool turns = remainder != 0 && std::signbit(remainder) != std::signbit(b);
    const F ratio = (a - remainder) / b - F(turns), below = std::floor(ratio);
    remainder = std::copysign(turns ? remainder + b : remainder, b);
    return std::copysign(std::isgreater(ratio - below, F(0.5)) ? below + 1 : below, a / b);
}

template <class F>
void by_definition(char **args, const ptrdiff_t *n, const ptrdiff_t *steps, void *) {
    for (ptrdiff_t i = 0; i < *n; i++) {
        const auto at = [&](int operand) -> F & {
            return *(F *)(args[operand] + i * steps[operand]);
        };
        at(2) = python_divmod(at(0), at(1), at(3));
    }
}

template <class F> void check_floats(int type, void (*shuffle_float_controls)()) {
    kernels->twins[UF_divmod][type].function = by_definition<F>;
    for (int call = 0; call < 20; call++) {
        const ptrdiff_t n = 1 + below(200), size = sizeof(F), steps[] = {size, size, size, size};
        const int width = 1 + int(below(std::numeric_limits<F>::digits + 2));
        // Some calls have quotients beyond the precision, and some have extreme magnitudes.
        // Bochs 2.7 gets a few such float64 remainders wrong, which real processors do not.
        const bool grows = !below(3) && !(under_bochs && type == UF_float64);
        const int most_growth = grows ? std::numeric_limits<F>::max_exponent / 2 : 0;
        char *args[4];
        for (int i = 0; i < 4; i++) args[i] = memory[i].place(n, size, size);
        F *const a = (F *)args[0], *const b = (F *)args[1];
        for (ptrdiff_t i = 0; i < n; i++) {
            b[i] = F(random_value<int64_t>(20, true) | 1) / F(1 + below(1000));
            a[i] = b[i] * F(random_value<int64_t>(width, true));
            a[i] = std::ldexp(a[i], int(below(1 + most_growth)));
            if (a[i] != 0 && below(2)) a[i] = std::nextafter(a[i], below(2) ? 2 * a[i] : 0);
        }
        shuffle_float_controls();
        require(kernels->loops[UF_divmod][type](args, n, steps) == 0, "error bits", UF_divmod, type,
                n);
        for (ptrdiff_t i = 0; i < n; i++) {
            F expected[2];
            expected[0] = python_divmod(a[i], b[i], expected[1]);
            for (int k = 0; k < 2; k++)
                require(!std::memcmp(args[2 + k] + i * size, expected + k, size), "bits", UF_divmod,
                        type, n);
        }
        checked += n;
    }
}

// Against the int64 loop, which is checked against 128-bit arithmetic.
void check_timedeltas() {
    for (int call = 0; call < 20; call++) {
        // Without vectors, an array of divisors goes to NumPy's loop, and there is none here.
        const ptrdiff_t divisor_step = kernels->vector_bytes ? below(2) * 8 : 0;
        const ptrdiff_t n = 16 + below(100), steps[] = {8, divisor_step, 8, 8};
        std::vector<int64_t> a(n), b = a, q = a, r = a, plain_q = a, plain_r = a;
        for (ptrdiff_t i = 0; i < n; i++) {
            a[i] = below(50) ? random_value<int64_t>(63, true) : INT64_MIN;
            b[i] = below(50) ? random_value<int64_t>(63, true) : INT64_MIN;
        }
        char *args[] = {(char *)a.data(), (char *)b.data(), (char *)q.data(), (char *)r.data()};
        const unsigned errors = kernels->loops[UF_divmod][UF_timedelta](args, n, steps);
        args[2] = (char *)plain_q.data(), args[3] = (char *)plain_r.data();
        kernels->loops[UF_divmod][UF_int64](args, n, steps);
        unsigned expected = 0;
        for (ptrdiff_t i = 0; i < n; i++) {
            const int64_t divisor = b[steps[1] ? i : 0];
            const bool is_nat = a[i] == INT64_MIN || divisor == INT64_MIN;
            const unsigned error = is_nat ? UF_INVALID : divisor == 0 ? UF_DIVIDED_BY_ZERO : 0;
            require(q[i] == (error ? 0 : plain_q[i]) && r[i] == (error ? INT64_MIN : plain_r[i]),
                    "a value", UF_divmod, UF_timedelta, n);
            expected |= error;
        }
        require(errors == expected, "error bits", UF_divmod, UF_timedelta, n);
        checked += n;
    }
}

}  // namespace
