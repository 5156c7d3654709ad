"""From a recording of NumPy calls on views of memory to a few passes over that memory.

`recording` says what each call reads and writes. `placement` decides which values are stored and in
which pass. `programs` writes the program of each pass, `jobs` chooses how it walks its operands,
and `memory` reuses and frees temporaries. `planner` makes a plan, a list of `phases`, of all that.
`unaided` does without NumPy, and `verify` says what a valid plan is.

Nothing here knows a back end. The caller gives the `Prices` and `Limits` of one.
"""
