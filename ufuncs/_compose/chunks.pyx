"""Runs one plan over one chunk of elements. `lowering/plans.py` says what a plan is."""

from cpython.bytearray cimport PyByteArray_AsString
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from ufuncs._engine.interpreter.code cimport MOST_OPERANDS, Code

import numpy as np

cdef extern from "Python.h":
    int run_signal_handlers "PyErr_CheckSignals" () noexcept
    void *pending_error "PyErr_Occurred" () noexcept

cdef extern from "ufuncs/thread.h" nogil:
    int uf_peek(const int *at)

cdef enum:
    FEWEST_FOR_VECTORS = 5
    FEWEST_TO_PACK = 24  # shorter blocks are padded, and take no less time
    # A round costs its elements, and as much as this many more. A budget lasts some milliseconds.
    ROUND_OVERHEAD = 128
    BUDGET = 1 << 22
    ROUNDS_ASSUMED = 8  # for the pool's estimate of work

ctypedef fused item_t:
    uint8_t
    uint16_t
    uint32_t
    uint64_t


cdef bint is_interrupted() noexcept nogil:
    """Runs the handlers of any signals, and tells whether one raised an exception."""
    with gil:
        return run_signal_handlers() != 0


cdef inline void move_items(
    item_t *to, const item_t *source, const uint16_t *positions, ptrdiff_t n, bint packs
) noexcept nogil:
    cdef ptrdiff_t i
    if packs:
        for i in range(n):
            to[i] = source[positions[i]]
    else:
        for i in range(n):
            to[positions[i]] = source[i]


cdef void move(
    char *to, char *source, ptrdiff_t size, const uint16_t *positions, ptrdiff_t n, bint packs
) noexcept nogil:
    """Packs the elements at `positions`, or spreads them there. With none, it is a plain copy."""
    if positions == NULL:
        memcpy(to, source, n * size)
    elif size == 8:
        move_items(<uint64_t *>to, <uint64_t *>source, positions, n, packs)
    elif size == 4:
        move_items(<uint32_t *>to, <uint32_t *>source, positions, n, packs)
    elif size == 2:
        move_items(<uint16_t *>to, <uint16_t *>source, positions, n, packs)
    else:
        move_items(<uint8_t *>to, <uint8_t *>source, positions, n, packs)


cdef inline ptrdiff_t count_set(const char *flags, ptrdiff_t n) noexcept nogil:
    """Each byte is 0 or 1, so no byte of a sum of 128 words overflows."""
    cdef uint64_t sums = 0, every_other = 0x00FF00FF00FF00FFULL
    cdef ptrdiff_t i, count
    for i in range(n >> 3):
        sums += (<const uint64_t *>flags)[i]
    count = ((sums & every_other) + (sums >> 8 & every_other)) * 0x0001000100010001ULL >> 48
    for i in range(n & -8, n):
        count += flags[i]
    return count


cdef inline void list_set(const char *flags, ptrdiff_t n, uint16_t *positions) noexcept nogil:
    cdef ptrdiff_t i, count = 0
    for i in range(n):
        positions[count] = <uint16_t>i
        count += flags[i]


cdef unsigned spend(Desk *desk, ptrdiff_t elements) noexcept nogil:
    """Only the caller's thread sees Ctrl-C. So once that is waiting, others hand long work back."""
    desk.budget += elements + ROUND_OVERHEAD
    if desk.budget < BUDGET:
        return 0
    desk.budget = 0
    if uf_peek(&desk.progress.is_halted):
        return GIVEN_UP
    if desk.is_caller:
        return RAISED if is_interrupted() else 0
    return 0 if uf_peek(&desk.progress.caller_is_busy) else GIVEN_UP


cdef unsigned run_loop(
    Desk *desk, const Part *loop, const uf_table *tables, ptrdiff_t whole
) noexcept nogil:
    """Repeats the body while any element goes on, and packs those once half have left."""
    cdef char **slots = desk.slots
    cdef uint16_t *listed = <uint16_t *>slots[loop.positions]
    cdef uint16_t *kept = listed + SLOT_ELEMENTS + 1
    cdef uint16_t *positions = NULL  # where each element lies outside the loop
    cdef const ptrdiff_t *row
    cdef ptrdiff_t i, count, n = count_set(slots[loop.enters], whole)
    cdef unsigned errors = 0
    if n < whole:
        positions = listed
        list_set(slots[loop.enters], whole, positions)
        for i in range(loop.exit_count):
            memset(slots[loop.exits[3 * i + 1]], 0, whole * loop.exits[3 * i + 2])
    for i in range(loop.entry_count):
        row = loop.entries + 3 * i
        move(slots[row[1]], slots[row[0]], row[2], positions, n, True)
    while n:
        errors |= run_parts(desk, loop.body, tables, n)
        if not errors & UNFINISHED:
            errors |= spend(desk, n)
        if errors & UNFINISHED:
            break
        for i in range(loop.swap_count):
            row = loop.swaps + 2 * i
            slots[row[0]], slots[row[1]] = slots[row[1]], slots[row[0]]
        count = count_set(slots[loop.again], n)
        if count and (2 * count > n or n <= FEWEST_TO_PACK):
            continue
        for i in range(loop.exit_count):
            row = loop.exits + 3 * i
            move(slots[row[1]], slots[row[0]], row[2], positions, n, False)
        if count:
            list_set(slots[loop.again], n, kept)
            for i in range(loop.entry_count):
                row = loop.entries + 3 * i
                move(slots[row[1]], slots[row[1]], row[2], kept, count, True)
            if positions == NULL:
                memcpy(listed, kept, 2 * count)
            else:
                move(<char *>listed, <char *>listed, 2, kept, count, True)
            positions = listed
        n = count
    return errors


