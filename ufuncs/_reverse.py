"""The gufunc `reverse`."""

from ufuncs._core.reverse import reverse

__all__ = ["reverse"]
