#version 430
// The frame of every shader; _shader.py fills in the blanks. An invocation makes one chunk of each
// result. It reads all its inputs before it writes, so a result may lie where an input does.
// A shader that folds takes several steps, and hands its last result on from each to the next.

$settings

#if NATIVE_INT64
#extension GL_ARB_gpu_shader_int64 : require
#endif

layout(local_size_x = GROUP_SIZE) in;

// Row 0 is (flags to report, indexes, steps, 0). A row for each number follows, then one for each
// array and table, and then axes. Places count from the start of a buffer's window.
//   number = (its two words, those of its multiplier if it is a divisor)
//   packed array = (its first chunk, chunks a step, 0, 0)
//   table = (its first byte, bytes an item, 0, 0)
layout(std140, binding = 0) uniform Parameters { uvec4 parameters[PARAMETER_ROWS]; };

#if HAS_FLAGS
layout(std430, binding = 0) coherent buffer Status { uint status; };
#endif

#define PACKED(row) (parameters[row].x + turn * parameters[row].y + gl_GlobalInvocationID.x)

$library

$buffers

void main() {
    uint first = gl_GlobalInvocationID.x * LANES;
    if (first >= parameters[0].y) return;
    uint count = min(parameters[0].y - first, LANES), flags = 0u, turn = 0u;
$before

#if FOLDS
    for (; turn < parameters[0].z; ++turn)
#endif
    {
$fetch
        for (uint lane = 0u; lane < PASSES; ++lane) {
            uint raised = 0u;
$compute
            if (lane < count) flags |= raised;
        }
$store
    }
$after

#if HAS_FLAGS
    // Looking first keeps an array full of zero divisors from queueing on one atomic.
    flags &= parameters[0].x;
    if (flags != 0u && (flags & ~status) != 0u) atomicOr(status, flags);
#endif
}
