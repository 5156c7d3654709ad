"""Stands for a user's module. The stored pickles name it and its ufuncs."""

import ufuncs


@ufuncs.compose
def hour(t):
    return t // 3600 % 24


@ufuncs.compose
def add(a, b):
    return a + 2 * b
