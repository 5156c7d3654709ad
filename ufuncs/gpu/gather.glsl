// Reads an operand that is broadcast or flipped. GLSL cannot pass a buffer to a function, so
// _shader.py makes one copy of this file for each such operand.

layout(std430, binding = $binding) readonly buffer Input$n { uint input$n[]; };

Value load$n(uint element) {
#if BITS == 64
    return uvec2(input$n[2u * element], input$n[2u * element + 1u]);
#else
    const uint PER_WORD = uint(32 / BITS);
    return wrap(input$n[element / PER_WORD] >> (element % PER_WORD * uint(BITS)));
#endif
}

// LANES adjacent elements. A word is read only when it holds some of them.
Chunk load_run$n(uint element) {
    const uint WORDS = LANES * uint(BITS) / 32u;
    uint start = element * uint(BITS / 8);
    uint word = start / 4u, shift = start % 4u * 8u;
    Chunk run = EMPTY;
    for (uint i = 0u; i < min(WORDS, 4u); ++i) run.front[i] = input$n[word + i];
    for (uint i = 4u; i < WORDS; ++i) run.back[i - 4u] = input$n[word + i];
    if (BITS < 32 && shift != 0u) {
        uvec4 next = uvec4(run.front.yzw, 0u);
        next[min(WORDS, 4u) - 1u] = input$n[word + WORDS];
        run.front = (run.front >> shift) | (next << (32u - shift));
    }
    return run;
}

// The chunk for indexes first + lane. Nothing is read for lanes outside [low, high).
Chunk gather$n(uint first, uint low, uint high) {
    uvec4 operand = parameters[$row];
    uvec4 columns = parameters[operand.z], rows = parameters[operand.z + 1u];
    Place place = locate(operand, first + low);
    bool whole = high - low == LANES;

    // Within a row whose stride is -1, 0 or 1, the chunk moves in one piece.
    bool reverses = columns.w == ~0u && LANES * uint(BITS) == 128u;
    if (whole && place.left_in_row >= LANES && (columns.w <= 1u || reverses)) {
        if (columns.w == 0u) return repeat_lane(load$n(place.element));
        Chunk run = load_run$n(reverses ? place.element - (LANES - 1u) : place.element);
        return reverses ? as_chunk(reverse_lanes(run.front)) : run;
    }

    Chunk chunk = EMPTY;
    if (whole && place.left_in_plane >= LANES) {
        // Short rows, such as the channels of a pixel: count instead of dividing.
        uint to_next_row = rows.w - (columns.x - 1u) * columns.w;
        for (uint lane = 0u; lane < LANES; ++lane) {
            put_lane(chunk, lane, load$n(place.element));
            bool last = place.left_in_row == 1u;
            place.element += last ? to_next_row : columns.w;
            place.left_in_row = last ? columns.x : place.left_in_row - 1u;
        }
    } else {
        for (uint lane = low; lane < high; ++lane) {
            put_lane(chunk, lane, load$n(locate(operand, first + lane).element));
        }
    }
    return chunk;
}
