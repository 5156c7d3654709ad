# One program over one set of views: a pass over memory, or a part of one.

cdef enum:
    HOLD_GIL_BELOW = 16384  # units of work
    WORK_BETWEEN_SIGNALS = 1 << 27  # for each thread: some tens of milliseconds
    FOLDED_BYTES = 1 << 14  # computed at a time, so that they are folded from the first cache
    MOST_PARTIAL_BYTES = 1 << 16  # of the totals that each thread may keep for itself

# Where an operand lies in one of the tape's blocks, or which of its numbers it is.
cdef struct View:
    ptrdiff_t slot, offset, ndim, is_also_read
    # uf_extent axes[ndim] follow


cdef bytes packed(numbers):
    return np.array(numbers, np.intp).tobytes()


cdef struct Fold:
    const uf_machine *machine
    const uf_call *call
    legacy_loop loop  # total = loop(total, element)
    void *loop_data
    uf_operand totals
    ptrdiff_t itemsize, start, unit
    char *memory  # each thread's: scratch memory, elements, and any totals of its own
    ptrdiff_t share, elements_at, totals_at
    ptrdiff_t totals_offset  # of the first total that this job has, among all


cdef void count_true(
    char **args, const npy_intp *n, const npy_intp *strides, void *data
) noexcept nogil:
    """A loop that adds bytes of 0 or 1 to totals of 64 bits."""
    cdef const unsigned char *truths = <unsigned char *>args[1]
    cdef npy_intp i, start = 0, length = n[0], stride = strides[0]
    cdef unsigned char count
    if stride:
        for i in range(length):
            (<int64_t *>(args[0] + i * stride))[0] += truths[i]
        return
    while start < length:  # a byte holds the count of a short run, so many are added at once
        count = 0
        for i in range(start, min(start + 240, length)):
            count += truths[i]
        (<int64_t *>args[0])[0] += count
        start += 240


cdef void fold_elements(
    const Fold *fold, char *totals, char *elements, ptrdiff_t start, ptrdiff_t stop
) noexcept nogil:
    cdef const uf_extent *axes = fold.totals.axes
    cdef int axis, inner = fold.totals.ndim - 1
    cdef npy_intp strides[3]
    cdef char *args[3]
    cdef npy_intp rest, count
    strides[0], strides[1], strides[2] = axes[inner].step, fold.itemsize, axes[inner].step
    while start < stop:
        args[0], rest = totals, start
        for axis in range(inner, -1, -1):
            args[0] += rest % axes[axis].length * axes[axis].step
            rest //= axes[axis].length
        count = min(stop - start, axes[inner].length - start % axes[inner].length)
        args[1], args[2] = elements, args[0]
        fold.loop(args, &count, strides, fold.loop_data)
        start, elements = start + count, elements + count * fold.itemsize


