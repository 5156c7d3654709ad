// Compiled once for each CPU target, with UF_TARGET_<name> defined and UF_TABLE naming its table.
#include "targets.h"

// A macOS build asks for every target, whichever architectures it is for.
#if defined(UF_TARGET_scalar) || (defined(UF_TARGET_neon) ? defined(UF_ARM64) : defined(UF_X86_64))

#include "ops/bitwise.hpp"
#include "ops/divide/operations.hpp"
#include "copy/in_place.hpp"

#define UF_DIVISION_LOOPS(op)                                                                  \
    {                                                                                          \
        loop<Division<op, std::int8_t>>, loop<Division<op, u8>>,                               \
        loop<Division<op, std::int16_t>>, loop<Division<op, u16>>,                             \
        loop<Division<op, std::int32_t>>, loop<Division<op, u32>>,                             \
        loop<Division<op, std::int64_t>>, loop<Division<op, u64>>, nullptr                     \
    }

const uf_kernels UF_TABLE = {
    {
        UF_DIVISION_LOOPS(UF_FLOOR_DIVIDE),
        UF_DIVISION_LOOPS(UF_REMAINDER),
        UF_DIVISION_LOOPS(UF_DIVMOD),
        UF_DIVISION_LOOPS(UF_CEIL_DIVIDE),
        {loop<And<u8>>, loop<And<u8>>, loop<And<u16>>, loop<And<u16>>, loop<And<u32>>,
         loop<And<u32>>, loop<And<u64>>, loop<And<u64>>, loop<And<u8, true>>},
    },
    copy,
    swap,
    mirror,
};

#endif
