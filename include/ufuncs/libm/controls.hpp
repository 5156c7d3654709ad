// The floating-point environment, around arithmetic whose flags mean nothing.
#pragma once

#include <fenv.h>

#include "../simd/target.hpp"

namespace {
namespace libm {

// Lanes outside a function's domain are computed like any others, and may raise any flag. Taking
// the flags back afterwards costs less than keeping those lanes harmless.
#ifdef __x86_64__

// <fenv.h> would also ask the x87 unit, which is slow, and whose rounding mode may be another.
class SavedFlags {
    static constexpr unsigned rounding = 0x6000, inexact = 0x20, trap_masks = 0x1F80;
    const unsigned status_ = _mm_getcsr();

public:
    bool is_default_mode() const { return (status_ & (rounding | trap_masks)) == trap_masks; }
    void restore() const {
        if ((_mm_getcsr() ^ status_) & ~inexact) _mm_setcsr(status_);
    }
};

#else

class SavedFlags {
    fexcept_t flags_;

public:
    SavedFlags() { fegetexceptflag(&flags_, FE_ALL_EXCEPT); }
    bool is_default_mode() const { return fegetround() == FE_TONEAREST && fegetexcept() == 0; }
    void restore() const { fesetexceptflag(&flags_, FE_ALL_EXCEPT); }
};

#endif

}  // namespace libm
}  // namespace
