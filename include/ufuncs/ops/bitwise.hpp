// AND. For bool it is logical, as in NumPy: any byte but 0 is true, and true is stored as 1.
#pragma once

#include "../loop/elementwise.hpp"

namespace {

template <class Lane, bool logical = false> struct And {
    using U = Lane;
    using Register = Lanes<U>;
    static constexpr int nout = 1;
    static constexpr bool is_mask = true;

    template <class V> struct Kernel {
        static constexpr unsigned errors = 0;

        UF_INLINE Results<V> operator()(V a, V b) const {
            if constexpr (logical) {
                const V zero = V::splat(0);
                return {and_not(V::splat(1), equal(a, zero) | equal(b, zero)), a};
            } else {
                return {a & b, a};
            }
        }
    };

    template <class Run> static unsigned with_kernel_for(U, Run run) {
        return run(Kernel<Register>{});
    }
};

}  // namespace
