import numpy as np

reverse: np.ufunc
