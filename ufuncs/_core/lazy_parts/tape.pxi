# The noted calls that have yet to run.

cdef enum:
    LONGEST_TAPE = 256  # calls
    FLOAT_ERRORS = 15
    IS_STRICT = 16  # an error in this call would be an exception
    LARGE_FLAT_SIZE = 1 << 14  # elements; a flat plan serves all smaller sizes

cpdef enum BlockFacts:
    IS_REAL = 1  # it has memory already
    IS_LIVE = 2  # its values are wanted after the tape has run
    IS_ZEROED = 4
    IS_SPARE = 8  # real but not live, so that a result may take over its memory

cdef struct Argument:
    int slot  # of its block, or the complement of a number's position
    Layout layout

cdef struct Noted:
    int first_argument, first_number
    int muted  # error bits, and IS_STRICT


cdef void *grown(void *items, int *room, int needed, size_t size) except NULL:
    if needed > room[0]:
        items = realloc(items, 2 * needed * size + 64 * size)
        if items == NULL:
            raise MemoryError
        room[0] = 2 * needed + 64
    return items


@cython.final
@cython.internal
@cython.no_gc
cdef class Tape:
    cdef uint64_t serial
    cdef list signatures, blocks, numbers
    cdef list places  # for `explain`: each call's file and line
    cdef Noted calls[LONGEST_TAPE]
    cdef Argument *arguments
    cdef uint64_t *bits  # of each number
    cdef int length, argument_count, argument_room, bits_room
    cdef npy_intp work  # the bytes that NumPy would read and write
    cdef npy_intp copied_bytes  # of operands that were copied to keep their values
    cdef bint is_flat  # every array is contiguous, whole, and of one shape
    cdef int first_array
    cdef bint writes_real_memory, has_foreign_loop, has_doubts
    cdef object strict_errstate  # if a floating-point error would be an exception

    def __cinit__(self):
        self.signatures, self.blocks, self.numbers = [], [], []
        self.is_flat, self.first_array = True, -1

    def __dealloc__(self):
        free(self.arguments)
        free(self.bits)

    cdef inline bint may_need_replay(self) noexcept:
        """Whether a pass may meet values for which NumPy must make all the calls after all."""
        return self.has_doubts or self.strict_errstate is not None

    cdef inline Block block(self, int slot):
        return <Block>self.blocks[slot]

    cdef inline bint holds(self, Block block) noexcept:
        return block.serial == self.serial

    cdef inline bint is_referenced(self, int slot) noexcept:
        """Whether any stand-in still has the block."""
        return references_to(PyList_GetItem(self.blocks, slot)) > 1

    cdef int start_call(self, Signature signature, int muted) except -1:
        self.arguments = <Argument *>grown(
            self.arguments, &self.argument_room,
            self.argument_count + signature.nin + signature.nout, sizeof(Argument),
        )
        self.signatures.append(signature)
        self.has_foreign_loop |= signature.is_foreign
        self.has_doubts |= signature.doubts
        self.calls[self.length] = Noted(self.argument_count, len(self.numbers), muted)
        self.length += 1
        return 0

    cdef int add_number(self, number, uint64_t bits) except -1:
        cdef int position = len(self.numbers)
        self.bits = <uint64_t *>grown(self.bits, &self.bits_room, position + 1, sizeof(uint64_t))
        self.bits[position] = bits
        self.numbers.append(number)
        self.arguments[self.argument_count].slot = ~position
        self.argument_count += 1
        return 0

    cdef int add_view(self, Block block, const Layout *layout, npy_intp itemsize) except -1:
        if not self.holds(block):
            block.serial, block.slot, block.is_written = self.serial, len(self.blocks), False
            # Offsets count from the first view, so a loop over chunks of an array has one plan.
            block.first_offset = 0 if block.array is None else layout.offset
            block.first_itemsize = itemsize
            self.blocks.append(block)
        cdef Argument *argument = &self.arguments[self.argument_count]
        argument.slot, argument.layout = block.slot, layout[0]
        if self.first_array < 0:
            self.first_array = self.argument_count
        self.argument_count += 1
        self.work += min(layout.size, <npy_intp>1 << 26) * itemsize
        self.is_flat = (
            self.is_flat
            and layout.size > 1  # a plan for one element has no strides, so it serves no other size
            and layout.offset == block.first_offset
            and itemsize == block.first_itemsize
            and same_shape(layout, &self.arguments[self.first_array].layout)
            and is_contiguous(layout, itemsize, C_ORDER)
            and (block.array is not None or block.nbytes() == layout.size * itemsize)
        )
        return 0

    cdef inline npy_intp flat_size(self) noexcept:
        return self.arguments[self.first_array].layout.size if self.is_flat else 0

    cdef npy_intp largest_size(self) except -1:
        return max([self.block(slot).layout.size for slot in range(len(self.blocks))])

    cdef bint has_writes_to(self, cnp.ndarray array, Block besides) except -1:
        """Whether a waiting call writes to memory of `array` through another block."""
        cdef Block block
        if self.writes_real_memory:
            for block in self.blocks:
                if block.is_written and block is not besides and block.array is not None:
                    if arrays_overlap(block.array, array):
                        return True
        return False

    cdef bint has_alias_of(self, Block written) except -1:
        cdef Block block
        for block in self.blocks:
            if block is not written and block.array is not None:
                if arrays_overlap(block.array, written.array):
                    return True
        return False

    cdef npy_intp abandoned_bytes(self) except -1:
        """The memory that only the tape keeps, and that the plain function has freed by now."""
        cdef npy_intp total = self.copied_bytes
        cdef int slot
        for slot in range(len(self.blocks)):
            if not self.is_referenced(slot) and self.block(slot).is_own:
                total += self.block(slot).nbytes() if self.block(slot).array is not None else 0
        return total

    cdef bytes block_facts(self):
        cdef bytes facts = PyBytes_FromStringAndSize(NULL, len(self.blocks))
        cdef char *fact = PyBytes_AsString(facts)
        cdef Block block
        cdef bint is_live
        cdef int slot
        for slot in range(len(self.blocks)):
            block = None  # so that its reference is not counted
            is_live = self.is_referenced(slot)
            block = self.block(slot)
            if block.resident is not None:
                fact[slot] = IS_REAL | IS_LIVE
            elif block.array is None:
                fact[slot] = IS_LIVE * is_live | IS_ZEROED * block.is_zeroed
            elif is_live or not block.is_own or not block.is_private():
                fact[slot] = IS_REAL | IS_LIVE
            else:
                fact[slot] = IS_REAL | IS_SPARE
        return facts

    cdef bytes key(self, bytes facts, int mode):
        """All that a plan depends on but the numbers."""
        cdef npy_intp most = 4 + 2 * self.length + self.argument_count + 2 * len(facts)
        if not self.is_flat:
            most += self.argument_count * (2 + 2 * MOST_AXES)
        cdef npy_intp *words = <npy_intp *>malloc(most * sizeof(npy_intp))
        if words == NULL:
            raise MemoryError
        cdef npy_intp *word = words
        cdef npy_intp size_class = self.is_flat, size = self.flat_size() // LARGE_FLAT_SIZE
        cdef const Argument *argument
        cdef const char *fact = facts
        cdef int i, axis
        while size:
            size_class, size = size_class + 1, size >> 2
        word[0], word[1], word[2] = mode, size_class, self.length
        word += 3
        for i in range(self.length):
            word[0] = (<Signature>self.signatures[i]).number * 32 + self.calls[i].muted
            word += 1
        for i in range(len(facts)):
            word[0] = fact[i] + (0 if self.is_flat else 16 * self.block(i).nbytes())
            word += 1
        for i in range(self.argument_count):
            argument = &self.arguments[i]
            word[0] = argument.slot
            word += 1
            if argument.slot >= 0 and not self.is_flat:
                word[0] = argument.layout.offset - self.block(argument.slot).first_offset
                word[1] = argument.layout.ndim
                word += 2
                for axis in range(argument.layout.ndim):
                    word[0], word[1] = argument.layout.shape[axis], argument.layout.strides[axis]
                    word += 2
        try:
            return PyBytes_FromStringAndSize(<char *>words, (word - words) * sizeof(npy_intp))
        finally:
            free(words)

    cdef bytes number_bits(self, int first):
        cdef Py_ssize_t count = len(self.numbers) - first
        return PyBytes_FromStringAndSize(<char *>(self.bits + first), count * sizeof(uint64_t))

    cdef tuple described(self, int first):
        """The calls from `first` on as plain values, with slots and numbers counted from there."""
        cdef Signature signature
        cdef const Argument *argument
        cdef const Layout *layout
        cdef int i, k, slot
        calls, slots = [], {}
        for i in range(first, self.length):
            signature, arguments = self.signatures[i], []
            for k in range(signature.nin + signature.nout):
                argument = &self.arguments[self.calls[i].first_argument + k]
                slot, layout = argument.slot, &argument.layout
                arguments.append(~slot - self.calls[first].first_number if slot < 0 else (
                    slots.setdefault(slot, len(slots)) if first else slot,
                    layout.offset - self.block(slot).first_offset,
                    as_tuple(layout.shape, layout.ndim), as_tuple(layout.strides, layout.ndim),
                ))
            calls.append((signature, self.calls[i].muted & FLOAT_ERRORS, tuple(arguments)))
        return tuple(calls)

    cdef int only_writer(self, Block block) noexcept:
        """The position of the one call that writes to a block, or -1."""
        cdef int position, found = -1
        for position in range(self.length if self.holds(block) else 0):
            if self.writes(position, block.slot):
                if found >= 0:
                    return -1
                found = position
        return found

    cdef bint writes(self, int position, int slot) noexcept:
        cdef Signature signature = <Signature>self.signatures[position]
        cdef int k
        for k in range(signature.nin, signature.nin + signature.nout):
            if self.arguments[self.calls[position].first_argument + k].slot == slot:
                return True
        return False

    cdef bint have_same_values(self, Block a, Block b, int depth) noexcept:
        """Whether two blocks are the results of equal calls, as when `x > 0` is written twice."""
        cdef int first = self.only_writer(a), second = self.only_writer(b), k, position
        if first < 0 or second < 0 or self.signatures[first] is not self.signatures[second]:
            return False
        cdef Signature signature = <Signature>self.signatures[first]
        if not depth or signature.nout > 1 or a.array is not None or b.array is not None:
            return False
        cdef const Argument *left = &self.arguments[self.calls[first].first_argument]
        cdef const Argument *right = &self.arguments[self.calls[second].first_argument]
        for k in range(signature.nin):
            if left[k].slot < 0:
                if self.bits[~left[k].slot] != self.bits[~right[k].slot]:
                    return False
            elif not same_layout(&left[k].layout, &right[k].layout):
                return False
            elif left[k].slot == right[k].slot:
                for position in range(min(first, second), max(first, second) + 1):
                    if self.writes(position, left[k].slot):
                        return False
            elif not (
                self.only_writer(self.block(left[k].slot)) < first
                and self.only_writer(self.block(right[k].slot)) < second
                and self.have_same_values(
                    self.block(left[k].slot), self.block(right[k].slot), depth - 1
                )
            ):
                return False
        k = signature.nin
        return (
            same_layout(&a.layout, &b.layout)
            and same_layout(&left[k].layout, &a.layout) and same_layout(&right[k].layout, &b.layout)
        )

    cdef object real_argument(self, const Argument *argument, dtype):
        if argument.slot < 0:
            return self.numbers[~argument.slot]
        cdef Block block = self.block(argument.slot)
        if type(block.array) is ndarray and dtype is block.dtype:
            if same_layout(&argument.layout, &block.layout):
                return block.array
        return block.view(ndarray, dtype, &argument.layout, True)

    cdef int run_by_numpy(self, int position) except -1:
        """Makes one noted call as the function made it."""
        cdef Signature signature = self.signatures[position]
        cdef const Argument *arguments = &self.arguments[self.calls[position].first_argument]
        cdef const Argument *first_output = arguments + signature.nin
        cdef Block block = self.block(first_output.slot)
        cdef Layout found
        cdef int k
        operands = [
            self.real_argument(arguments + k, signature.dtypes[k]) for k in range(signature.nin)
        ]
        if signature.operation.takes_out:
            signature.operation.run(*operands, out=tuple([
                self.real_argument(first_output + k, signature.dtypes[signature.nin + k])
                for k in range(signature.nout)
            ]))
            return 0
        result = signature.operation.run(*operands)
        for k, array in enumerate(result if type(result) is tuple else (result,)):
            block = self.block(first_output[k].slot)
            read_layout(&found, array, cnp.PyArray_BYTES(array))
            is_as_planned = same_layout(&found, &block.layout) and array.base is None
            if block.array is None and is_as_planned:
                block.adopt(array)
            else:
                dtype = signature.dtypes[signature.nin + k]
                self.real_argument(first_output + k, dtype)[...] = array
        return 0

    cdef bint is_used_whole(self, int position, int slot) noexcept:
        """Whether a call uses a block only as the array that it was made for."""
        cdef Signature signature = <Signature>self.signatures[position]
        cdef const Argument *arguments = &self.arguments[self.calls[position].first_argument]
        cdef int k
        for k in range(signature.nin + signature.nout):
            if arguments[k].slot == slot:
                if not same_layout(&arguments[k].layout, &self.block(slot).layout):
                    return False
        return True

    cdef list last_uses(self):
        cdef list positions = [0] * len(self.blocks)
        cdef int position = self.length - 1, i
        for i in range(self.argument_count - 1, -1, -1):
            position -= i < self.calls[position].first_argument
            if self.arguments[i].slot >= 0 and not positions[self.arguments[i].slot]:
                positions[self.arguments[i].slot] = position
        return positions

    cdef void drop_last_call(self) noexcept:
        self.length -= 1
        self.argument_count = self.calls[self.length].first_argument
        del self.signatures[self.length:]


cdef Tape new_tape():
    cdef Tape tape = Tape.__new__(Tape)
    tape.serial = next(serial_numbers)
    return tape
