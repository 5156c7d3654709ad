"""A change in a private part of NumPy costs the feature that needs it, and says so."""

import pytest


def test_without_the_tables_of_numpy_ma(python):
    code = """
        import numpy.ma
        del numpy.ma.core.ufunc_domain, numpy.ma.core.ufunc_fills
        import ufuncs
        print(ufuncs.floor_div_int(7, 2))
    """
    result = python(code=code)
    assert result.stdout.strip() == "3"
    assert result.stderr.count("RuntimeWarning: numpy.ma") == 1


def test_with_another_import_hook_in_front(python):
    code = """
        import importlib.machinery, sys, numpy as np, ufuncs
        sys.meta_path.insert(0, importlib.machinery.PathFinder)
        print(ufuncs.floor_div_int(np.ma.array([6, 6]), [0, 2]))
    """
    assert python(code=code).stdout.strip() == "[-- 3]"


@pytest.mark.parametrize("stranger", ["np.hypot", "np.frompyfunc(max, 2, 1)"])
def test_with_a_twin_that_lacks_our_loops(python, stranger):
    code = f"""
        import numpy as np, numpy.ma, pytest
        np.bitwise_and = {stranger}
        import ufuncs
        assert ufuncs.bitwise_and(np.int8([6]), np.int8([3])) == 2
        with pytest.raises(RuntimeError, match="cannot be patched"):
            ufuncs.patch_numpy()
        assert not ufuncs.is_patched()
    """
    python(code=code)
