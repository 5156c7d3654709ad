"""It has names only for other compiled modules."""
