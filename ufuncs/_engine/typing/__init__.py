"""Types each NumPy call of a function as NumPy does, and records it with explicit casts."""
