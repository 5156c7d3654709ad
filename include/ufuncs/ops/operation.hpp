// How a row of operations.h finds its kernel: the class `op::name<T>`, where T is a C++ type.
//
// Most kernels have one function, `apply`, from registers to a register. It is written over the
// verbs, so it serves one lane and whole vectors alike. Integer lanes are unsigned whatever T is.
#pragma once

#include "../operations.h"
#include "../simd/target.hpp"

namespace {

template <uf_type type> struct TypeOf;
#define UF_NAME_TYPE(name, type, kind, argument) \
    template <> struct TypeOf<UF_##name> {       \
        using Type = type;                       \
    };
UF_TYPES(UF_NAME_TYPE, )

// Each is declared here, so one that nobody defines fails the build.
namespace op {
#define UF_DECLARE_OP(name, nin, nout, types, errors, identity, facts, cost) \
    template <class T> struct name;
UF_OPERATIONS(UF_DECLARE_OP)
}  // namespace op

template <uf_op code, class T> struct KernelOf;
#define UF_NAME_KERNEL(name, nin, nout, types, errors, identity, facts, cost) \
    template <class T> struct KernelOf<UF_##name, T> {                        \
        using Type = op::name<T>;                                             \
    };
UF_OPERATIONS(UF_NAME_KERNEL)

template <uf_op code, uf_type type> using Op =
    typename KernelOf<code, typename TypeOf<type>::Type>::Type;

template <class T> constexpr bool is_float = std::is_floating_point_v<T>;
template <class T> constexpr bool is_signed_integer = std::is_signed_v<T> && !is_float<T>;
template <class T> using LaneOf = std::conditional_t<is_float<T>, T, Bits<T>>;

constexpr bool has(uf_op code, int fact) { return uf_operations[code].facts & fact; }

// The type whose kernel serves `type`. Each unsigned type follows its signed one in the list.
constexpr uf_type kernel_type(uf_op code, uf_type type) {
    return has(code, UF_SIGNLESS) && uf_types[type].kind == 'i' ? uf_type(type + 1) : type;
}

constexpr uf_type unsigned_type(uf_type type) {
    const ptrdiff_t size = uf_types[type].size;
    return size == 1 ? UF_uint8 : size == 2 ? UF_uint16 : size == 4 ? UF_uint32 : UF_uint64;
}

// An operand that is the same in every lane. A kernel takes it as a register, unless it has a
// better way with the number, or no other.
template <class V> struct Constant {
    const char *bytes;

    UF_INLINE typename V::Lane value() const { return One<typename V::Lane>::load(bytes).raw; }
    UF_INLINE operator V() const { return V::splat(value()); }
};

// Verbs that depend on how T reads its lanes.
template <class T, class V> UF_INLINE auto is_less(V a, V b) {
    if constexpr (is_float<T>) return less(a, b);
    else if constexpr (std::is_signed_v<T>) return less_signed(a, b);
    else return less_unsigned(a, b);
}

template <class V> UF_INLINE V flipped(V a) { return a ^ V::splat(all_ones<typename V::Lane>); }

// Inside namespace op, an operation hides the verb of the same name.
namespace verb {
#define UF_FORWARD(name) \
    template <class... V> UF_INLINE auto name##_(V... operands) { return name(operands...); }
// clang-format off
UF_FORWARD(sqrt) UF_FORWARD(floor) UF_FORWARD(ceil) UF_FORWARD(trunc) UF_FORWARD(rint)
UF_FORWARD(equal) UF_FORWARD(less_equal) UF_FORWARD(count_ones)
// clang-format on
#undef UF_FORWARD
}  // namespace verb

template <class V> struct Results {
    V first, second;
};

template <int nout, class V>
UF_INLINE void store_results(Results<V> results, char *first, char *second) {
    results.first.store(first);
    if constexpr (nout == 2) results.second.store(second);
}

}  // namespace
