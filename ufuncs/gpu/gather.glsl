// Reads a chunk of a strided operand, after its copy of load.glsl.

// LANES adjacent elements. A word is read only when it holds some of them.
Chunk load_run$row(uint address) {
    const uint WORDS = LANES * BYTES / 4u;
    uint word = address / 4u, shift = address % 4u * 8u;
    Chunk run = EMPTY;
    for (uint i = 0u; i < min(WORDS, 4u); ++i) run.front[i] = words$row[word + i];
    for (uint i = 4u; i < WORDS; ++i) run.back[i - 4u] = words$row[word + i];
    if (BITS < 32 && shift != 0u) {
        uvec4 next = uvec4(run.front.yzw, 0u);
        next[min(WORDS, 4u) - 1u] = words$row[word + WORDS];
        run.front = (run.front >> shift) | (next << (32u - shift));
    }
    return run;
}

// Nothing is read for the lanes from `count` on.
Chunk gather$row(uint first, uint count, uint turn) {
    uvec4 operand = parameters[$row];
    Place place = locate(operand, first, turn);

    // Within a row that runs forwards, runs backwards or repeats, the chunk moves in one piece.
    uint stride = parameters[operand.z].w;
    bool reverses = stride == 0u - BYTES && LANES * BYTES == 16u;
    if ($aligned == 1 && place.left_in_row >= LANES) {
        if (stride == 0u) return repeat_lane(load$row(place.address));
        if (stride == BYTES || reverses) {
            Chunk run = load_run$row(place.address - (reverses ? (LANES - 1u) * BYTES : 0u));
            return reverses ? as_chunk(reverse_lanes(run.front)) : run;
        }
    }

    Chunk chunk = EMPTY;
    if (place.left_in_plane >= LANES) {
        for (uint lane = 0u; lane < LANES; ++lane, advance(place, operand)) {
            put_lane(chunk, lane, load$row(place.address));
        }
    } else {
        for (uint lane = 0u; lane < count; ++lane) {
            put_lane(chunk, lane, load$row(locate(operand, first + lane, turn).address));
        }
    }
    return chunk;
}
