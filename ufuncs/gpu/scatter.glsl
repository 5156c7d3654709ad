// Writes a chunk of a strided result. There is one copy of this file for each.

layout(std430, binding = $binding) buffer Words$row { uint words$row[]; };

// Other invocations may be changing the rest of the word, but none changes the bits under `mask`.
// So those are read right, and one atomic flips the ones that differ.
void put_bits$row(uint word, uint bits, uint mask) {
    atomicXor(words$row[word], (words$row[word] ^ bits) & mask);
}

void store$row(uint address, Value a) {
#if !$aligned
    for (uint i = 0u; i < BYTES; ++i, ++address) {
        uint shift = address % 4u * 8u;
        put_bits$row(address / 4u, to_words(a)[i / 4u] >> (i % 4u * 8u) << shift, 0xFFu << shift);
    }
#elif BITS == 64
    words$row[address / 4u] = a.x;
    words$row[address / 4u + 1u] = a.y;
#elif BITS == 32
    words$row[address / 4u] = a;
#else
    put_bits$row(address / 4u, a << (address % 4u * 8u), OWN_BITS << (address % 4u * 8u));
#endif
}

// LANES adjacent elements, of which only the first and the last may share a word with others.
void store_run$row(uint address, Chunk run) {
    const uint WORDS = LANES * BYTES / 4u;
    uint word = address / 4u, shift = BITS < 32 ? address % 4u * 8u : 0u;
    if (shift == 0u) {
        words$row[word] = run.front.x;
    } else {
        put_bits$row(word, run.front.x << shift, ~0u << shift);
        put_bits$row(word + WORDS, run.front[min(WORDS, 4u) - 1u] >> (32u - shift), ~(~0u << shift));
        run.front = (run.front << shift) | (run.front.xxyz >> (32u - shift));
    }
    for (uint i = 1u; i < min(WORDS, 4u); ++i) words$row[word + i] = run.front[i];
    for (uint i = 4u; i < WORDS; ++i) words$row[word + i] = run.back[i - 4u];
}

void scatter$row(uint first, uint count, uint turn, Chunk chunk) {
    uvec4 operand = parameters[$row];
    Place place = locate(operand, first, turn);
    if ($aligned == 1 && place.left_in_row >= LANES && parameters[operand.z].w == BYTES) {
        store_run$row(place.address, chunk);
        return;
    }
    for (uint lane = 0u; lane < count; ++lane, advance(place, operand), --place.left_in_plane) {
        if (place.left_in_plane == 0u) place = locate(operand, first + lane, turn);
        store$row(place.address, get_lane(chunk, lane));
    }
}
