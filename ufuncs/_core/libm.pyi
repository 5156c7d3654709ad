import numpy as np

UFUNCS: dict[str, np.ufunc]

def ufunc_calling(name: str, nin: int, address: int) -> np.ufunc: ...
