# It exports only C functions.
