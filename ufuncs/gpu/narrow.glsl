// Values of 8, 16 and 32 bits. GLSL has no narrower type, so each lives in a uint, extended by its
// sign or by zeros. Arithmetic is unsigned, which GLSL defines to wrap.

#define Value uint

const Value ZERO = 0u;
const Value ONE = 1u;
const Value LOWEST = ~0u << (BITS - 1);

// Drops the bits that do not fit, and extends the rest again.
Value wrap(Value a) {
#if BITS == 32
    return a;
#else
    return SIGNED ? uint(bitfieldExtract(int(a), 0, BITS)) : bitfieldExtract(a, 0, BITS);
#endif
}

Value from_words(uvec2 words) { return wrap(words.x); }
uint low_word(Value a) { return a; }
uint high_word(Value a) { return a; }

Value plus(Value a, Value b) { return a + b; }
Value minus(Value a, Value b) { return a - b; }
Value times(Value a, Value b) { return a * b; }
bool below(Value a, Value b) { return a < b; }
Value shift_up(Value a, uint count) { return a << count; }
Value shift_down(Value a, uint count) { return a >> count; }
Value unsigned_quotient(Value n, Value d) { return n / d; }

// A chunk is 16 bytes of an array: LANES values, the first in the lowest bits.

Value get_lane(uvec4 chunk, uint lane) {
    uint bit = lane * uint(BITS);
    return wrap(chunk[bit / 32u] >> (bit % 32u));
}

// The lane must hold zero.
void put_lane(inout uvec4 chunk, uint lane, Value a) {
    uint bit = lane * uint(BITS);
    chunk[bit / 32u] |= (a & (~0u >> (32 - BITS))) << (bit % 32u);
}

uvec4 repeat_lane(Value a) {
    const uint MASK = ~0u >> (32 - BITS);
    return uvec4((a & MASK) * (~0u / MASK));
}

uvec4 reverse_lanes(uvec4 chunk) {
    chunk = chunk.wzyx;
    if (BITS <= 16) chunk = (chunk << 16) | (chunk >> 16);
    if (BITS == 8) chunk = ((chunk & 0x00FF00FFu) << 8) | ((chunk >> 8) & 0x00FF00FFu);
    return chunk;
}

// Any byte but zero is true. Adding 127 carries into the top bit unless the low seven are clear.
uvec4 truth_of_bytes(uvec4 chunk) {
    return ((((chunk & 0x7F7F7F7Fu) + 0x7F7F7F7Fu) | chunk) >> 7) & 0x01010101u;
}
