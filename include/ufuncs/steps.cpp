// The interpreter's steps for one CPU target. It is compiled once for each; see targets.h.
#include "targets.h"

#ifdef UF_OWN

#include "interpreter/steps.hpp"

#ifdef UF_TARGET_avx512vbmi

extern "C" uf_step_function uf_find_step_avx512(const uf_step_key *key, const uf_step_key *join);

// VBMI changes only how lanes are narrowed to bytes, so all other steps are AVX-512's.
extern "C" uf_step_function UF_OWN(uf_find_step)(const uf_step_key *key, const uf_step_key *join) {
    const uf_step_function shared = uf_find_step_avx512(key, join);
    if (!shared || key->op != UF_store || uf_types[key->stored].size != 1) return shared;
    switch (uf_types[key->type].size) {
    case 2: return uf_step_function(VectorAccumulator::function<Store<u16, u8>>);
    case 4: return uf_step_function(VectorAccumulator::function<Store<u32, u8>>);
    case 8: return uf_step_function(VectorAccumulator::function<Store<u64, u8>>);
    default: return shared;
    }
}

#else

extern "C" uf_step_function UF_OWN(uf_find_step)(const uf_step_key *key, const uf_step_key *join) {
    return Steps<VectorAccumulator>::find(*key, join);
}

#endif

#ifdef UF_TARGET_scalar
extern "C" uf_step_function uf_find_single_step(const uf_step_key *key, const uf_step_key *join) {
    return Steps<SingleAccumulator>::find(*key, join);
}
#endif

#endif
