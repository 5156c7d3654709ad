// Lists of positions in a block: made from bits, and used to pack and spread its elements.
#pragma once

#include "target.hpp"

namespace {

template <ptrdiff_t bytes>
UF_INLINE void pack_listed(char *packed, const char *block, const u16 *list, ptrdiff_t count) {
    UF_UNROLL
    for (ptrdiff_t i = 0; i < count; i++) {
        ptrdiff_t position = list[i];
        UF_HIDE_VALUE(position);  // or the compiler builds vectors a lane at a time
        std::memcpy(packed + i * bytes, block + position * bytes, bytes);
    }
}

template <ptrdiff_t bytes>
UF_INLINE void spread_listed(char *block, const char *packed, const u16 *list, ptrdiff_t count) {
    UF_UNROLL
    for (ptrdiff_t i = 0; i < count; i++) {
        ptrdiff_t position = list[i];
        UF_HIDE_VALUE(position);
        std::memcpy(block + position * bytes, packed + i * bytes, bytes);
    }
}

#ifdef UF_VECTORS  // these targets are little-endian

// For each set of eight bits, the positions of those that are set.
struct BitPositions {
    u16 of[256][8] = {};
    u8 count[256] = {};

    constexpr BitPositions() {
        for (int set = 0; set < 256; set++)
            for (u16 bit = 0; bit < 8; bit++)
                if (set >> bit & 1) of[set][count[set]++] = bit;
    }
};
constexpr BitPositions bit_positions;

// Lists `first + i` for each bit i that is set, and returns their count. It writes eight entries.
UF_INLINE ptrdiff_t list_set_bits(u8 set, ptrdiff_t first, u16 *list) {
    constexpr u64 each_of_four = 0x0001000100010001;
    for (int half = 0; half < 8; half += 4) {
        const One<u64> four = One<u64>::load((const char *)(bit_positions.of[set] + half));
        One<u64>{four.raw + u64(first) * each_of_four}.store((char *)(list + half));
    }
    return bit_positions.count[set];
}

#endif

}  // namespace
