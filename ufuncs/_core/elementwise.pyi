import numpy as np

floor_div_int: np.ufunc
remainder_int: np.ufunc
divmod_int: np.ufunc
ceil_div_int: np.ufunc
bitwise_and: np.ufunc

def set_numpy_loops(ours: bool) -> None: ...
def numpy_has_our_loops() -> bool: ...
