# The noted calls that have yet to run.

cdef enum:
    LONGEST_TAPE = 256  # calls
    LONGEST_NUMBER = 10  # bytes, in a key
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
    npy_intp signature  # its number
    bint raises_late  # it has not been checked, so its exception comes when the tape runs


cdef inline void *grown(void *items, int *room, int needed, size_t size) except NULL:
    if needed > room[0]:
        items = realloc(items, 2 * needed * size + 64 * size)
        if items == NULL:
            raise MemoryError
        room[0] = 2 * needed + 64
    return items


cdef inline uint8_t *spelt(uint8_t *end, int64_t number) noexcept:
    """Appends a number in as few bytes as it needs: seven bits each, with the sign lowest."""
    cdef uint64_t rest = <uint64_t>number << 1 ^ <uint64_t>(number >> 63)
    while rest >= 0x80:
        end[0], end, rest = <uint8_t>rest | 0x80, end + 1, rest >> 7
    end[0] = <uint8_t>rest
    return end + 1


@cython.final
@cython.internal
@cython.no_gc
cdef class Tape:
    cdef uint64_t serial
    cdef list signatures, blocks, numbers
    cdef list places  # for `explain`: each call's file and line
    cdef Noted *calls
    cdef Argument *arguments
    cdef uint64_t *bits  # of each number
    cdef int length, argument_count, block_count, number_count
    cdef int call_room, argument_room, bits_room
    cdef npy_intp work  # the bytes that NumPy would read and write
    cdef npy_intp copied_bytes  # of operands that were copied to keep their values
    cdef bint is_flat  # every array is contiguous, whole, and of one shape
    cdef int first_array
    cdef bint writes_real_memory, has_foreign_loop, has_doubts, has_unchecked_call
    cdef bint has_warnings  # known only on a device
    cdef object strict_errstate  # if a floating-point error would be an exception

    def __cinit__(self):
        self.signatures, self.blocks, self.numbers = [], [], []
        self.is_flat, self.first_array = True, -1

    def __dealloc__(self):
        free(self.calls)
        free(self.arguments)
        free(self.bits)

    cdef inline bint may_need_replay(self) noexcept:
        """Whether a pass may meet values for which NumPy must make all the calls after all."""
        return self.has_doubts or self.strict_errstate is not None

    cdef inline bint may_raise(self) noexcept:
        return self.has_unchecked_call or self.strict_errstate is not None

    cdef inline void leave_last_call_unchecked(self) noexcept:
        self.calls[self.length - 1].raises_late = self.has_unchecked_call = self.has_doubts = True

    cdef inline Block block(self, int slot):
        return <Block>self.borrowed(slot)

    cdef inline PyObject *borrowed(self, int slot) noexcept:
        return PyList_GetItem(self.blocks, slot)

    cdef inline bint holds(self, Block block) noexcept:
        return block.serial == self.serial

    cdef int start_call(self, Signature signature, int muted) except -1:
        self.arguments = <Argument *>grown(
            self.arguments, &self.argument_room,
            self.argument_count + signature.nin + signature.nout, sizeof(Argument),
        )
        self.calls = <Noted *>grown(self.calls, &self.call_room, self.length + 1, sizeof(Noted))
        self.signatures.append(signature)
        self.is_flat &= not (signature.operation.takes_table or signature.operation.folds)
        self.has_foreign_loop |= signature.is_foreign
        self.has_doubts |= signature.doubts
        self.calls[self.length] = Noted(
            self.argument_count, self.number_count, muted, signature.number, False
        )
        self.length += 1
        return 0

    cdef int add_number(self, number, uint64_t bits) except -1:
        cdef int position = self.number_count
        self.bits = <uint64_t *>grown(self.bits, &self.bits_room, position + 1, sizeof(uint64_t))
        self.bits[position] = bits
        self.numbers.append(number)
        self.number_count += 1
        self.arguments[self.argument_count].slot = ~position
        self.argument_count += 1
        return 0

    cdef int add_view(self, Block block, const Layout *layout, npy_intp itemsize) except -1:
        if not self.holds(block):
            block.serial, block.slot, block.is_written = self.serial, self.block_count, False
            # Offsets count from the first view, so a loop over chunks of an array has one plan.
            block.first_offset = 0 if block.array is None else layout.offset
            block.first_itemsize = itemsize
            self.blocks.append(block)
            self.block_count += 1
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

    cdef bint has_writes_beside(self, Block read) noexcept:
        """Whether a waiting call writes to a block's memory through another block."""
        cdef PyObject *block
        cdef int slot
        for slot in range(self.block_count if self.writes_real_memory else 0):
            block = self.borrowed(slot)
            if (<Block>block).is_written and block != <PyObject *>read:
                if read.overlaps(<Block>block):
                    return True
        return False

    cdef bint has_alias_of(self, Block written) noexcept:
        cdef PyObject *block
        cdef int slot
        for slot in range(self.block_count):
            block = self.borrowed(slot)
            if block != <PyObject *>written and written.overlaps(<Block>block):
                return True
        return False

    cdef npy_intp abandoned_bytes(self) noexcept:
        """The memory that only the tape keeps, and that the plain function has freed by now."""
        cdef npy_intp total = self.copied_bytes
        cdef PyObject *block
        cdef int slot
        for slot in range(self.block_count):
            block = self.borrowed(slot)
            if (<Block>block).array is not None and (<Block>block).is_own:
                total += (<Block>block).nbytes() if references_to(block) == 1 else 0
        return total

    cdef bytes block_facts(self):
        """A block is live while any stand-in has it."""
        cdef bytes facts = PyBytes_FromStringAndSize(NULL, self.block_count)
        cdef char *fact = PyBytes_AsString(facts)
        cdef PyObject *block
        cdef bint is_live
        cdef int slot
        for slot in range(self.block_count):
            block = self.borrowed(slot)
            is_live = references_to(block) > 1
            if (<Block>block).resident is not None:
                fact[slot] = IS_REAL | IS_LIVE
            elif (<Block>block).array is None:
                fact[slot] = IS_LIVE * is_live | IS_ZEROED * (<Block>block).is_zeroed
            elif is_live or not (<Block>block).is_own or not (<Block>block).is_private():
                fact[slot] = IS_REAL | IS_LIVE
            else:
                fact[slot] = IS_REAL | IS_SPARE
        return facts

    cdef bytes key(self, const char *facts, int mode, int first):
        """All that a plan for the calls from `first` on depends on, but the numbers.

        It is hashed in each flush, so it is short. With no `facts` it serves a proof, and says
        only which arguments share a block, so that the turns of a loop are alike.
        """
        cdef int i, axis, first_argument = self.calls[first].first_argument
        cdef npy_intp most = 2 + self.length + self.block_count
        most += (self.argument_count - first_argument) * (1 if self.is_flat else 3 + 2 * MOST_AXES)
        cdef uint8_t *start = <uint8_t *>malloc(most * LONGEST_NUMBER)
        if start == NULL:
            raise MemoryError
        cdef npy_intp size_class = self.is_flat, size = self.flat_size() // LARGE_FLAT_SIZE
        cdef const Argument *argument
        cdef const Layout *layout
        while size:
            size_class, size = size_class + 1, size >> 2
        cdef uint8_t *end = spelt(start, 4 * size_class + mode if facts else -1 - self.is_flat)
        end = spelt(end, self.length - first)
        for i in range(first, self.length):
            end = spelt(end, self.calls[i].signature * 32 + self.calls[i].muted)
        for i in range(self.block_count if facts else 0):
            end = spelt(end, facts[i] + 16 * (not self.is_flat) * (<Block>self.borrowed(i)).nbytes())
        for i in range(first_argument, self.argument_count):
            argument, layout = &self.arguments[i], &self.arguments[i].layout
            if argument.slot < 0:
                end = spelt(end, -1)
                continue
            end = spelt(end, argument.slot if facts else self.last_use_before(i, first_argument))
            if not self.is_flat:
                end = spelt(end, layout.offset - (<Block>self.borrowed(argument.slot)).first_offset)
                end = spelt(end, layout.ndim)
                for axis in range(layout.ndim):
                    end = spelt(spelt(end, layout.shape[axis]), layout.strides[axis])
        try:
            return PyBytes_FromStringAndSize(<char *>start, end - start)
        finally:
            free(start)

    cdef inline int last_use_before(self, int argument, int first) noexcept:
        """How far back, from `first` on, an argument's block was last used, or 0."""
        cdef int earlier
        for earlier in range(argument - 1, first - 1, -1):
            if self.arguments[earlier].slot == self.arguments[argument].slot:
                return argument - earlier
        return 0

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
