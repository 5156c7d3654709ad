// Reads an operand that is broadcast, flipped or of another dtype. GLSL cannot pass a buffer to a
// function, so _shader.py makes one copy of this file for each such operand.

layout(std430, binding = $binding) readonly buffer Input$n { uint input$n[]; };

// One element, cast as NumPy casts: extended by its own sign, then cut to the width in use.
Value load$n(uint element) {
#if $bits == 64
    uvec2 words = uvec2(input$n[2u * element], input$n[2u * element + 1u]);
#else
    const uint PER_WORD = uint(32 / $bits);
    uint top = input$n[element / PER_WORD] << ((PER_WORD - 1u - element % PER_WORD) * uint($bits));
    uvec2 words = $signed ? uvec2(int(top) >> (32 - $bits), int(top) >> 31)
                          : uvec2(top >> (32 - $bits), 0u);
#endif
    return $truth ? (words != uvec2(0u) ? ONE : ZERO) : from_words(words);
}

// LANES adjacent elements. A fifth word is read only when it holds some of them.
uvec4 load_run$n(uint element) {
    uint start = element * uint(BITS / 8);
    uint word = start / 4u, shift = start % 4u * 8u;
    uvec4 run = uvec4(input$n[word], input$n[word + 1u], input$n[word + 2u], input$n[word + 3u]);
    if (shift != 0u) run = (run >> shift) | (uvec4(run.yzw, input$n[word + 4u]) << (32u - shift));
    return run;
}

// The chunk for indexes first + lane. Nothing is read for lanes outside [low, high).
uvec4 gather$n(uint first, uint low, uint high) {
    uvec4 operand = parameters[1 + $n];
    uvec4 columns = parameters[operand.z], rows = parameters[operand.z + 1u];
    Place place = locate(operand, first + low);
    bool whole = high - low == LANES;

    // Within a row whose stride is -1, 0 or 1, the chunk moves in one piece.
    if ($same_dtype && whole && place.left_in_row >= LANES && columns.w + 1u <= 2u) {
        if (columns.w == 0u) return repeat_lane(load$n(place.element));
        bool forwards = columns.w == 1u;
        uvec4 run = load_run$n(forwards ? place.element : place.element - (LANES - 1u));
        return forwards ? run : reverse_lanes(run);
    }

    uvec4 chunk = uvec4(0u);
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
