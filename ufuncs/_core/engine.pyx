"""Runs a scheduled program as a ufunc: every instruction over one block, then the next block."""

cimport cython
cimport numpy as cnp
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t, uintptr_t
from numpy cimport npy_intp

from ufuncs._core.kernels cimport *
from ufuncs._core.pool cimport run_split, threads_for
from ufuncs._core.targets cimport kernels
from ufuncs._core.ufunc_api cimport *

import numpy as np

cnp.import_array()
cnp.import_ufunc()

cdef enum:
    SCRATCH_BYTES = 32768  # all registers together; about one first-level cache
    BLOCK_BYTES = 8192  # one register, when there are few
    CACHE_LINE = 64
    C_TYPES = 10  # NumPy also tells long from long long, or from int
    OPERAND_LIMIT = 64
    BORROWED = -1

cdef enum Kind:
    OPERAND, CONSTANT, REGISTER

MAX_OPERANDS = OPERAND_LIMIT
MAX_NODES = SCRATCH_BYTES // 8 - OPERAND_LIMIT  # a register holds at least one 64-bit element

cdef struct Borrowed:
    legacy_loop function
    void *data

cdef struct Instruction:
    int op  # a uf_op, or BORROWED
    Borrowed borrowed[UF_TYPE_COUNT]
    int count
    Kind kinds[4]
    int numbers[4]

cdef struct Constant:
    uint64_t as_64
    uint32_t as_32
    uint16_t as_16
    uint8_t as_8

cdef struct Code:
    int nin, nout, length, registers
    Instruction *instructions
    Constant *constants

cdef struct Loop:
    const Code *code
    int type

cdef struct Call:
    const Code *code
    int type
    char **args
    const ptrdiff_t *steps
    ptrdiff_t block

cdef dict KINDS = {"operand": OPERAND, "constant": CONSTANT, "register": REGISTER}


cdef inline char *constant_at(Constant *constant, ptrdiff_t size) noexcept nogil:
    if size >= 4:
        return <char *>&constant.as_64 if size == 8 else <char *>&constant.as_32
    return <char *>&constant.as_16 if size == 2 else <char *>&constant.as_8


cdef unsigned run_blocks(void *context, ptrdiff_t start, ptrdiff_t stop, int thread) noexcept nogil:
    cdef const Call *call = <Call *>context
    cdef char space[SCRATCH_BYTES + CACHE_LINE]
    cdef char *scratch = space + (CACHE_LINE - <uintptr_t>space % CACHE_LINE)
    cdef ptrdiff_t size = uf_types[call.type].size
    cdef const Instruction *instruction
    cdef const Borrowed *loop
    cdef char *args[4]
    cdef ptrdiff_t steps[4]
    cdef npy_intp n
    cdef int at, i, number
    cdef unsigned errors = 0
    while start < stop:
        n = min(call.block, stop - start)
        for at in range(call.code.length):
            instruction = &call.code.instructions[at]
            for i in range(instruction.count):
                number = instruction.numbers[i]
                if instruction.kinds[i] == REGISTER:
                    args[i], steps[i] = scratch + number * call.block * size, size
                elif instruction.kinds[i] == CONSTANT:
                    args[i], steps[i] = constant_at(&call.code.constants[number], size), 0
                else:
                    steps[i] = call.steps[number]
                    args[i] = call.args[number] + start * steps[i]
            if instruction.op == BORROWED:
                loop = &instruction.borrowed[call.type]
                loop.function(args, &n, <npy_intp *>steps, loop.data)
            else:
                errors |= kernels.loops[instruction.op][call.type](args, n, steps)
        start += n
    return errors


