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

// The first and last chunks may hold padding, or elements that belong to another dispatch.
Chunk merge(Chunk before, Chunk after, uint bits, uint low, uint high) {
    uvec4 front = mask_before(high, bits, 0) & ~mask_before(low, bits, 0);
    uvec4 back = mask_before(high, bits, 4) & ~mask_before(low, bits, 4);
    return Chunk(
        (before.front & ~front) | (after.front & front),
        (before.back & ~back) | (after.back & back));
}

// Any byte but zero is true. Adding 127 carries into the top bit unless the low seven are clear.
uvec4 truth_of_bytes(uvec4 words) {
    return ((((words & 0x7F7F7F7Fu) + 0x7F7F7F7Fu) | words) >> 7) & 0x01010101u;
}

uint reverse_bytes(uint word) {
    word = (word << 16) | (word >> 16);
    return ((word & 0x00FF00FFu) << 8) | ((word >> 8) & 0x00FF00FFu);
}