cdef unsigned fold_part(void *context, ptrdiff_t start, ptrdiff_t stop, int thread) noexcept nogil:
    """Runs the program into a buffer, a little at a time, and folds the buffer into the totals."""
    cdef const Fold *fold = <Fold *>context
    cdef char *memory = fold.memory + thread * fold.share
    cdef char *elements = memory + fold.elements_at
    cdef char *totals = fold.totals.data
    if thread and fold.totals_at:
        totals = memory + fold.totals_at + fold.totals_offset
    cdef uf_call call = fold.call[0]
    cdef int last = call.program.nin + call.program.nout - 1
    cdef uf_operand *operands = <uf_operand *>(elements + FOLDED_BYTES)
    cdef uf_extent row
    cdef ptrdiff_t end
    cdef unsigned errors = 0
    memcpy(operands, call.operands, last * sizeof(uf_operand))
    call.operands = operands
    start, stop = fold.start + start * fold.unit, fold.start + stop * fold.unit
    while start < stop:
        end = min(stop, start + FOLDED_BYTES // fold.itemsize)
        row = uf_extent(end, fold.itemsize)
        operands[last] = uf_operand(
            <char *>(<size_t>elements - <size_t>(start * fold.itemsize)), 1, &row, False
        )
        errors |= fold.machine.run(&call, start, end, memory)
        fold_elements(fold, totals, elements, start, end)
        start = end
    return errors


@cython.final
cdef class Job:
    """A view is (slot, offset, axes, is_also_read), and a table is (slot, offset, stride).

    The slot of a number is the complement of its position. With a `fold`, the last output holds
    contiguous totals, and the program's values are folded into them. A fold is a ufunc, the type
    numbers of its loop, and whether the values are bytes to be counted.
    """

    cdef Code code
    cdef readonly ptrdiff_t size
    cdef bytes views, tables
    cdef legacy_loop fold_loop, merge_loop
    cdef void *loop_data
    cdef bint is_idempotent

    def __init__(self, Code code, ptrdiff_t size, views, tables, fold=None):
        if len(views) != code.program.nin + code.program.nout or len(tables) > MOST_OPERANDS:
            raise ValueError("a job's operands do not match its program")
        numbers = []
        for slot, offset, axes, is_also_read in views:
            numbers += slot, offset, len(axes), is_also_read
            for axis in axes:
                numbers += axis
        self.code, self.size, self.views, self.tables = code, size, packed(numbers), packed(tables)
        cdef UFunc *ufunc
        cdef int loop
        if fold is not None:
            owner, type_numbers, counts = fold
            ufunc = <UFunc *>owner
            loop = find_loop(ufunc, type_numbers)
            if loop < 0:
                raise TypeError(f"NumPy offers no inner loop of {owner}")
            self.is_idempotent = owner is not np.add and owner is not np.bitwise_xor
            self.merge_loop = ufunc.functions[loop]
            self.fold_loop = count_true if counts else self.merge_loop
            self.loop_data = ufunc.data[loop] if ufunc.data != NULL else NULL

    cdef inline char *address(self, Tape tape, ptrdiff_t slot, ptrdiff_t offset) except NULL:
        if slot < 0:
            return <char *>&tape.bits[~slot]
        cdef Block block = tape.block(slot)
        if block.array is None:
            block.allocate(True)
        return block.start() + block.first_offset + offset

    cdef int run(self, Tape tape) except -1:
        """Returns error bits."""
        cdef Code code = self.code
        cdef int i, count = code.program.nin + code.program.nout
        cdef ptrdiff_t table_count = len(self.tables) // (3 * sizeof(ptrdiff_t))
        cdef ptrdiff_t flat_size = tape.flat_size()
        cdef const View *view = <View *>PyBytes_AsString(self.views)
        cdef const ptrdiff_t *table = <ptrdiff_t *>PyBytes_AsString(self.tables)
        cdef uf_operand *operands = <uf_operand *>malloc(
            count * (sizeof(uf_operand) + sizeof(uf_extent)) + table_count * sizeof(uf_table) + 1
        )
        if operands == NULL:
            raise MemoryError
        cdef uf_extent *extents = <uf_extent *>(operands + count)
        cdef uf_table *tables = <uf_table *>(extents + count)
        cdef uf_call call = uf_call(&code.program, operands, tables, 0)
        try:
            for i in range(count):
                operands[i] = uf_operand(
                    self.address(tape, view.slot, view.offset), <int>view.ndim,
                    <uf_extent *>(view + 1), view.is_also_read,
                )
                view = <View *>(operands[i].axes + view.ndim)
                if flat_size:
                    extents[i] = uf_extent(flat_size, operands[i].axes[0].step)
                    operands[i].axes = &extents[i]
            for i in range(table_count):
                tables[i].data, tables[i].step = self.address(tape, table[0], table[1]), table[2]
                table += 3
            code.link()
            if self.fold_loop != NULL:
                return self.fold(&call, tape.block(tape.arguments[tape.argument_count - 1].slot))
            return self.run_in_slices(&call, flat_size or self.size)
        finally:
            free(operands)

    cdef inline ptrdiff_t slice_length(self, int threads) noexcept:
        """The elements between two looks for Ctrl-C."""
        return (WORK_BETWEEN_SIGNALS // self.code.work // 4096 + 1) * 4096 * threads

    cdef int run_in_slices(self, uf_call *call, ptrdiff_t size) except -1:
        cdef Code code = self.code
        cdef Scratch scratch = Scratch(NULL, 0)
        cdef ptrdiff_t start = 0, stop, length
        cdef int errors = 0
        try:
            if size < HOLD_GIL_BELOW and size * code.work < HOLD_GIL_BELOW:
                return code.run(call, 0, size, False, &scratch)
            length = self.slice_length(code.threads_for(size))
            while start < size:
                stop = start + min(length, size - start)
                with nogil:
                    errors |= code.run(call, start, stop, False, &scratch)
                PyErr_CheckSignals()
                start = stop
            return errors
        finally:
            free(scratch.memory)

    cdef int fold(self, const uf_call *call, Block totals) except -1:
        """Threads take whole rows where those have totals of their own, and else keep copies."""
        cdef Code code = self.code
        cdef int last = code.program.nin + code.program.nout - 1, errors = 0, thread
        cdef int threads = code.threads_for(self.size)
        cdef npy_intp total_bytes = totals.nbytes(), units, length
        cdef Fold fold
        fold.machine, fold.call = code.machines[UF_VECTOR_MACHINE], call
        fold.loop, fold.loop_data, fold.totals = self.fold_loop, self.loop_data, call.operands[last]
        fold.itemsize, fold.start, fold.unit = code.program.places[last].size, 0, 1
        fold.elements_at = (code.scratch_bytes[UF_VECTOR_MACHINE] + 63) // 64 * 64
        fold.share = fold.elements_at + FOLDED_BYTES + MOST_OPERANDS * sizeof(uf_operand)
        fold.totals_at, fold.totals_offset = 0, fold.totals.data - totals.start()
        if fold.totals.axes[0].step and fold.totals.axes[0].length >= 8 * threads:
            fold.unit = self.size // fold.totals.axes[0].length
        elif total_bytes <= MOST_PARTIAL_BYTES:
            fold.totals_at, fold.share = fold.share, fold.share + (total_bytes + 63) // 64 * 64
        else:
            threads = 1
        cdef char *memory = <char *>malloc(threads * fold.share + 64)
        if memory == NULL:
            raise MemoryError
        fold.memory = memory + (0 - <size_t>memory) % 64
        cdef npy_intp strides[3]
        cdef char *args[3]
        try:
            for thread in range(1, threads if fold.totals_at else 0):
                args[1] = fold.memory + thread * fold.share + fold.totals_at
                if self.is_idempotent:  # so what the totals hold already may count twice
                    memcpy(args[1], totals.start(), total_bytes)
                else:
                    memset(args[1], 0, total_bytes)
            length = max(self.slice_length(threads) // fold.unit, threads)
            while fold.start < self.size:
                units = min(length, (self.size - fold.start) // fold.unit)
                with nogil:
                    errors |= run_split(fold_part, &fold, units, threads)
                PyErr_CheckSignals()
                fold.start += units * fold.unit
            strides[0] = strides[1] = strides[2] = (<cnp.dtype>totals.dtype).itemsize
            args[0] = args[2] = totals.start()
            for thread in range(1, threads if fold.totals_at else 0):
                args[1] = fold.memory + thread * fold.share + fold.totals_at
                self.merge_loop(args, &totals.layout.size, strides, self.loop_data)
            return errors
        finally:
            free(memory)
