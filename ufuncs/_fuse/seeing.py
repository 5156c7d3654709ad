"""Compiles a function again from its source, so that we see every call that it makes.

Other globals show us only the callees that have names. ``self.helper(x)`` and ``xp.asarray(x)``
become ``see(self.helper)(x)`` and ``see(xp.asarray)(x)``. Nothing else changes, not even the line
numbers. A file may have changed since it was imported, so the source is used only if, as it is, it
compiles to the function's own code.
"""

import __future__

import ast
import bisect
import dis
import linecache
import types
from typing import Any

from ufuncs._core import lazy

_MARK = "<ufuncs._core.lazy>"  # a constant, whose place the module takes
_FUTURE_FLAGS = __future__.annotations.compiler_flag
# These depend on whether a name was imported, which only the whole file shows.
_CALL_PROTOCOL = ("PUSH_NULL", "EXTENDED_ARG", "NOP")
_JUMPS = {*dis.hasjrel, *dis.hasjabs}


class _Seeing(ast.NodeTransformer):
    def visit_Call(self, call: ast.Call) -> ast.Call:
        self.generic_visit(call)
        if not (isinstance(call.func, ast.Name) and call.func.id == "super"):
            see = ast.Attribute(ast.Constant(_MARK), "see", ast.Load())
            call.func = ast.copy_location(ast.Call(see, [call.func], []), call.func)
        return call

    def _leave(self, node: ast.AST) -> ast.AST:
        """An inner function may be pickled or compiled by someone else."""
        return node

    visit_FunctionDef = visit_AsyncFunctionDef = visit_Lambda = visit_GeneratorExp = _leave


def with_calls_seen(function: types.FunctionType) -> types.CodeType | None:
    """None if its source cannot be had."""
    code = function.__code__
    try:
        definition = _definition_of(code, function.__globals__)
        if definition is None or _essence(_compiled(definition, code)) != _essence(code):
            return None
        definition.body = list(map(_Seeing().visit, definition.body))
        return _with_module(_compiled(definition, code))
    except (SyntaxError, SyntaxWarning, RecursionError, StopIteration):
        return None


def _definition_of(code: types.CodeType, namespace: dict[str, Any]) -> ast.FunctionDef | None:
    lines = linecache.getlines(code.co_filename, namespace)
    first, last = code.co_firstlineno, max(end or 0 for _, end, _, _ in code.co_positions())
    if not 0 < first <= last <= len(lines):
        return None
    text = "".join(lines[first - 1 : last])
    is_indented = text[0].isspace()
    for closing in range(3):  # no instruction may reach the line of a last bracket
        try:
            [statement, *_] = ast.parse("if 1:\n" * is_indented + text).body
            break
        except SyntaxError:
            text += "".join(lines[last + closing : last + closing + 1])
    else:
        return None
    definition = statement.body[0] if isinstance(statement, ast.If) else statement
    ast.increment_lineno(definition, first - 1 - is_indented)
    return definition if isinstance(definition, ast.FunctionDef) else None


def _compiled(definition: ast.FunctionDef, model: types.CodeType) -> types.CodeType:
    """Within a class that mangles its private names, and a function with its free variables."""
    outer = model.co_qualname.split(".")[:-1]
    classes = [
        name
        for name, after in zip(outer, [*outer[1:], ""], strict=False)
        if "<" not in name + after
    ]
    parameters = ", ".join(model.co_freevars)
    module: Any = ast.parse(f"class {classes[-1] if classes else '_'}:\n def _({parameters}): pass")
    declared = [] if definition.name in model.co_freevars else [ast.Global([definition.name])]
    module.body[0].body[0].body = [*declared, definition]
    ast.fix_missing_locations(module)
    code: types.CodeType = compile(
        module, model.co_filename, "exec", model.co_flags & _FUTURE_FLAGS, True
    )
    for name in (module.body[0].name, "_", model.co_name):
        code = next(x for x in code.co_consts if getattr(x, "co_name", None) == name)
    return code.replace(co_qualname=model.co_qualname, co_flags=model.co_flags)


def _essence(code: types.CodeType) -> list[object]:
    """All that decides what the code does."""
    essence: list[object] = [code.co_varnames, code.co_freevars, code.co_cellvars, code.co_argcount]
    instructions = [x for x in dis.get_instructions(code) if x.opname not in _CALL_PROTOCOL]
    offsets = [x.offset for x in instructions]
    for x in instructions:
        if x.opcode in _JUMPS:
            meaning: object = bisect.bisect_left(offsets, x.argval)
        else:
            meaning = _essence(x.argval) if isinstance(x.argval, types.CodeType) else repr(x.argval)
        essence.append((x.opname.replace("LOAD_METHOD", "LOAD_ATTR"), meaning))
    return essence


def _with_module(code: types.CodeType) -> types.CodeType:
    constants = [
        _with_module(x)
        if isinstance(x, types.CodeType)
        else lazy
        if type(x) is str and x == _MARK
        else x
        for x in code.co_consts
    ]
    return code.replace(co_consts=tuple(constants))
