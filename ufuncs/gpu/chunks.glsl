// A chunk is the LANES adjacent elements of an array that one invocation takes, the first in the
// lowest bits. It fills 1, 2 or 4 words of `front`, or `back` too for 64-bit items beside bytes.
struct Chunk {
    uvec4 front;
    uvec4 back;
};

const Chunk EMPTY = Chunk(uvec4(0u), uvec4(0u));

Chunk as_chunk(uint word) { return Chunk(uvec4(word, 0u, 0u, 0u), uvec4(0u)); }
Chunk as_chunk(uvec2 words) { return Chunk(uvec4(words, 0u, 0u), uvec4(0u)); }
Chunk as_chunk(uvec4 words) { return Chunk(words, uvec4(0u)); }
Chunk as_chunk(Chunk chunk) { return chunk; }

// The bits of each word that belong to the lanes before `lane`.
uvec4 mask_before(uint lane, uint bits, int first_word) {
    ivec4 count = clamp(int(lane * bits) - 32 * (first_word + ivec4(0, 1, 2, 3)), 0, 32);
    return ~(uvec4(~0u) << (count / 2) << (count - count / 2));  // a shift by 32 is undefined
}

// The last chunk may hold padding, or elements that are not the result's.
Chunk merge(Chunk before, Chunk after, uint bits, uint count) {
    uvec4 front = mask_before(count, bits, 0), back = mask_before(count, bits, 4);
    return Chunk(
        (before.front & ~front) | (after.front & front),
        (before.back & ~back) | (after.back & back));
}

// The whole product. Mesa 22.3 miscompiles umulExtended by the constants 1 and 2^32 - 1.
uvec2 wide_product(uint a, uint b) {
#if NATIVE_INT64
    uint64_t product = uint64_t(a) * uint64_t(b);
    return uvec2(uint(product), uint(product >> 32));
#else
    // No sum of these 16-bit halves passes (2^16 - 1)^2 + 2^16 - 1.
    uvec2 x = uvec2(a & 0xFFFFu, a >> 16), y = uvec2(b & 0xFFFFu, b >> 16);
    uint first = x[1] * y[0] + ((x[0] * y[0]) >> 16);
    uint second = x[0] * y[1] + (first & 0xFFFFu);
    return uvec2(a * b, x[1] * y[1] + (first >> 16) + (second >> 16));
#endif
}

// Any byte but zero is true. Adding 127 carries into the top bit unless the low seven are clear.
uvec4 truth_of_bytes(uvec4 words) {
    return ((((words & 0x7F7F7F7Fu) + 0x7F7F7F7Fu) | words) >> 7) & 0x01010101u;
}

uint reverse_bytes(uint word) {
    word = (word << 16) | (word >> 16);
    return ((word & 0x00FF00FFu) << 8) | ((word >> 8) & 0x00FF00FFu);
}
