# Stand-ins for x[mask] and what is made of them. They are gathered only if they must be.

cdef enum:
    MOST_SELECTIONS = 16


def selected(selection, dtype, Lazy existing=None):
    """A stand-in whose elements are not known until `selection` is gathered."""
    cdef Session session = current_session()
    if existing is not None:
        existing.selection = selection
        return existing
    if session.selections is not None:
        gather_abandoned(session)
    cdef Lazy lazy = allocate_stand_in(session)
    lazy.selection = selection
    lazy.set_dtype(dtype)
    session.selections = [*(session.selections or ()), lazy]
    return lazy


def selection_of(x):
    return (<Lazy>x).selection if type(x) is stand_in_type else None


cdef int drop_unused_selections(Session session) except -1:
    """Lets go of their sources. One that may still owe a warning stays until it is gathered."""
    cdef list selections = session.selections, kept = []
    cdef int i
    for i in range(len(selections)):
        is_used = references_to(PyList_GetItem(selections, i)) > 1
        selection = (<Lazy>selections[i]).selection
        if selection is not None and (is_used or selection.may_warn):
            kept.append(selections[i])
    session.selections = kept or None
    return 0


cdef int gather_selections(Session session, Block written) except -1:
    """Gathers those that read a block that is about to change, or all."""
    cdef Lazy lazy, source
    drop_unused_selections(session)
    for lazy in session.selections or ():
        if written is None:
            lazy.refresh()
        for source in lazy.selection.sources if lazy.selection is not None else ():
            if source.block is written or (
                written.array is not None and source.block.array is not None
                and arrays_overlap(written.array, source.block.array)
            ):
                lazy.refresh()
                break
    return 0


cdef inline int free_abandoned(Session session, const Call *call) except -1:
    """Before arithmetic on whole arrays, whose result would else be alive beside such a source."""
    if session.selections is not None and session.is_current() and not has_selection(session, call):
        gather_abandoned(session)
    return 0


cdef int gather_abandoned(Session session) except -1:
    """Gathers all if they alone keep an array alive, which the plain function has freed."""
    cdef Lazy lazy, source
    if session.gathering:
        return 0
    drop_unused_selections(session)
    cdef dict views = {}  # by the id of a block; only selections have these stand-ins
    for lazy in session.selections or ():
        for source in lazy.selection.sources:
            if source.block.is_own and source.itemsize > 1:
                views.setdefault(id(source.block), {})[id(source)] = source
    cdef bint must_gather = len(session.selections or ()) >= MOST_SELECTIONS
    for sources in views.values():
        source = next(iter(sources.values()))
        is_on_tape = session.tape is not None and session.tape.holds(source.block)
        must_gather |= references_to(<PyObject *>source.block) == len(sources) + is_on_tape
    return gather_selections(session, None) if must_gather else 0
