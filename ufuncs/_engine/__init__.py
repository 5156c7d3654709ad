"""What `compose`, `fuse` and the GPU share: from typed NumPy calls to a running program.

Make a `Graph`, add inputs to it, and call the typing rules on their `Value`s. `Graph.program` then
gives a typed `Program`. `compile_program` makes code for the CPU from that, and the GPU writes a
shader from it after `simplify`. docs/architecture.md follows one function all the way.
"""
