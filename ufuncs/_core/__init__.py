"""All of the Cython. It imports nothing else from this package."""
