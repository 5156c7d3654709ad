// Values of 64 bits, as (low, high) words: the same vocabulary as one_word.glsl. Only division uses
// the int64 extension. Many drivers lack it, and it leaves a product that overflows undefined.

#define Value uvec2

const Value ZERO = uvec2(0u, 0u);
const Value ONE = uvec2(1u, 0u);
const Value LOWEST = uvec2(0u, 0x80000000u);

Value wrap(Value a) { return a; }
Value from_words(uvec2 words) { return words; }
uvec2 to_words(Value a) { return a; }
uint low_word(Value a) { return a.x; }
uint high_word(Value a) { return a.y; }

Value plus(Value a, Value b) {
    uint low = a.x + b.x;
    return uvec2(low, a.y + b.y + uint(low < a.x));
}

Value minus(Value a, Value b) { return uvec2(a.x - b.x, a.y - b.y - uint(a.x < b.x)); }

// The high word of a product, from 16-bit halves; no sum passes (2^16 - 1)^2 + 2^16 - 1.
// Mesa 22.3 miscompiles umulExtended by the constants 1 and 2^32 - 1.
uint carry_of(uint a, uint b) {
    uvec2 x = uvec2(a & 0xFFFFu, a >> 16), y = uvec2(b & 0xFFFFu, b >> 16);
    uint first = x[1] * y[0] + ((x[0] * y[0]) >> 16);
    uint second = x[0] * y[1] + (first & 0xFFFFu);
    return x[1] * y[1] + (first >> 16) + (second >> 16);
}

Value times(Value a, Value b) {
    return uvec2(a.x * b.x, carry_of(a.x, b.x) + a.x * b.y + a.y * b.x);
}

bool below(Value a, Value b) { return a.y < b.y || (a.y == b.y && a.x < b.x); }

// Counts are under 64. A word shifted by 32 is undefined, so bits cross over in two steps.

Value shift_up(Value a, uint count) {
    uint n = count % 32u;
    uvec2 shifted = uvec2(a.x << n, (a.y << n) | ((a.x >> 1) >> (31u - n)));
    return count < 32u ? shifted : uvec2(0u, shifted.x);
}

Value shift_down(Value a, uint count) {
    uint n = count % 32u;
    uvec2 shifted = uvec2((a.x >> n) | ((a.y << 1) << (31u - n)), a.y >> n);
    return count < 32u ? shifted : uvec2(shifted.y, 0u);
}

#if NATIVE_INT64

uint64_t joined(Value a) { return (uint64_t(a.y) << 32) | uint64_t(a.x); }

Value unsigned_quotient(Value n, Value d) {
    uint64_t quotient = joined(n) / joined(d);
    return uvec2(uint(quotient), uint(quotient >> 32));
}

#else

// One step of long division in base 2^16 (Knuth's algorithm D): divides rest * 2^16 + digit by d
// and leaves the remainder in rest. Needs rest < d and the top bit of d set. The guess from the
// upper half of d is then at most 2^16 + 1, and too large by at most 2.
uint next_digit(inout uint rest, uint digit, uint d) {
    uint guess = rest / (d >> 16);
    uint have = ((rest - guess * (d >> 16)) << 16) | digit;
    uint owed = guess * (d & 0xFFFFu);  // at most (2^16 + 1)(2^16 - 1), which fits
    uint excess = owed <= have ? 0u : (owed - have <= d ? 1u : 2u);
    rest = have - owed + excess * d;
    return guess - excess;
}

// Needs n.y < d and the top bit of d set, so that the quotient fits in a word.
uint word_quotient(Value n, uint d) {
    uint rest = n.y;
    uint upper = next_digit(rest, n.x >> 16, d);
    return (upper << 16) | next_digit(rest, n.x & 0xFFFFu, d);
}

// Both cases share one call of word_quotient, so neighbouring invocations do not diverge.
Value unsigned_quotient(Value n, Value d) {
    bool one_word = d.y == 0u;
    uint leading = one_word ? d.x : d.y;
    uint zeros = uint(31 - findMSB(leading));
    uvec2 scaled = shift_up(d, zeros);

    // A divisor of one word: divide the high word, then what it leaves together with the low.
    uint high = one_word ? n.y / leading : 0u;
    uvec2 rest = shift_up(uvec2(n.x, n.y - high * d.x), zeros);
    uint low = word_quotient(one_word ? rest : shift_down(n, 1u), one_word ? scaled.x : scaled.y);

    // Of two words: its leading 32 bits give the quotient or one more (Warren, Hacker's Delight,
    // section 9-5). One less than that cannot overflow when multiplied back.
    uint guess = max(low >> (31u - zeros), 1u) - 1u;
    guess += uint(!below(minus(n, times(uvec2(guess, 0u), d)), d));
    return uvec2(one_word ? low : guess, high);
}

#endif

uint ones_in(Value a) { return uint(bitCount(a.x) + bitCount(a.y)); }
Value backwards(Value a) { return uvec2(reverse_bytes(a.y), reverse_bytes(a.x)); }

bool is_in_front(uint lane) { return LANES == 2u || lane < 2u; }

Value get_lane(Chunk chunk, uint lane) {
    uvec4 words = is_in_front(lane) ? chunk.front : chunk.back;
    return lane % 2u == 0u ? words.xy : words.zw;
}

// The lane must hold zero.
void put_lane(inout Chunk chunk, uint lane, Value a) {
    uvec4 words = lane % 2u == 0u ? uvec4(a, ZERO) : uvec4(ZERO, a);
    chunk.front |= is_in_front(lane) ? words : uvec4(0u);
    chunk.back |= is_in_front(lane) ? uvec4(0u) : words;
}

Chunk repeat_lane(Value a) { return Chunk(a.xyxy, a.xyxy); }
uvec4 reverse_lanes(uvec4 words) { return words.zwxy; }
