// Changes of width on one lane.
#pragma once

#include "floats.hpp"

namespace {

template <class From, class To> constexpr bool widens_to =
    sizeof(From) < sizeof(To) && std::is_floating_point_v<From> == std::is_floating_point_v<To>;

template <class R, class From>
UF_INLINE std::enable_if_t<is_one<R>, R> load_widened(const char *from) {
    static_assert(widens_to<From, typename R::Lane>);
    return {typename R::Lane(One<From>::load(from).raw)};
}

template <class U> UF_INLINE One<HalfBits<U>> narrow(One<U> a) {
    static_assert(std::is_unsigned_v<U>);
    return {HalfBits<U>(a.raw)};
}
UF_INLINE One<float> narrow(One<double> a) { return {float(a.raw)}; }

}  // namespace
