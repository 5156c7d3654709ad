"""From a script to the engine's programs, for inputs of given dtypes.

`values` says what a number is here. `steps` takes each step to a rule of `integers`, `floats`,
`functions` or `numpys`, which adds nodes to a `scope`. A loop's body has a scope of its own, and
`plans` cuts the scopes into the programs that `chunks.pyx` runs.
"""
