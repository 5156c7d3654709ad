// The operations of operations.h, under their names there, over one_word.glsl or two_words.glsl.
// A comparison gives 0u or 1u. An operation that has errors takes the divmod of its operands.

// Macros, so that they also apply to four words at once.
#define bitwise_and(a, b) ((a) & (b))
#define bitwise_or(a, b) ((a) | (b))
#define bitwise_xor(a, b) ((a) ^ (b))

bool is_negative(Value a) { return SIGNED && high_word(a) >= 0x80000000u; }
Value negated_if(bool condition, Value a) { return condition ? minus(ZERO, a) : a; }

// Read as unsigned, this is right for the lowest value too.
Value magnitude(Value a) { return negated_if(is_negative(a), a); }

// Distances from the lowest value are unsigned, and in the same order.
bool is_less(Value a, Value b) {
    const Value ORIGIN = SIGNED ? LOWEST : ZERO;
    return below(minus(a, ORIGIN), minus(b, ORIGIN));
}

Value invert(Value a) { return wrap(~a); }
Value add(Value a, Value b) { return wrap(plus(a, b)); }
Value subtract(Value a, Value b) { return wrap(minus(a, b)); }
Value multiply(Value a, Value b) { return wrap(times(a, b)); }
Value negative(Value a) { return subtract(ZERO, a); }
Value absolute(Value a) { return wrap(magnitude(a)); }
Value minimum(Value a, Value b) { return is_less(a, b) ? a : b; }
Value maximum(Value a, Value b) { return is_less(a, b) ? b : a; }
Value count_ones(Value a) { return from_words(uvec2(ones_in(a), 0u)); }
Value byteswap(Value a) { return wrap(backwards(a)); }

uint equal(Value a, Value b) { return uint(a == b); }
uint not_equal(Value a, Value b) { return uint(a != b); }
uint less(Value a, Value b) { return uint(is_less(a, b)); }
uint less_equal(Value a, Value b) { return uint(!is_less(b, a)); }
Value where(uint condition, Value a, Value b) { return condition != 0u ? a : b; }

// A count that is negative, or the width or more, shifts every bit out.
bool keeps_bits(Value count) { return below(count, from_words(uvec2(BITS, 0))); }

Value left_shift(Value a, Value count) {
    return keeps_bits(count) ? wrap(shift_up(a, low_word(count) % uint(BITS))) : ZERO;
}

Value right_shift(Value a, Value count) {
    Value fill = is_negative(a) ? ~ZERO : ZERO;
    return fill ^ (keeps_bits(count) ? shift_down(a ^ fill, low_word(count) % uint(BITS)) : ZERO);
}

struct Division {
    Value quotient;
    Value rest;
    uint errors;  // each operation reports those that the list gives it
};

// By the multiplier that _shader.py works out for d, which is not zero: Granlund and Montgomery,
// "Division by invariant integers using multiplication", figure 4.1.
Value quotient_by(Value n, Value d, uvec2 multiplier) {
    uint bits = bit_length(minus(d, ONE));
    Value high = high_product(n, multiplier);
    return shift_down(plus(high, shift_down(minus(n, high), min(bits, 1u))), max(bits, 1u) - 1u);
}

// For a negative a, ~a is not negative, and a // b is ~(~a // b).
Division divmod_by_positive(Value a, Value b, uvec2 multiplier) {
    Value fill = is_negative(a) ? ~ZERO : ZERO;
    Value quotient = fill ^ quotient_by(a ^ fill, b, multiplier);
    return Division(quotient, minus(a, times(quotient, b)), 0u);
}

// GLSL leaves a zero divisor undefined, and % for negative operands. So magnitudes are divided,
// and x / 0 becomes 0 / 1, which gives NumPy's zeros.
Value dividend(Value a, Value b) { return b == ZERO ? ZERO : magnitude(a); }
Value divisor(Value b) { return b == ZERO ? ONE : magnitude(b); }

Division with_signs(Value a, Value b, Value quotient) {
    Value d = divisor(b), rest = minus(dividend(a, b), times(quotient, d));

    // An inexact negative quotient rounds away from zero; the remainder takes the divisor's sign.
    bool opposite = is_negative(a) != is_negative(b);
    bool away = opposite && rest != ZERO;
    return Division(
        wrap(away ? ~quotient : negated_if(opposite, quotient)),
        negated_if(is_negative(b), away ? minus(d, rest) : rest),
        b == ZERO ? DIVIDED_BY_ZERO : (SIGNED && a == LOWEST && b == ~ZERO ? OVERFLOWED : 0u));
}

Division divmod(Value a, Value b) {
    return with_signs(a, b, unsigned_quotient(dividend(a, b), divisor(b)));
}

Division divmod_by(Value a, Value b, uvec2 multiplier) {
    return with_signs(a, b, quotient_by(dividend(a, b), divisor(b), multiplier));
}

Value floor_divide(Division division) { return division.quotient; }
Value remainder(Division division) { return division.rest; }

// An inexact quotient has a divisor of magnitude 2 or more, so there is room to add one.
Value ceil_divide(Division division) {
    return add(division.quotient, division.rest != ZERO ? ONE : ZERO);
}
