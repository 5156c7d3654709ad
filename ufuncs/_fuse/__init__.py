"""`fuse` and `explain`.

`capture` runs a copy of a function whose instructions are shown to hooks. `rules` turn NumPy's
calls into recorded ones.
"""
