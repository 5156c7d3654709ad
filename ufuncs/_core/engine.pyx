"""Loads a schedule for the interpreter, and runs it over the thread pool."""

from cpython.bytearray cimport PyByteArray_AsString
from cpython.exc cimport PyErr_Occurred
from libc.stdlib cimport free, malloc

from ufuncs._core.pool cimport run_split, threads_for
from ufuncs._core.targets cimport kernels
from ufuncs._core.ufunc_api cimport UFunc, find_loop

cdef extern from "<fenv.h>" nogil:
    ctypedef struct fenv_t:
        pass
    int fegetenv(fenv_t *environment)
    int fesetenv(const fenv_t *environment)

cdef enum:
    FEWEST_FOR_VECTORS = 5  # elements

MAX_OPERANDS = MOST_OPERANDS
REJECTED = UF_REJECTED
MOVES = {"load": UF_load, "store": UF_store, "signal": UF_signal, "return": UF_return}
cdef dict ORIGINS = {
    "accumulator": UF_ACCUMULATOR,
    "memory": UF_MEMORY,
    "immediate": UF_IMMEDIATE,
    "divisor": UF_IMMEDIATE,
}
cdef dict PLACES = {
    "operand": UF_OPERAND, "pass": UF_ONE_PASS, "block": UF_ONE_BLOCK, "value": UF_ONE_VALUE
}
cdef dict STAGES = {
    "steps": UF_RUN_STEPS, "loop": UF_RUN_LOOP, "numpy": UF_RUN_NUMPY, "lookup": UF_RUN_LOOKUP
}

cdef struct Split:
    const uf_machine *machine
    const uf_call *call
    ptrdiff_t start, share
    char *memory
    fenv_t environment


cdef unsigned run_part(void *context, ptrdiff_t start, ptrdiff_t stop, int thread) noexcept nogil:
    cdef Split *split = <Split *>context
    if thread:
        fesetenv(&split.environment)  # the caller's rounding mode
    return split.machine.run(
        split.call, split.start + start, split.start + stop, split.memory + thread * split.share
    )


def has_loop(ufunc, bytes types):
    """Whether NumPy lets us call the inner loop for these type numbers."""
    return find_loop(<UFunc *>ufunc, types) >= 0


cdef int load_stage(uf_stage *stage, source) except -1:
    cdef UFunc *ufunc
    cdef int i
    stage.kind, stage.muted = STAGES[source.kind], source.muted
    stage.nin, stage.nout = len(source.inputs), len(source.outputs)
    if stage.nin + stage.nout > UF_CALL_OPERANDS:
        raise ValueError("a stage has too many operands")
    for i, place in enumerate(source.inputs + source.outputs):
        stage.places[i] = place
    if stage.kind == UF_RUN_STEPS:
        stage.first_step, stage.lane_bytes = source.detail
    elif stage.kind == UF_RUN_LOOP:
        stage.op, stage.type = source.detail
    elif stage.kind == UF_RUN_LOOKUP:
        stage.table, = source.detail
    else:
        owner, types = source.detail
        ufunc = <UFunc *>owner
        i = find_loop(ufunc, types)
        if i < 0:
            raise TypeError(f"NumPy offers no inner loop of {owner}")
        stage.function = <uf_numpy_loop>ufunc.functions[i]
        stage.data = ufunc.data[i] if ufunc.data != NULL else NULL
    return 0


