// Picks the vocabulary that the build names. `Lanes<U>` is its register, and `WideLanes<U>` is
// what suits a long computation.
#pragma once

#if defined(UF_TARGET_avx512)
#include "avx512.hpp"
#elif defined(UF_TARGET_avx2)
#include "avx2.hpp"
#elif defined(UF_TARGET_neon)
#include "neon.hpp"
#else
#include "scalar.hpp"
#endif

#ifndef UF_TARGET_scalar
#define UF_VECTORS 1
#include "derived.hpp"
// Last, since it forwards to all of the above.
#include "pair.hpp"
#endif

namespace {

#ifdef UF_VECTORS
template <class U> using Lanes = Vec<U>;
template <class U> using WideLanes = Pair<Vec<U>>;
#else
template <class U> using Lanes = One<U>;
template <class U> using WideLanes = One<U>;
#endif

}  // namespace
