"""What a fused function remembers of the tapes that it has met. The key is what was recorded."""

cimport cython
from cpython.bytes cimport PyBytes_AsString, PyBytes_FromStringAndSize
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint8_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcmp
from numpy cimport npy_intp

from ufuncs._tape.allowance cimport now
from ufuncs._tape.layout cimport MOST_AXES, Layout
from ufuncs._tape.tape cimport Argument, Buffer, Entry

cdef enum:
    MOST_PLANS = 128  # for each fused function
    MOST_UNEARNED_PLANS = 32
    LONGEST_VARINT = 10  # bytes
    LARGE_FLAT_SIZE = 1 << 14  # elements; a flat plan serves all smaller sizes

    # Estimates in nanoseconds.
    PLANNING_A_PASS = 2_000_000
    PLANNING_A_CALL = 200_000
    A_NUMPY_CALL = 550
    BYTES_A_NANOSECOND = 64

NUMBER_BYTES = sizeof(uint64_t)


cdef class Plan:
    """It holds while the numbers that it took as constants stay the same."""

    def __init__(self, bytes bits, bytes varying):
        self.bits, self.varying = bits, varying

    cdef bint suits(self, const uint64_t *bits) noexcept:
        cdef const uint64_t *numbers = <uint64_t *>PyBytes_AsString(self.bits)
        cdef const char *varying = PyBytes_AsString(self.varying)
        cdef int i
        for i in range(len(self.varying)):
            if not varying[i] and memcmp(numbers + i, bits + i, sizeof(uint64_t)):
                return False
        return True


def varying_numbers(bytes bits, earlier):
    """A byte for each number. It is a constant until it changes, and an operand from then on."""
    spans = [slice(start, start + NUMBER_BYTES) for start in range(0, len(bits), NUMBER_BYTES)]
    if earlier is None:
        return bytes(len(spans))
    return bytes(map(max, [bits[span] != earlier.bits[span] for span in spans], earlier.varying))


cdef double numpy_nanoseconds(Tape tape) noexcept:
    return tape.length * <double>A_NUMPY_CALL + <double>tape.traffic / BYTES_A_NANOSECOND


def rough_nanoseconds(Tape tape not None):
    """NumPy's time for a tape, as far as that can be told without planning."""
    return numpy_nanoseconds(tape)


@cython.final
cdef class PlanCache:
    def __cinit__(self):
        self.known = {}

    def __len__(self):
        return len(self.known)

    cdef Plan find(self, Tape tape, int first, bint is_proof, bint must_plan, make):
        """For the calls from `first` on. None if planning has yet to pay.

        It comes out of the allowance, unless this one tape would pay for it. Once so many tapes
        have differed that each may be the only one of its kind, NumPy must first have spent as long
        on it.
        """
        cdef bytes key = key_of(tape, first, is_proof)
        found = self.known.get(key)
        cdef Plan plan = found if isinstance(found, Plan) else None
        if plan is not None and plan.suits(tape.bits + (<Entry>tape.entry(first)).first_number):
            return plan
        cdef double spent, cost = PLANNING_A_PASS + (tape.length - first) * PLANNING_A_CALL
        if plan is None and not must_plan:
            spent = numpy_nanoseconds(tape) + (found or 0)
            if (spent < cost and self.unearned_plans == MOST_UNEARNED_PLANS) or not (
                numpy_nanoseconds(tape) > cost
                or tape.allowance.has_time(1e-9 * (cost - numpy_nanoseconds(tape)))
            ):
                self.keep(key, spent)
                return None
            self.unearned_plans += spent < cost
        cdef double started = now()
        plan = make(tape, first, plan)
        tape.allowance.charge_since(started)
        self.keep(key, plan)
        return plan

    cdef int keep(self, key, value) except -1:
        if len(self.known) >= MOST_PLANS and key not in self.known:
            for oldest in list(self.known)[:MOST_PLANS // 4]:
                self.known.pop(oldest, None)
        self.known[key] = value
        return 0


cdef inline uint8_t *write_varint(uint8_t *end, int64_t number) noexcept:
    """Seven bits to a byte, with the sign lowest."""
    cdef uint64_t rest = <uint64_t>number << 1 ^ <uint64_t>(number >> 63)
    while rest >= 0x80:
        end[0], end, rest = <uint8_t>rest | 0x80, end + 1, rest >> 7
    end[0] = <uint8_t>rest
    return end + 1


cdef bytes key_of(Tape tape, int first, bint is_proof):
    """All that a plan for the calls from `first` on depends on, but the numbers.

    For a proof it says only which arguments share a buffer, so that the rounds of a loop are alike.
    """
    cdef int i, axis, length = tape.length
    cdef int first_argument = (<Entry>tape.entry(first)).first_argument
    cdef npy_intp most = 3 + length + tape.buffer_count
    most += (tape.argument_count - first_argument) * (1 if tape.is_flat else 3 + 2 * MOST_AXES)
    cdef uint8_t *start = <uint8_t *>malloc(most * LONGEST_VARINT)
    if start == NULL:
        raise MemoryError
    cdef npy_intp size_class = tape.is_flat, size = tape.flat_size() // LARGE_FLAT_SIZE
    cdef const Argument *argument
    cdef const Layout *layout
    cdef PyObject *entry
    cdef PyObject *buffer
    while size:
        size_class, size = size_class + 1, size >> 2
    cdef uint8_t *end = write_varint(start, -1 - tape.is_flat if is_proof else size_class)
    end = write_varint(end, length - first)
    for i in range(first, length):
        entry = tape.entry(i)
        end = write_varint(end, (<Entry>entry).signature.number * 16 + (<Entry>entry).muted)
    for i in range(0 if is_proof else tape.buffer_count):
        buffer = tape.buffer(i)
        size = 0 if tape.is_flat else 8 * (<Buffer>buffer).nbytes
        size += (
            4 * (<Buffer>buffer).is_zeroed + 2 * (<Buffer>buffer).is_live + (<Buffer>buffer).is_new
        )
        end = write_varint(end, size)
    for i in range(first_argument, tape.argument_count):
        argument, layout = &tape.arguments[i], &tape.arguments[i].layout
        if argument.slot < 0:
            end = write_varint(end, -1)
            continue
        end = write_varint(
            end, last_use_before(tape, i, first_argument) if is_proof else argument.slot
        )
        if not tape.is_flat:
            end = write_varint(write_varint(end, layout.offset), layout.ndim)
            for axis in range(layout.ndim):
                end = write_varint(write_varint(end, layout.shape[axis]), layout.strides[axis])
    try:
        return PyBytes_FromStringAndSize(<char *>start, end - start)
    finally:
        free(start)


cdef inline int last_use_before(Tape tape, int argument, int first) noexcept:
    """How far back, from `first` on, an argument's buffer was last used, or 0."""
    cdef int earlier
    for earlier in range(argument - 1, first - 1, -1):
        if tape.arguments[earlier].slot == tape.arguments[argument].slot:
            return argument - earlier
    return 0
