// Values of up to 32 bits; a bool is an unsigned one of one bit. GLSL has no narrower type, so each
// lives in a uint, extended by its sign or by zeros. Arithmetic is unsigned, which is sure to wrap.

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
uvec2 to_words(Value a) { return uvec2(a, SIGNED ? uint(int(a) >> 31) : 0u); }
uint low_word(Value a) { return a; }
uint high_word(Value a) { return a; }

Value plus(Value a, Value b) { return a + b; }
Value minus(Value a, Value b) { return a - b; }
Value times(Value a, Value b) { return a * b; }
Value high_product(Value a, uvec2 b) { return wide_product(a, b.x).y; }
uint bit_length(Value a) { return uint(findMSB(a) + 1); }
bool below(Value a, Value b) { return a < b; }
Value shift_up(Value a, uint count) { return a << count; }
Value shift_down(Value a, uint count) { return a >> count; }
Value unsigned_quotient(Value n, Value d) { return n / d; }

const uint OWN_BITS = ~0u >> (32 - BITS);

uint ones_in(Value a) { return uint(bitCount(a & OWN_BITS)); }
Value backwards(Value a) { return reverse_bytes(a) >> (32 - BITS); }

Value get_lane(Chunk chunk, uint lane) {
    uint bit = lane * uint(BITS);
    return wrap(chunk.front[bit / 32u] >> (bit % 32u));
}

// The lane must hold zero.
void put_lane(inout Chunk chunk, uint lane, Value a) {
    uint bit = lane * uint(BITS);
    chunk.front[bit / 32u] |= (a & OWN_BITS) << (bit % 32u);
}

Chunk repeat_lane(Value a) { return as_chunk(uvec4((a & OWN_BITS) * (~0u / OWN_BITS))); }

uvec4 reverse_lanes(uvec4 words) {
    words = words.wzyx;
    if (BITS <= 16) words = (words << 16) | (words >> 16);
    if (BITS == 8) words = ((words & 0x00FF00FFu) << 8) | ((words >> 8) & 0x00FF00FFu);
    return words;
}
