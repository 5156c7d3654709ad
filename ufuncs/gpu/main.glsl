#version 430
// The frame of every shader; _shader.py fills in the blanks. An invocation makes one chunk of each
// result. It reads all its inputs before it writes, so a result may share a packed input's buffer.

$settings

#if NATIVE_INT64
#extension GL_ARB_gpu_shader_int64 : require
#endif

layout(local_size_x = GROUP_SIZE) in;

// Indexes count from the start of the dispatch's first chunk.
//   row 0 = (first index, end index, flags to report, 0)
//   row 1 = where index 0 lies in a packed array's window, for items of 1, 2, 4 and 8 bytes
// A row for each input follows, then axes.
layout(std140, binding = 0) uniform Parameters { uvec4 parameters[PARAMETER_ROWS]; };

#if HAS_FLAGS
layout(std430, binding = 0) coherent buffer Status { uint status; };
#endif

$library

$buffers

void main() {
    uint begin = parameters[0].x, end = parameters[0].y;
    uint first = gl_GlobalInvocationID.x * LANES;
    if (first >= end) return;
    uint low = max(first, begin) - first, high = min(end - first, LANES);
    uvec4 position = parameters[1] / LANES + gl_GlobalInvocationID.x;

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

#if HAS_FLAGS
    // Looking first keeps an array full of zero divisors from queueing on one atomic.
    flags &= parameters[0].z;
    if (flags != 0u && (flags & ~status) != 0u) atomicOr(status, flags);
#endif
}
