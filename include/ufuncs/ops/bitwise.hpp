// Operations on bits.
#pragma once

#include "operation.hpp"

namespace {
namespace op {

template <class T> struct bitwise_and {
    template <class V> static UF_INLINE V apply(V a, V b) { return a & b; }
};

}  // namespace op
}  // namespace
