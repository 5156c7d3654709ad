"""From NumPy's calls to recorded ones. `capture.allowed` says which callable has which rule.

A rule's annotations list the forms of arguments that it takes, and it is given no others. It
returns the call's result, or DECLINED, and then the function's own instruction makes the call. It
may look at the layout of any array and make views of it, but reads only those that are settled. It
declines only while it has recorded no write to an argument.
"""

from typing import Annotated, Any, TypeAlias

from ufuncs._fuse.rules.forms import Form

DECLINED: Any = NotImplemented

Array: TypeAlias = Annotated[Any, Form.NDARRAY]  # with axes, and of a dtype that the engine has
HostArray: TypeAlias = Annotated[Any, Form.NDARRAY | Form.MEMMAP]
AnyArray: TypeAlias = Annotated[Any, Form.NDARRAY | Form.DEVICE_ARRAY]
Arrays: TypeAlias = Annotated[Any, Form.ARRAYS]  # a list or tuple of them
Int: TypeAlias = Annotated[Any, Form.INT]  # Python's or NumPy's, and no bool
Ints: TypeAlias = Annotated[Any, Form.INT_TUPLE]
IntList: TypeAlias = Annotated[Any, Form.INT_LIST]
Shape: TypeAlias = Annotated[Any, Form.INT | Form.INT_TUPLE | Form.INT_LIST | Form.IS_SHAPE]
Number: TypeAlias = Annotated[Any, Form.NUMBER]  # Python's or NumPy's
DTypeLike: TypeAlias = Annotated[Any, Form.DTYPE]
Operand: TypeAlias = Annotated[
    Any, Form.NDARRAY | Form.MEMMAP | Form.DEVICE_ARRAY | Form.NUMBER | Form.NUMBERS | Form.NO_AXES
]
Operands: TypeAlias = Annotated[Any, Form.OPERANDS]  # a list or tuple of arrays and numbers
Ufunc: TypeAlias = Annotated[Any, Form.UFUNC]
