// Calls NumPy's own loop for an operation, as one of ours.
#pragma once

#include "../float_errors.h"
#include "operation.hpp"
#include "twin.h"

namespace {

// Its flags become error bits, since this may be a worker's thread.
template <uf_op code, uf_type type>
UF_NOINLINE unsigned run_twin(char *const *args, ptrdiff_t n, const ptrdiff_t *strides) {
    const uf_twin &twin = uf_twins[code][type];
    const unsigned earlier = uf_take_float_errors();
    twin.function((char **)args, &n, strides, twin.data);
    const unsigned errors = uf_take_float_errors();
    if (earlier) uf_raise_float_errors(earlier);
    return errors;
}

}  // namespace
