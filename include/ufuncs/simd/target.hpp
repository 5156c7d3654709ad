// Picks the vocabulary that the build names. `Lanes<U>` is the widest register it has.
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

#ifdef UF_TARGET_scalar
namespace {
template <class U> using Lanes = One<U>;
}
#else
#define UF_VECTORS 1
#include "derived.hpp"
namespace {
template <class U> using Lanes = Vec<U>;
}
#endif
