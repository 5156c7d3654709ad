"""Checks a schedule, loads it for the interpreter, and runs it over the thread pool."""

from cpython.bytearray cimport PyByteArray_AsString
from cpython.exc cimport PyErr_Occurred
from libc.stdlib cimport free, malloc
from libc.string cimport memset

from ufuncs._core.pool cimport run_split, threads_for
from ufuncs._core.targets cimport kernels, scalar_kernels
from ufuncs._core.ufunc_api cimport UFunc, find_loop

import numpy as np

from ufuncs._core import targets
from ufuncs._core.libm import VECTOR_FORMS
from ufuncs._engine.libm import sine_beside, vector_form

cdef enum:
    FEWEST_FOR_VECTORS = 5  # elements

MAX_OPERANDS = MOST_OPERANDS
MAX_LOOP_OPERANDS = UF_CALL_OPERANDS - 2  # a stage may also have a mask, and the values outside it
cdef uf_prefetching PREFETCHING = uf_choose_prefetching()
cdef dict MOVES = {
    "load": UF_load,
    "store": UF_store,
    "signal": UF_signal,
    "prefetch": UF_prefetch,
    "return": UF_return,
}
cdef dict CODES = {name: code for code, name, *_ in targets.operations()} | MOVES
cdef dict TYPES = {name: number for number, name in enumerate(targets.TYPES)}
cdef dict SIZES = {name: int(name[1]) for name in targets.TYPES if name[0] in "iuf"}
cdef dict NUMPY_SIZES = {np.dtype(c).num: np.dtype(c).itemsize for c in "?bBhHiIlLqQefdmM"}
cdef dict MOVE_ORIGINS = {
    "load": ("memory", "immediate", "uniform"),
    "store": ("memory",),
    "signal": ("immediate",),
    "prefetch": ("memory",),
    "return": ("accumulator",),
}
cdef dict ORIGINS = {
    "accumulator": UF_ACCUMULATOR,
    "memory": UF_MEMORY,
    "immediate": UF_IMMEDIATE,
    "divisor": UF_IMMEDIATE,
    "uniform": UF_IMMEDIATE,
    "uniform divisor": UF_IMMEDIATE,
}
cdef dict PLACES = {
    "operand": UF_OPERAND,
    "strip": UF_ONE_PASS,
    "block": UF_ONE_BLOCK,
    "value": UF_ONE_VALUE,
    "uniform": UF_UNIFORM,
}
cdef dict STAGES = {
    "steps": UF_RUN_STEPS, "loop": UF_RUN_LOOP, "numpy": UF_RUN_NUMPY, "lookup": UF_RUN_LOOKUP
}

cdef struct SplitRun:
    const uf_machine *machine
    const uf_call *call
    ptrdiff_t start, share
    char *memory


cdef unsigned run_part(void *context, ptrdiff_t start, ptrdiff_t stop, int thread) noexcept nogil:
    cdef SplitRun *split = <SplitRun *>context
    return split.machine.run(
        split.call, split.start + start, split.start + stop, split.memory + thread * split.share
    )


def has_loop(ufunc, bytes types):
    """Whether NumPy lets us call the inner loop for these type numbers."""
    return find_loop(<UFunc *>ufunc, types) >= 0


cdef bint is_shortcut(item) except -1:
    return len(item) == 3  # a Step has four fields


include "schedule_checks.pxi"


cdef int load_borrowed(uf_stage *stage, source) except -1:
    cdef UFunc *ufunc
    cdef int i, result
    for result, owner in enumerate(source.ufuncs):
        ufunc = <UFunc *>owner
        i = find_loop(ufunc, source.type_numbers)
        if i < 0:
            raise TypeError(f"NumPy offers no inner loop of {owner}")
        stage.mask = ufunc.nin if stage.nin > ufunc.nin else 0
        stage.borrowed[result].function = <uf_numpy_loop>ufunc.functions[i]
        stage.borrowed[result].data = ufunc.data[i] if ufunc.data != NULL else NULL
    forms = [vector_form(owner, source.type_numbers) for owner in source.ufuncs]
    if source.cosine is not None:
        # The scalar target's loop only calls the two originals.
        i = VECTOR_FORMS["sin_cos"]
        stage.libm_loop = (kernels if forms == ["sin", "cos"] else scalar_kernels).libm_loops[i]
    elif forms[0] is not None:
        stage.libm_loop = kernels.libm_loops[<int>VECTOR_FORMS[forms[0]]]
    return 0


