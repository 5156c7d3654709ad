// Calls NumPy's own loop for an operation, as one of ours.
#pragma once

#include "../float_errors.h"
#include "operation.hpp"
#include "twin.h"

namespace {

// Turns the flags that are raised before `finish` into error bits, since this may be a worker's
// thread. The flags are left as they were found.
class CaughtFlags {
    const unsigned earlier_ = uf_take_float_errors();

public:
    unsigned finish() const {
        const unsigned errors = uf_take_float_errors();
        if (earlier_) uf_raise_float_errors(earlier_);
        return errors;
    }
};

// The caller catches its flags.
template <uf_op code, uf_type type>
UF_INLINE void call_twin(char *const *args, ptrdiff_t n, const ptrdiff_t *strides) {
    const uf_twin &twin = uf_twins[code][type];
    twin.function((char **)args, &n, strides, twin.data);
}

template <uf_op code, uf_type type>
UF_NOINLINE unsigned run_twin(char *const *args, ptrdiff_t n, const ptrdiff_t *strides) {
    const CaughtFlags flags;
    call_twin<code, type>(args, n, strides);
    return flags.finish();
}

}  // namespace
