// Picks the vocabulary that the build names; README.md is its contract. `Lanes<T>` is its register,
// and `PairedLanes<T>` is what suits a long computation.
#pragma once

#include "scalar/integers.hpp"
#include "scalar/floats.hpp"
#include "scalar/widths.hpp"

#if defined(UF_TARGET_avx512) || defined(UF_TARGET_avx512vbmi)
#define UF_VECTORS 1
#include "avx512/integers.hpp"
#include "derived.hpp"
#include "avx512/floats.hpp"
#include "avx512/widths.hpp"
#include "avx512/shuffles.hpp"
#include "x86/bytes.hpp"
#include "x86/channels.hpp"
#elif defined(UF_TARGET_avx2)
#define UF_VECTORS 1
#include "avx2/integers.hpp"
#include "derived.hpp"
#include "avx2/floats.hpp"
#include "avx2/widths.hpp"
#include "avx2/shuffles.hpp"
#include "x86/bytes.hpp"
#include "x86/channels.hpp"
#elif defined(UF_TARGET_neon)
#define UF_VECTORS 1
#include "neon/integers.hpp"
#include "derived.hpp"
#include "neon/floats.hpp"
#include "neon/widths.hpp"
#include "neon/shuffles.hpp"
#endif

#ifdef UF_VECTORS
// Last, since it forwards to all of the above.
#include "pair.hpp"
#endif

namespace {

// Streaming stores gain on an Ice Lake, a Sapphire Rapids and a Zen 5, and not on a Skylake-X or a
// Zen 3. For the Zen 4, see targets.h.
#ifdef UF_TARGET_avx512vbmi
constexpr bool streaming_pays = true;
#else
constexpr bool streaming_pays = false;
#endif

#ifdef UF_VECTORS
template <class T> using Lanes = Vec<T>;
template <class T> using PairedLanes = Pair<Vec<T>>;
#else
template <class T> using Lanes = One<T>;
template <class T> using PairedLanes = One<T>;

constexpr int narrowest_shift_each = 128;
UF_INLINE void prefetch(const char *, ptrdiff_t) {}
#endif

}  // namespace
