// The verbs that load, store, or move lanes about.
#pragma once

#include "check_verbs_floats.hpp"

namespace {

template <class R> void check_splat() {
    using T = typename R::Lane;
    for (T value : edges<T>()) {
        T lanes[lanes_of<R>];
        R::splat(value).store((char *)lanes);
        for (T lane : lanes) require(bits_of(lane) == bits_of(value), "splat");
    }
}

// Compares a verb that turns `lanes` items From in memory into as many items To.
template <class From, class To> void check_cast(
    const char *name, int lanes, void (*verb)(const char *, const char *, char *),
    u64 (*oracle)(Operands) = [](Operands x) { return bits_of(To(with_bits<From>(x.a))); }) {
    run({name, lanes, sizeof(From), sizeof(To), std::is_floating_point_v<From>,
         std::is_floating_point_v<To>, verb, oracle, unconfined},
        operands<From, 1>());
}

template <class R, class... From> void check_widening() {
    (check_cast<From, typename R::Lane>(
         "load_widened", lanes_of<R>,
         [](const char *from, const char *, char *to) { load_widened<R, From>(from).store(to); }),
     ...);
}

template <class R> void check_narrowing() {
    using From = typename R::Lane;
    using To = std::conditional_t<std::is_same_v<From, double>, float, HalfBits<From>>;
    constexpr int lanes = is_one<R> ? 1 : 2 * lanes_of<R>;
    check_cast<From, To>("narrow", lanes, [](const char *from, const char *, char *to) {
        if constexpr (is_one<R>) narrow(R::load(from)).store(to);
        else narrow(R::load(from), R::load(from + sizeof(R))).store(to);
    });
    if constexpr (std::is_same_v<From, double>)
        check_cast<double, u32>(
            "narrow_to_int32", lanes,
            [](const char *from, const char *, char *to) {
                if constexpr (is_one<R>) narrow_to_int32(R::load(from)).store(to);
                else narrow_to_int32(R::load(from), R::load(from + sizeof(R))).store(to);
            },
            [](Operands x) { return bits_of(plain_cast<std::int32_t>(with_bits<double>(x.a))); });
}

template <template <class> class Register> void check_widths() {
    using std::int8_t, std::int16_t, std::int32_t;
    check_widening<Register<u16>, u8, int8_t>();
    check_widening<Register<u32>, u8, int8_t, u16, int16_t>();
    check_widening<Register<u64>, u8, int8_t, u16, int16_t, u32, int32_t>();
    check_widening<Register<double>, float>();
    check_narrowing<Register<u16>>();
    check_narrowing<Register<u32>>();
    check_narrowing<Register<u64>>();
    check_narrowing<Register<double>>();
}

#ifdef UF_VECTORS

char *random_bytes(const Fenced &where, ptrdiff_t bytes, size_t turn) {
    char *start = where.place(bytes, turn);
    for (ptrdiff_t i = 0; i < bytes; i++) start[i] = char(rng());
    return start;
}

template <class U, int k> void check_channels(size_t turn) {
    constexpr int n = lanes_of<Vec<U>>;
    const auto item = [](const void *items, int i) {
        return One<U>::load((const char *)items + i * sizeof(U)).raw;
    };
    const char *from = random_bytes(memory[0], k * vector_bytes, turn);
    char *to = random_bytes(memory[1], k * vector_bytes, turn);
    Vec<U> planes[k];
    split_channels(from, planes);
    for (int i = 0; i < k * n; i++)
        require(item(&planes[i % k], i / k) == item(from, i), "split_channels");
    merge_channels(planes, to);
    require(std::memcmp(from, to, k * vector_bytes) == 0, "merge_channels");

    from = random_bytes(memory[0], vector_bytes, turn);
    repeat_channels<k, U>(from, to);
    for (int i = 0; i < k * n; i++) require(item(to, i) == item(from, i / k), "repeat_channels");
    checked += 3 * k * n;
}

template <class T> void check_stream(size_t turn) {
    const char *from = random_bytes(memory[0], vector_bytes, turn);
    char *to = random_bytes(memory[1], vector_bytes, turn % 2);  // aligned
    as<T>(V8::load(from)).stream(to);
    end_streaming();
    require(std::memcmp(from, to, vector_bytes) == 0, "stream");
}

void check_store_first(size_t turn) {
    for (ptrdiff_t bytes = 1; bytes < vector_bytes; bytes++) {
        const char *from = random_bytes(memory[0], vector_bytes, turn);
        char *to = random_bytes(memory[1], bytes, turn);
        store_first(V8::load(from), to, bytes);
        require(std::memcmp(from, to, size_t(bytes)) == 0, "store_first");
    }
}

template <class U> void check_any_zero(size_t turn) {
    U lanes[vector_bytes / sizeof(U)];
    for (U &lane : lanes) lane = U(U(1) << rng() % bits<U>);
    require(!any_zero(Vec<U>::load((const char *)lanes)), "any_zero");
    lanes[turn * 5 % (vector_bytes / sizeof(U))] = 0;
    require(any_zero(Vec<U>::load((const char *)lanes)), "any_zero");
}

void check_permutation(size_t turn) {
    const char *from = random_bytes(memory[0], vector_bytes, turn);
    char index[vector_bytes], to[vector_bytes];
    for (char &i : index) i = char(rng() % vector_bytes);
    Permutation(V8::load(index))(V8::load(from)).store(to);
    for (int i = 0; i < vector_bytes; i++) require(to[i] == from[int(index[i])], "Permutation");
#ifdef UF_LOOKS_UP_BYTES
    const char *table = random_bytes(memory[1], 128, turn);
    look_up_128((const u8 *)table, V8::load(from)).store(to);
    for (int i = 0; i < vector_bytes; i++)
        require(to[i] == table[u8(from[i]) % 128], "look_up_128");
#endif
#ifdef UF_ROUGH_RECIPROCAL
    for (float x = 1e-9f; x < 1e9f; x *= -1.01f) {
        float rough[vector_bytes / 4];
        rough_reciprocal(Floats::splat(x)).store((char *)rough);
        require(magnitude(double(rough[turn]) * x - 1) < 0x1p-14, "rough_reciprocal");
    }
#endif
}

template <class U> void check_segments(size_t turn) {
    constexpr int count = vector_bytes / segment, size = sizeof(U);
    const ptrdiff_t step = turn % 3 ? 21 : -16, bytes = (count - 1) * magnitude(step) + segment;
    const ptrdiff_t first = step < 0 ? bytes - segment : 0;
    const char *from = random_bytes(memory[0], bytes, turn) + first;
    char *to = random_bytes(memory[1], bytes, turn) + first;
    const auto byte = [step](const char *data, int i, int within) {
        return data[i / segment * step + within];
    };
    char index[vector_bytes], shuffled[vector_bytes], zipped[2][vector_bytes];
    for (char &i : index) i = char(rng() % segment);
    const V8 loaded = load_segments(from, step);
    store_segments(loaded, to, step);
    shuffle_segments(loaded, V8::load(index)).store(shuffled);
    Vec<U> a = as<U>(loaded), b = Vec<U>::load(index);
    zip_segments(a, b);
    a.store(zipped[0]), b.store(zipped[1]);
    for (int i = 0; i < vector_bytes; i++) {
        const int within = i % segment, lane = within / size;
        require(byte(to, i, within) == byte(from, i, within), "store_segments");
        require(shuffled[i] == byte(from, i, index[i]), "load_segments, shuffle_segments");
        for (int half = 0; half < 2; half++) {
            const int source = half * segment / 2 + lane / 2 * size + i % size;
            const char expected = lane % 2 ? index[i - within + source] : byte(from, i, source);
            require(zipped[half][i] == expected, "zip_segments");
        }
    }
}

inline void check_gather_segments() {
    char table[256], gathered[vector_bytes];
    u64 offsets[vector_bytes / 8];
    for (char &byte : table) byte = char(rng());
    for (u64 &offset : offsets) offset = rng() % (sizeof table - 15);
    gather_segments(table, offsets).store(gathered);
    for (int i = 0; i < vector_bytes; i++)
        require(gathered[i] == table[offsets[i / 16 * 2] + i % 16], "gather_segments");
}

inline void check_mask_bits() {
    constexpr int lanes = vector_bytes / 8;
    for (u32 set = 0; set < 1u << lanes; set++) {
        u64 mask[lanes];
        for (int i = 0; i < lanes; i++) mask[i] = 0 - u64(set >> i & 1);
        require(mask_bits(V64::load((const char *)mask)) == set, "mask_bits");
    }
}

template <class... U> void check_moves() {
    check_mask_bits();
    for (size_t turn = 0; turn < 12; turn++) {
        ((check_channels<U, 2>(turn), check_channels<U, 3>(turn), check_channels<U, 4>(turn)), ...);
        (check_any_zero<U>(turn), ...);
        (check_segments<U>(turn), ...);
        (check_stream<U>(turn), ..., check_stream<double>(turn));
        check_permutation(turn);
        check_gather_segments();
        check_store_first(turn);
    }
}

#endif

}  // namespace
