// Values of 64 bits, as (low, high) words: the same vocabulary as one_word.glsl. Many drivers lack
// the int64 extension, and it leaves a product that overflows undefined.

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

Value times(Value a, Value b) { return wide_product(a.x, b.x) + uvec2(0u, a.x * b.y + a.y * b.x); }

// The upper 64 bits of the product. No sum passes (2^32 - 1)^2 + 2^32 - 1.
Value high_product(Value a, uvec2 b) {
    uvec2 first = plus(wide_product(a.y, b.x), uvec2(wide_product(a.x, b.x).y, 0u));
    uvec2 second = plus(wide_product(a.x, b.y), uvec2(first.x, 0u));
    return plus(plus(wide_product(a.y, b.y), uvec2(first.y, 0u)), uvec2(second.y, 0u));
}

uint bit_length(Value a) { return uint(a.y != 0u ? findMSB(a.y) + 33 : findMSB(a.x) + 1); }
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

float approximately(Value a) { return float(a.y) * 4294967296.0 + float(a.x); }

// Each round estimates what is left of the quotient, and takes that many divisors off the dividend.
// With u = 2^-23, in any rounding mode each conversion is out by a factor within 2u, the reciprocal
// within 2.5u and the product within u. So a bias of 16u keeps an estimate low, by less than 2^-18
// of itself and the 1 that truncation loses. What is left is under 2^47, 2^29, 2^11, and then 2.
Value unsigned_quotient(Value n, Value d) {
    precise float reciprocal = (1.0 - 1.0 / 524288.0) / approximately(d);
    Value quotient = ZERO;
    for (int i = 0; i < 4; ++i) {
        precise float estimate = approximately(n) * reciprocal;
        // Both words are exact: each is made of some of the estimate's own bits.
        precise float high = i < 2 ? floor(estimate * (1.0 / 4294967296.0)) : 0.0;
        precise float low = estimate - high * 4294967296.0;
        Value part = uvec2(uint(low), uint(high));
        quotient = plus(quotient, part);
        n = minus(n, times(part, d));
    }
    return plus(quotient, below(n, d) ? ZERO : ONE);
}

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