cdef int load_call(uf_stage *stage, source) except -1:
    cdef int i, op, type
    stage.nin, stage.nout = len(source.inputs), len(source.outputs)
    for i, place in enumerate(source.inputs + source.outputs):
        stage.places[i] = place
    if stage.kind == UF_RUN_LOOP:
        op, type = CODES[source.op], TYPES[source.type]
        stage.loop = kernels.loops[op][type]
        if uf_types[type].kind == b"f" and kernels.twins[op][type].function == NULL:
            raise TypeError(f"NumPy offers no inner loop of {source.op}")
    elif stage.kind == UF_RUN_LOOKUP:
        stage.table = source.table
    else:
        load_borrowed(stage, source)
    return 0


cdef ptrdiff_t longhand_count(tuple items) except -1:
    """The most steps that these can become, which they do on a machine with no shortcuts."""
    cdef ptrdiff_t count = 0
    for item in items:
        count += longhand_count(item.longhand) if is_shortcut(item) else 1
    return count


cdef class Code:
    """A Schedule, in the form that interpreter/program.h describes.

    The interpreter trusts what it runs. So a schedule that would make it reach outside its places,
    or run past its steps, is a ValueError here.
    """

    def __init__(self, schedule):
        check_schedule(schedule)
        self.schedule, self.memory = schedule, []
        cdef uf_place *places = <uf_place *>self.allocate(len(schedule.places), sizeof(uf_place))
        cdef int i
        for i, (kind, size, bits) in enumerate(schedule.places):
            places[i].kind, places[i].size = PLACES[kind], size
            uf_store_bits(<char *>&places[i].value, bits, size)
        self.program.nin, self.program.nout = schedule.nin, schedule.nout
        self.program.places, self.program.place_count = places, len(schedule.places)
        self.program.stage_count, self.program.setup_count = len(schedule.stages), schedule.setup
        lanes = [stage.lane_bytes for stage in schedule.stages if stage.kind == "steps"]
        self.program.widest_value = max(lanes + [x.size for x in schedule.places], default=1)
        self.program.narrowest_lane = min(lanes, default=self.program.widest_value)
        self.operand_bytes = sum([size for kind, size, _ in schedule.places if kind == "operand"])
        self.program.float_errors, self.program.muted = schedule.float_errors, schedule.muted
        self.program.writes_last, self.program.prefetching = schedule.writes_last, PREFETCHING
        self.work, self.may_raise = schedule.work, schedule.may_raise
        for i in schedule.uniform:
            self.is_uniform[i] = True
        self.link()

    cdef void *allocate(self, ptrdiff_t count, ptrdiff_t size) except NULL:
        """Zeroed, and freed with the code."""
        memory = bytearray(count * size + 1)
        self.memory.append(memory)
        return PyByteArray_AsString(memory)

    cdef list load_operands(self, uf_source *operands, uf_step_key *key, source):
        """Return the position, the place and the type as a divisor of each uniform operand."""
        cdef uf_source *operand = operands
        cdef uf_divisor *divisor
        cdef int k
        op, lanes, given, stored = source
        key.op, key.type, key.stored = CODES[op], TYPES[lanes], TYPES[stored] if stored else 0
        uniform = []
        for k, (origin, place, bits) in enumerate(given):
            key.origins[k] = ORIGINS[origin]
            if origin == "accumulator":
                continue
            if origin == "memory":
                operand.place = place
                operand.advances = -(self.program.places[operand.place].kind != UF_ONE_PASS)
                operand.place += self.program.place_count if key.op == UF_prefetch else 0
            elif origin == "immediate":
                uf_store_bits(operand.immediate, bits, uf_types[key.type].size)
            elif origin == "divisor":
                operand.divisor = divisor = <uf_divisor *>self.allocate(1, sizeof(uf_divisor))
                kernels.prepare_divisor(divisor, key.type, bits)
            else:
                uniform.append((operand - operands, place, -1 if origin == "uniform" else key.type))
            operand += 1
        return uniform

    cdef int load_run(self, uf_step *steps, int at, run, int machine, list patches) except -1:
        """Load a Step or a Shortcut as step `at`, and return where the next goes."""
        cdef uf_step *step = steps + at
        cdef uf_step_key key, join_key
        cdef uf_source joined[3]
        memset(joined, 0, sizeof(joined))
        source, join, longhand = run if is_shortcut(run) else (run, None, None)
        uniform = self.load_operands(step.sources, &key, source)
        if join is not None:
            for _, place, type in self.load_operands(joined, &join_key, join):
                uniform.append((3, place, type))
            step.sources[3] = joined[join_key.origins[1] != UF_IMMEDIATE]
        step.function = kernels.machines[machine].find_step(
            &key, &join_key if join is not None else NULL
        )
        if step.function != NULL:
            for patch in uniform:
                patches.append((at, *patch))
            return at + 1
        if longhand is None:
            raise ValueError(f"the interpreter has no step for {source}")
        for part in longhand:
            at = self.load_run(steps, at, part, machine, patches)
        return at

    cdef int load_list(self, int which, int step_count) except -1:
        """Load the steps of every stage, as one of the program's lists."""
        cdef int i, at, machine = which if which < UF_MACHINES else UF_VECTOR_MACHINE
        cdef uf_step *steps = <uf_step *>self.allocate(step_count, sizeof(uf_step))
        cdef list found = []
        for i, stage in enumerate(self.schedule.stages):
            at = self.program.stages[i].first_step
            for run in stage.steps if stage.kind == "steps" else ():
                if which == UF_PREFETCHING or run[0] != "prefetch":
                    at = self.load_run(steps, at, run, machine, found)
            if i < self.program.setup_count:
                require(not found, "the setup takes no immediate from a place", stage)
        cdef uf_patch *patches = <uf_patch *>self.allocate(len(found), sizeof(uf_patch))
        for i, (step, source, place, type) in enumerate(found):
            patches[i] = uf_patch(step, source, place, type)
        self.program.lists[which] = uf_step_list(steps, patches, step_count, len(found))
        return 0

    cdef int link(self) except -1:
        """Find the kernels, unless they are already those of the target in use."""
        if self.linked == kernels:
            return 0
        cdef int i, which, machine, step_count = 0
        cdef uf_stage *stages = <uf_stage *>self.allocate(
            self.program.stage_count, sizeof(uf_stage)
        )
        for i, stage in enumerate(self.schedule.stages):
            stages[i].kind, stages[i].muted = STAGES[stage.kind], stage.muted
            if stages[i].kind == UF_RUN_STEPS:
                stages[i].first_step, stages[i].lane_bytes = step_count, stage.lane_bytes
                step_count += longhand_count(stage.steps)
            else:
                load_call(&stages[i], stage)
            self.program.calls_numpy |= stages[i].kind == UF_RUN_NUMPY
            if stages[i].mask:
                self.program.masked_operands = max(
                    self.program.masked_operands, stages[i].mask + stages[i].nout
                )
        self.program.stages, self.program.prepare_divisor = stages, kernels.prepare_divisor
        for which in range(UF_STEP_LISTS):
            self.load_list(which, step_count)
        for machine in range(UF_MACHINES):
            self.machines[machine] = kernels.machines[machine]
            self.scratch_bytes[machine] = self.machines[machine].scratch_bytes(&self.program)
        self.linked = kernels
        return 0

    cdef bint keeps_promise(self, const uf_call *call) noexcept nogil:
        """Whether each uniform input is one element. If not, only the single machine is right."""
        cdef int i
        for i in range(self.program.nin):
            if self.is_uniform[i] and (call.operands[i].ndim > 1 or call.operands[i].axes[0].step):
                return False
        return True

    cdef int threads_for(self, ptrdiff_t n) noexcept nogil:
        return 1 if self.may_raise else threads_for(min(n, <ptrdiff_t>1 << 30) * self.work)

    cdef int run(
        self, uf_call *call, ptrdiff_t start, ptrdiff_t stop, bint in_order, Scratch *scratch
    ) except -1 nogil:
        """Returns error bits. With `in_order`, each element may depend on those before it."""
        cdef int machine = UF_VECTOR_MACHINE, threads = 1, errors
        if in_order or stop - start < FEWEST_FOR_VECTORS or not self.keeps_promise(call):
            machine = UF_SINGLE_MACHINE
        else:
            threads = self.threads_for(stop - start)
        call.bytes = min(stop - start, <ptrdiff_t>1 << 30) * self.operand_bytes
        cdef SplitRun split
        split.machine, split.call, split.start = self.machines[machine], call, start
        split.share = self.scratch_bytes[machine]
        if scratch.bytes < threads * split.share:
            free(scratch.memory)
            scratch.memory = <char *>malloc(threads * split.share)
            scratch.bytes = threads * split.share if scratch.memory != NULL else 0
            if scratch.memory == NULL:
                raise MemoryError
        split.memory = scratch.memory
        errors = <int>run_split(run_part, &split, stop - start, threads)
        if self.may_raise:
            with gil:
                if PyErr_Occurred():
                    return -1
        return errors
