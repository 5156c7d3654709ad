"""What the machine holds beside Python's own objects, and how an operation can end."""

from collections.abc import Callable
from dataclasses import dataclass, field
from types import CodeType
from typing import Any, ClassVar, NamedTuple, NoReturn

import numpy as np

from ufuncs._bytecode.routines import Routine
from ufuncs._compose.script import Ref

DONE: Any = object()  # what an iterator gives once it is exhausted
UNHANDLED: Any = object()  # what a rule gives for a call that is not its affair


class Refused(BaseException):
    """The function cannot be compiled. Its own handlers are interpreted, so none can catch this."""

    def __init__(self, what: str, cure: str = "") -> None:
        self.what, self.cure, self.place = what, cure, ""


def refuse(what: str, cure: str = "") -> NoReturn:
    raise Refused(what, cure)


class Number:
    """A number that depends on the inputs. Its type is not known until a loop is compiled."""

    __slots__ = ("is_bool", "memory", "ref")

    def __init__(self, ref: Ref, is_bool: bool = False, memory: object = None) -> None:
        self.ref, self.is_bool = ref, is_bool
        self.memory = memory  # if it is used as an array: a token, which its views share

    def _escape(self, *others: object) -> NoReturn:
        refuse("a number that depends on the inputs, where only a constant will do")

    # Should compiled code ever get one, it must not take it for some object like any other.
    __bool__ = __index__ = __float__ = __eq__ = __hash__ = __repr__ = _escape


CONSTANT_TYPES: frozenset[Any] = frozenset(
    [bool, int, float, *[np.dtype(code).type for code in "?bBhHiIlLqQefd"]]
)
NUMBER_TYPES = CONSTANT_TYPES | {Number}


class Record:
    """A mutable object of the machine's own. A fork copies it, and a join merges it."""

    __slots__: tuple[str, ...] = ()
    fixed: ClassVar[tuple[str, ...]] = ()  # fields that are shared, and must be equal to merge
    description: ClassVar[str] = ""


@dataclass(eq=False, slots=True)
class Frame(Record):
    fixed = ("code", "routine", "globals", "position")
    code: CodeType
    routine: Routine
    globals: dict[str, Any]
    locals: dict[str, Any]
    stack: list[Any] = field(default_factory=list)
    position: int = 0
    generator: "Generator | None" = None


@dataclass(eq=False, slots=True)
class Cell(Record):
    value: Any


@dataclass(eq=False, slots=True)
class Closure(Record):
    """A function that the interpreted code has made."""

    fixed, description = ("code", "globals"), "a function"
    code: CodeType
    globals: dict[str, Any]
    defaults: tuple[Any, ...] = ()
    keyword_defaults: Any = None
    cells: tuple[Any, ...] = ()


@dataclass(eq=False, slots=True)
class Generator(Record):
    description = "a generator"
    frame: Frame | None  # None once it has ended, and while it runs


@dataclass(eq=False, slots=True)
class Items(Record):
    """An iterator over a sequence."""

    fixed, description = ("position",), "an iterator"
    sequence: Any
    position: int = 0


@dataclass(eq=False, slots=True)
class Span(Record):
    """A range that depends on the inputs."""

    description = "a range that depends on the inputs"
    start: Any
    stop: Any
    step: Any


@dataclass(eq=False, slots=True)
class Counter(Record):
    """An iterator over a range."""

    description = "an iterator"
    start: Any
    stop: Any
    step: Any


@dataclass(eq=False, slots=True)
class Row(Record):
    """``table[position]``, where the table's items are sequences of one length."""

    fixed, description = ("table",), "a row of a table"
    table: Any
    position: Number


def is_listed_row(x: object) -> bool:
    """Whether it stands for a tuple or a list, and not for an array."""
    return type(x) is Row and type(x.table) is not np.ndarray


@dataclass(eq=False, slots=True)
class Bound(Record):
    """A method or a partial function."""

    description = "a function"
    function: Any
    args: tuple[Any, ...]
    keywords: Any = None


@dataclass(eq=False, slots=True)
class TypeOf(Record):
    description = "the type of a number"
    number: Number


@dataclass(eq=False, slots=True)
class Deferred(Record):
    """A string that depends on the inputs."""

    fixed = ("function",)
    description = "a string that depends on the inputs, outside an exception's message"
    function: str
    args: tuple[Any, ...]


@dataclass(eq=False, slots=True)
class Thrown(Record):
    """An exception. Its class is called only if an element reaches the `raise`."""

    fixed, description = ("kind",), "an exception"
    kind: type[BaseException]
    args: tuple[Any, ...]
    place: str = ""
    is_incidental: bool = False  # no `raise` made it, but an operation on constants
    sites: frozenset[Any] = frozenset()  # the steps that it comes from, until a handler takes it


@dataclass(eq=False, slots=True)
class Errstate(Record):
    fixed, description = ("modes", "outer"), "np.errstate"
    modes: tuple[tuple[str, str], ...]
    outer: int = 0


class Spoilt(Record):
    """Takes the place of an array once another view of it has been written."""

    __slots__ = ()
    description = "an array whose memory was changed through a view"


class Raised(BaseException):
    """Carries an exception of the interpreted code to the machine."""

    def __init__(self, thrown: Thrown) -> None:
        self.thrown = thrown


def throw(kind: type[Exception], *args: object) -> NoReturn:
    raise Raised(Thrown(kind, args, is_incidental=True))


class Call(NamedTuple):
    """What a rule gives when its result is that of another call."""

    function: Any
    args: tuple[Any, ...]
    keywords: dict[str, Any] = {}  # noqa: RUF012


class Intrinsic(NamedTuple):
    """A rule that the models can call by name. It gets the tracer, and then the arguments."""

    rule: Callable[..., Any]


def intrinsic(rule: Callable[..., Any]) -> Any:
    return Intrinsic(rule)


def described(x: object) -> str:
    if isinstance(x, Record):
        return x.description
    return "a number" if type(x) is Number else f"a value of type {type(x).__name__}"


def by_rule(rule: Callable[..., Any], tracer: object, args: Any, keywords: Any) -> Any:
    """What a rule gives, or UNHANDLED if it was not written for such arguments."""
    try:
        return rule(tracer, *args, **keywords)
    except TypeError as error:
        if error.__traceback__ and error.__traceback__.tb_next:  # it comes from within the rule
            raise
        return UNHANDLED
