"""What `compose`, `fuse` and the GPU share: from typed NumPy calls to a running program."""
