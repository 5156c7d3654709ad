"""The list of operations, the kernels of every CPU target, and the pointer to those in use."""

from ufuncs._core.kernels cimport *

cdef extern from "ufuncs/targets.h":
    enum: UF_TARGET_COUNT

    ctypedef struct uf_target:
        const char *name
        const uf_kernels *kernels
        bint (*is_supported)() noexcept

    const uf_target *uf_targets
    bint uf_streamed_copies_pay()

built = tuple([uf_targets[i].name.decode() for i in range(UF_TARGET_COUNT)])
supported = tuple([built[i] for i in range(UF_TARGET_COUNT) if uf_targets[i].is_supported()])

TYPES = tuple([f"{chr(uf_types[i].kind)}{uf_types[i].size}" for i in range(UF_TYPE_COUNT)])
FACTS = {
    "loops": UF_LOOPS,
    "commutes": UF_COMMUTES,
    "associates": UF_ASSOCIATES,
    "idempotent": UF_IDEMPOTENT,
    "saturates": UF_SATURATES,
    "signless": UF_SIGNLESS,
    "steps": UF_STEPS,
    "compares": UF_COMPARES,
    "exact": UF_EXACT,
    "internal": UF_INTERNAL,
}


def operations():
    """The rows of operations.h."""
    cdef const uf_operation *row
    for code in range(UF_OP_COUNT):
        row = &uf_operations[code]
        types = frozenset([name for bit, name in enumerate(TYPES) if row.types >> bit & 1])
        facts = frozenset([name for name, bit in FACTS.items() if row.facts & bit])
        identity = None if row.identity == UF_NONE else row.identity
        yield (
            code, row.name.decode(), row.nin, row.nout, types, row.errors, identity, facts, row.cost
        )


def select(name):
    global kernels
    if name not in supported:
        problem = "needs instructions that this machine lacks" if name in built else "is unknown"
        raise ValueError(f"the target {name!r} {problem}; choose from {', '.join(supported)}")
    kernels = uf_targets[<int>built.index(name)].kernels


def selected():
    for i in range(UF_TARGET_COUNT):
        if uf_targets[i].kernels == kernels:
            return built[i]


def vector_bytes():
    return kernels.vector_bytes


streamed_copies_pay = uf_streamed_copies_pay()
scalar_kernels = uf_targets[0].kernels
select(supported[len(supported) - 1])
