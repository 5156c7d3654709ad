"""`fuse`: the wrapper, and what it records of a call."""
