"""Holds the kernels of every CPU target, and the pointer to those in use."""

cdef extern from "ufuncs/targets.h":
    enum: UF_MAX_TARGETS

    ctypedef struct uf_target:
        const char *name
        const uf_kernels *kernels
        bint supported

    int uf_list_targets(uf_target *targets)

cdef uf_target targets[UF_MAX_TARGETS]
cdef int count = uf_list_targets(targets)

built = tuple([targets[i].name.decode() for i in range(count)])
supported = tuple([built[i] for i in range(count) if targets[i].supported])


def select(name):
    global kernels
    if name not in supported:
        problem = "needs instructions that this machine lacks" if name in built else "is unknown"
        raise ValueError(f"the target {name!r} {problem}; choose from {', '.join(supported)}")
    kernels = targets[<int>built.index(name)].kernels


def selected():
    for i in range(count):
        if targets[i].kernels == kernels:
            return built[i]


select(supported[len(supported) - 1])