cdef void run(char **args, const npy_intp *n, const npy_intp *steps, void *data) noexcept nogil:
    cdef const Loop *loop = <Loop *>data
    cdef const Code *code = loop.code
    cdef Call call = Call(code, loop.type, args, <const ptrdiff_t *>steps, 1)
    cdef ptrdiff_t size = uf_types[loop.type].size, share
    cdef int threads = 1
    if uf_classify(args, n[0], call.steps, code.nin, code.nout, size) == UF_INDEPENDENT:
        share = min(<int>BLOCK_BYTES, SCRATCH_BYTES // max(code.registers, 1))
        call.block = (share - share % CACHE_LINE if share > CACHE_LINE else share) // size
        threads = threads_for(n[0] * size * ((code.length + 1) // 2))
    # NumPy's shift loops clear the flags, and with them what earlier chunks of this call raised.
    cdef int earlier = fetestexcept(FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW | FE_INVALID)
    raise_errors(<unsigned>run_split(run_blocks, &call, n[0], threads))
    if earlier:
        feraiseexcept(earlier)


@cython.internal
cdef class Owner:
    """All that a composed ufunc points to. The ufunc holds the only reference."""

    cdef object program, choose_dtype
    cdef bytes name, doc, types
    cdef Code code
    cdef Loop loops[C_TYPES]
    cdef legacy_loop functions[C_TYPES]
    cdef void *data[C_TYPES]

    def __dealloc__(self):
        PyMem_Free(self.code.instructions)
        PyMem_Free(self.code.constants)

    cdef int load(self, program, schedule) except -1:
        cdef int at, i
        cdef uint64_t value
        cdef Instruction *instruction
        self.program = program
        self.code = Code(
            program.nin,
            len(program.outputs),
            len(schedule.instructions),
            schedule.registers,
            <Instruction *>PyMem_Malloc(len(schedule.instructions) * sizeof(Instruction)),
            <Constant *>PyMem_Malloc(len(schedule.constants) * sizeof(Constant)),
        )
        if self.code.instructions == NULL or self.code.constants == NULL:
            raise MemoryError
        for at, constant in enumerate(schedule.constants):
            value = constant & 0xFFFF_FFFF_FFFF_FFFF
            self.code.constants[at] = Constant(
                value, <uint32_t>value, <uint16_t>value, <uint8_t>value
            )
        for at, (op, places) in enumerate(schedule.instructions):
            instruction = &self.code.instructions[at]
            instruction.op = op.code if "loops" in op.facts else BORROWED
            twin = op.twin
            for dtype in map(np.dtype, "bBhHiIqQ" if instruction.op == BORROWED else ""):
                i = find_loop(<UFunc *>twin, bytes([dtype.num] * len(places)))
                if i < 0:
                    raise TypeError(f"np.{op.name} offers no inner loop for {dtype}")
                instruction.borrowed[kernel_type(dtype)] = Borrowed(
                    (<UFunc *>twin).functions[i], (<UFunc *>twin).data[i]
                )
            instruction.count = len(places)
            for i, (kind, number) in enumerate(places):
                instruction.kinds[i], instruction.numbers[i] = KINDS[kind], number
        return 0


cdef list classes_of(DType **classes, int count):
    return [<object>classes[i] for i in range(count) if classes[i] != NULL]


cdef int promote(PyObject *object_, DType **given, DType **signature, DType **chosen) except -1:
    cdef UFunc *ufunc = <UFunc *>object_
    cdef int i
    # NumPy caches the answer by `given`, which cannot tell a fixed input from a plain one.
    dtype_class = (<Owner>ufunc.obj).choose_dtype(
        classes_of(given, ufunc.nin), classes_of(signature + ufunc.nin, ufunc.nout)
    )
    for i in range(ufunc.nargs):
        Py_INCREF(dtype_class)
        chosen[i] = <DType *>dtype_class
    return 0


def make_ufunc(str name, str doc, program, schedule, dtypes, choose_dtype):
    """A ufunc with a loop for each of `dtypes`. Any other call goes to `choose_dtype`."""
    cdef Owner owner = Owner()
    cdef int i, nargs = program.nin + len(program.outputs)
    owner.load(program, schedule)
    owner.choose_dtype = choose_dtype
    owner.name, owner.doc = name.encode(), doc.encode(errors="replace")
    owner.types = bytes([dtype.num for dtype in dtypes for _ in range(nargs)])
    for i, dtype in enumerate(dtypes):
        owner.loops[i] = Loop(&owner.code, kernel_type(dtype))
        owner.functions[i], owner.data[i] = run, &owner.loops[i]
    ufunc = new_ufunc(
        owner.functions, owner.data, owner.types, len(dtypes), owner.code.nin, owner.code.nout,
        PyUFunc_None, owner.name, owner.doc, 0, NULL, NULL,
    )
    Py_INCREF(owner)
    (<UFunc *>ufunc).obj = <PyObject *>owner
    promote_all_with(ufunc, promote)
    return ufunc


def program_of(ufunc):
    """The Program of a composed ufunc, or None for any other."""
    if isinstance(ufunc, np.ufunc) and (<UFunc *>ufunc).obj != NULL:
        owner = <object>(<UFunc *>ufunc).obj
        if isinstance(owner, Owner):
            return (<Owner>owner).program
    return None
