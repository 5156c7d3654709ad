// Reads one element of a table or a strided operand. GLSL cannot pass a buffer to a function, so
// _shader.py makes one copy of this file for each of those.

layout(std430, binding = $binding) readonly buffer Words$row { uint words$row[]; };

Value load$row(uint address) {
#if !$aligned
    uvec2 words = uvec2(0u);
    for (uint i = 0u; i < BYTES; ++i, ++address) {
        words[i / 4u] |= (words$row[address / 4u] >> (address % 4u * 8u) & 0xFFu) << (i % 4u * 8u);
    }
    return from_words(words);
#elif BITS == 64
    return uvec2(words$row[address / 4u], words$row[address / 4u + 1u]);
#else
    return wrap(words$row[address / 4u] >> (address & (4u - BYTES)) * 8u);
#endif
}