cdef unsigned run_program(
    Desk *desk, const Part *part, const uf_table *tables, ptrdiff_t n
) noexcept nogil:
    cdef uf_operand operands[MOST_OPERANDS]
    cdef uf_extent axes[MOST_OPERANDS]
    cdef const uf_program *program = &(<Code>part.code).program
    cdef ptrdiff_t i, slot
    for i in range(program.nin + program.nout):
        slot = part.operands[i]
        axes[i] = uf_extent(
            n, desk.steps[slot] if slot < desk.operand_count else program.places[i].size
        )
        operands[i] = uf_operand(desk.slots[slot], 1, &axes[i], False)
    cdef uf_call call = uf_call(program, &operands[0], tables, desk.bytes)
    cdef int machine = UF_VECTOR_MACHINE
    if desk.in_order or n < FEWEST_FOR_VECTORS or not (<Code>part.code).keeps_promise(&call):
        machine = UF_SINGLE_MACHINE
    cdef unsigned errors = (<Code>part.code).machines[machine].run(&call, 0, n, desk.machine_memory)
    if (<Code>part.code).may_raise:
        with gil:
            if pending_error() != NULL:
                return RAISED
    return errors


cdef unsigned run_parts(
    Desk *desk, const Part *part, const uf_table *tables, ptrdiff_t n
) noexcept nogil:
    cdef unsigned errors = 0
    while part != NULL and not errors & UNFINISHED:
        if part.code == NULL:
            errors |= run_loop(desk, part, tables, n)
        else:
            errors |= run_program(desk, part, tables, n)
        part = part.next
    return errors


cdef int check_raised(int status) except -1:
    return status


cdef class LoadedPlan:
    """A `Plan` as C structures."""

    def __init__(self, plan):
        self.codes, self.memory = [], [plan.tables]
        self.slot_count, self.may_reject = plan.slot_count, plan.may_reject
        self.is_quiet = plan.is_quiet
        self.tables = <uf_table *>self.keep([(x.ctypes.data, x.itemsize) for x in plan.tables])
        self.first = self.load(plan.parts)
        self.work *= ROUNDS_ASSUMED if self.has_loops else 1
        self.has_loops |= len(plan.parts) > 1  # values pass through slots all the same
        self.link()

    cdef void *keep(self, content) except NULL:
        """Integers as a C array, which is freed with the plan."""
        self.memory.append(bytearray(np.array(content, np.intp).tobytes() + b"\0"))
        return PyByteArray_AsString(self.memory[-1])

    cdef Part *load(self, parts) except? NULL:
        cdef Part *first = NULL
        cdef Part *part
        cdef Code code
        for source in reversed(parts):
            part = <Part *>self.keep([0] * <int>(sizeof(Part) // sizeof(ptrdiff_t) + 1))
            part.next, first = first, part
            if hasattr(source, "code"):
                code = source.code
                self.codes.append(code)
                part.code, part.operands = <PyObject *>code, <ptrdiff_t *>self.keep(source.operands)
                self.work += code.work
                self.may_raise |= code.may_raise
                continue
            part.entries = <ptrdiff_t *>self.keep(source.entries)
            part.exits = <ptrdiff_t *>self.keep(source.exits)
            part.swaps = <ptrdiff_t *>self.keep(source.swaps)
            part.entry_count, part.exit_count = len(source.entries), len(source.exits)
            part.swap_count, part.positions = len(source.swaps), source.positions
            part.enters, part.again, part.body = source.enters, source.again, self.load(source.body)
            self.has_loops = True
        return first

    cdef int link(self) except -1:
        cdef Code code
        cdef int machine
        for code in self.codes:
            code.link()
            for machine in range(UF_MACHINES):
                # Other threads may be reading it, so it is written only for a new target.
                if code.scratch_bytes[machine] > self.machine_bytes:
                    self.machine_bytes = code.scratch_bytes[machine]
        return 0

    cdef unsigned run(self, Desk *desk, ptrdiff_t n) noexcept nogil:
        """Returns error bits."""
        cdef unsigned errors = run_parts(desk, self.first, self.tables, n)
        return errors | UF_REJECTED if self.is_quiet and errors & UF_FLOAT_ERRORS else errors

    def run_once(self, list operands):
        """Run one element, whose operands are bytearrays. Only an exception is reported."""
        self.link()
        memory = operands + [bytearray(SLOT_BYTES) for _ in range(len(operands), self.slot_count)]
        memory += [bytearray(self.machine_bytes + 1), bytearray(self.slot_count * sizeof(char *))]
        memory.append(bytearray(len(operands) * sizeof(ptrdiff_t)))
        cdef Progress progress = Progress(False, False)
        cdef Desk desk = Desk(
            <char **>PyByteArray_AsString(memory[-2]), <ptrdiff_t *>PyByteArray_AsString(memory[-1]),
            len(operands), 0, True, True, &progress, PyByteArray_AsString(memory[-3]), 0,
        )
        for i in range(self.slot_count):
            desk.slots[i] = PyByteArray_AsString(memory[i])
        check_raised(-1 if self.run(&desk, 1) & RAISED else 0)
