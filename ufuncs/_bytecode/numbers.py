"""What Python's arithmetic does differently from one version to the next."""

# `sum` carries its rounding errors along from Python 3.12, and later those of integers too.
SUM_COMPENSATES = sum([1e100, 1.0, -1e100]) == 1
SUM_COMPENSATES_INTEGERS = sum([1e100, 1, -1e100]) == 1