cdef class Code:
    """A schedule, in the form that loop/program.h describes."""

    def __init__(self, schedule):
        self.schedule, self.memory = schedule, []
        cdef uf_place *places = <uf_place *>self.allocate(len(schedule.places), sizeof(uf_place))
        cdef uf_stage *stages = <uf_stage *>self.allocate(len(schedule.stages), sizeof(uf_stage))
        cdef int i
        for i, (kind, size, value) in enumerate(schedule.places):
            places[i].kind, places[i].size = PLACES[kind], size
            uf_store_bits(<char *>&places[i].value, value, size)
        for i, stage in enumerate(schedule.stages):
            load_stage(&stages[i], stage)
            self.program.calls_numpy |= stages[i].kind == UF_RUN_NUMPY
        self.program.nin, self.program.nout = schedule.nin, schedule.nout
        self.program.places, self.program.place_count = places, len(schedule.places)
        self.program.stages, self.program.stage_count = stages, len(schedule.stages)
        self.program.narrowest_lane = schedule.narrowest_lane
        self.program.widest_value = schedule.widest_value
        self.program.float_errors = schedule.float_errors
        self.program.writes_last = schedule.writes_last
        self.work, self.may_raise = schedule.work, schedule.may_raise
        self.link()

    cdef void *allocate(self, ptrdiff_t count, ptrdiff_t size) except NULL:
        """Zeroed, and freed with the code."""
        memory = bytearray(count * size + 1)
        self.memory.append(memory)
        return PyByteArray_AsString(memory)

    cdef int link(self) except -1:
        """Finds the steps' functions, unless they are those of the target in use."""
        if self.linked == kernels:
            return 0
        cdef uf_step_key key
        cdef uf_source *source
        cdef uf_divisor *divisor
        cdef int machine, i, k
        cdef ptrdiff_t count = len(self.schedule.steps)
        cdef uf_step *steps = <uf_step *>self.allocate(UF_MACHINES * count, sizeof(uf_step))
        for i, step in enumerate(self.schedule.steps):
            key.op, key.type, key.stored, operands = step
            source = steps[i].sources
            for k, (origin, value) in enumerate(operands):
                key.origins[k] = ORIGINS[origin]
                if origin == "memory":
                    source.place = value
                    source.advances = -(self.program.places[source.place].kind != UF_ONE_PASS)
                elif origin == "immediate":
                    uf_store_bits(source.immediate, value, uf_types[key.type].size)
                elif origin == "divisor":
                    source.divisor = divisor = <uf_divisor *>self.allocate(1, sizeof(uf_divisor))
                    kernels.prepare_divisor(divisor, key.type, value)
                if origin != "accumulator":
                    source += 1
            for machine in range(UF_MACHINES):
                steps[machine * count + i] = steps[i]
                steps[machine * count + i].function = kernels.machines[machine].find_step(&key)
                if steps[machine * count + i].function == NULL:
                    raise SystemError(f"the interpreter has no step for {step}")
        for machine in range(UF_MACHINES):
            self.program.steps[machine] = steps + machine * count
            self.machines[machine] = kernels.machines[machine]
            self.scratch_bytes[machine] = self.machines[machine].scratch_bytes(&self.program)
        self.linked = kernels
        return 0

    cdef int threads_for(self, ptrdiff_t n) noexcept nogil:
        return 1 if self.may_raise else threads_for(min(n, <ptrdiff_t>1 << 30) * self.work)

    cdef int run(
        self, const uf_call *call, ptrdiff_t start, ptrdiff_t stop, bint in_order, Scratch *scratch
    ) except -1 nogil:
        """Returns error bits. With `in_order`, each element may depend on those before it."""
        cdef int machine = UF_VECTOR_MACHINE, threads = 1, errors
        if in_order or stop - start < FEWEST_FOR_VECTORS:
            machine = UF_SINGLE_MACHINE
        else:
            threads = self.threads_for(stop - start)
            if self.scratch_bytes[machine] > UF_MOST_SCRATCH:
                machine = UF_SINGLE_MACHINE
        cdef Split split
        split.machine, split.call, split.start = self.machines[machine], call, start
        split.share = self.scratch_bytes[machine]
        if scratch.bytes < threads * split.share:
            free(scratch.memory)
            scratch.memory = <char *>malloc(threads * split.share)
            scratch.bytes = threads * split.share if scratch.memory != NULL else 0
            if scratch.memory == NULL:
                raise MemoryError
        split.memory = scratch.memory
        if threads > 1:
            fegetenv(&split.environment)
        errors = <int>run_split(run_part, &split, stop - start, threads)
        if self.may_raise:
            with gil:
                if PyErr_Occurred():
                    return -1
        return errors
