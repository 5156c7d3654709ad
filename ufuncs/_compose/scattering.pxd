from libc.stdint cimport int64_t, uint32_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy

from ufuncs._compose.runner cimport Runner
from ufuncs._engine.interpreter.code cimport Scratch

cdef enum:
    BATCH = 256
    STAMPS = 8192  # indices that are this far apart count as equal

cdef struct Batch:
    int64_t olds[BATCH]
    int64_t values[BATCH]
    int64_t news[BATCH]
    char *places[BATCH]
    uint32_t stamps[STAMPS]  # for each index, the last batch that had it


cdef inline void move(void *to, const void *source, ptrdiff_t size) noexcept nogil:
    if size == 8:
        memcpy(to, source, 8)
    elif size == 4:
        memcpy(to, source, 4)
    else:
        memcpy(to, source, size)


cdef inline int scatter(Runner runner, char **args, ptrdiff_t n, const ptrdiff_t *steps) except -1:
    """`ufunc.at` along one axis. Elements run together for as long as no index comes twice.

    The operands are the target, the indices and the values. The target's length follows their steps.
    """
    cdef Batch *batch = <Batch *>calloc(1, sizeof(Batch))
    if batch == NULL:
        raise MemoryError
    cdef Scratch scratch = Scratch(NULL, 0)
    cdef ptrdiff_t i = 0, k, count, index, size = runner.sizes[0], value_size = runner.sizes[1]
    cdef char *operands[3]
    operands[:] = [<char *>batch.olds, <char *>batch.values, <char *>batch.news]
    cdef uint32_t stamp = 0
    cdef int errors = 0
    try:
        while i < n:
            count, stamp = 0, stamp % <uint32_t>0x7FFFFFFF + 1
            while i < n and count < BATCH:
                index = (<const ptrdiff_t *>(args[1] + i * steps[1]))[0]
                index += steps[3] if index < 0 else 0
                if count and batch.stamps[index & (STAMPS - 1)] == stamp:
                    break
                batch.stamps[index & (STAMPS - 1)] = stamp
                batch.places[count] = args[0] + index * steps[0]
                move(operands[0] + count * size, batch.places[count], size)
                move(operands[1] + count * value_size, args[2] + i * steps[2], value_size)
                i, count = i + 1, count + 1
            errors |= runner.run(operands, count, runner.sizes, &scratch)
            for k in range(count):
                move(batch.places[k], operands[2] + k * size, size)
    finally:
        free(scratch.memory)
        free(batch)
    return errors
