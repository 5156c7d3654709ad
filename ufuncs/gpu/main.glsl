#version 430
// The frame of every shader; _shader.py fills in the blanks. An invocation makes one chunk of each
// result. It reads all its inputs before it writes, so a result may share a packed input's buffer.

$settings

#if NATIVE_INT64
#extension GL_ARB_gpu_shader_int64 : require
#endif

layout(local_size_x = GROUP_SIZE) in;

const uint LANES = uint(128 / BITS);

// Row 0 is (first index, end index, flags to report, 0). A row for each input follows, then axes.
layout(std140, binding = 0) uniform Parameters { uvec4 parameters[PARAMETER_ROWS]; };

#if DIVIDES
layout(std430, binding = 0) coherent buffer Status { uint status; };
#endif

$library

$buffers

// The first and last chunks may hold padding, or elements that belong to another dispatch.
uvec4 merge(uvec4 before, uvec4 after, uint low, uint high) {
    uvec4 mask = uvec4(0u);
    for (uint lane = low; lane < high; ++lane) put_lane(mask, lane, ~ZERO);
    return (before & ~mask) | (after & mask);
}

void main() {
    uint begin = parameters[0].x, end = parameters[0].y;
    uint position = begin / LANES + gl_GlobalInvocationID.x;
    uint first = position * LANES;
    if (first >= end) return;
    uint low = max(first, begin) - first, high = min(end - first, LANES);

$fetch

    uint flags = 0u;
    for (uint lane = 0u; lane < PASSES; ++lane) {
        uint raised = 0u;
$compute
        if (lane >= low && lane < high) flags |= raised;
    }

    if (high - low != LANES) {
$merge
    }
$store

#if DIVIDES
    // Looking first keeps an array full of zero divisors from queueing on one atomic.
    flags &= parameters[0].z;
    if (flags != 0u && (flags & ~status) != 0u) atomicOr(status, flags);
#endif
}
