"""A digest of the source code behind a class or function, so that a result is never shown as that of other code.

It covers the definition, what that refers to in its module, and the user's modules that those import. Comments,
layout and the module's other definitions do not count, so adding a baseline to a file leaves its scorer as it was.
"""

import argparse
import ast
import dataclasses
import dis
import functools
import hashlib
import importlib.util
import inspect
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, SimpleNamespace

import numpy as np

from lightning_magnet.core.plugins import import_object, is_in_this_process_only

_PACKAGE = Path(__file__).parents[1]
_LIBRARIES = [_PACKAGE, *(Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib"))]
_NETWORK_FOLDERS = list(_PACKAGE.glob("*/learning"))
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_CACHED_FUNCTION = type(functools.cache(len))
# By object, so that a file that is edited after its import does not pass for the code that runs.
_DIGESTS: dict[int, tuple[object, str]] = {}
# By path, for a notebook's parts in a process that was sent copies of them.
BROUGHT_DIGESTS: dict[str, str] = {}


def code_digest(path: str) -> str:
    """The digest of the part that `module:name` names."""
    if path in BROUGHT_DIGESTS:
        return BROUGHT_DIGESTS[path]
    part = import_object(path)
    module, _, name = path.replace(":", ".").rpartition(".")
    if inspect.isclass(part) or inspect.isfunction(part):
        module, name = part.__module__, part.__qualname__.partition(".")[0]
    if is_in_this_process_only(path) or _file_of(module) is None:
        return _hashed(_as_it_stands(part, set()))
    if id(part) not in _DIGESTS:
        _DIGESTS[id(part)] = part, _hashed(_reachable(module, name, set()))
    return _DIGESTS[id(part)][1]


def _hashed(texts: Iterator[str]) -> str:
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()[:16]


def _as_it_stands(part: object, visited: set[int]) -> Iterator[str]:
    """A script or notebook changes its variables as it runs, so there it is the live values that count."""
    if isinstance(part, str | bytes | int | float | range | Path | None):
        yield repr(part)
    elif isinstance(part, np.ndarray | np.generic):
        yield hashlib.sha256(part.tobytes()).hexdigest()
    elif id(part) not in visited:
        visited.add(id(part))
        for inner in _contents(part, is_root=len(visited) == 1):
            yield from _as_it_stands(inner, visited)


def _contents(part: object, is_root: bool) -> list[object]:
    if isinstance(part, list | tuple):
        return list(part)
    if isinstance(part, dict):
        return [*part, *part.values()]
    if isinstance(part, set | frozenset):
        return sorted(part, key=repr)
    if isinstance(part, argparse.Namespace | SimpleNamespace):
        return [vars(part)]
    if isinstance(part, property):
        return [part.fget]
    if isinstance(part, functools.cached_property):
        return [part.func]
    if isinstance(part, staticmethod | classmethod):
        return [part.__func__]
    if isinstance(part, functools.partial):
        return [part.func, part.args, part.keywords]
    if inspect.iscode(part):
        return [part.co_code, *part.co_names, *part.co_consts]
    if isinstance(part, _CACHED_FUNCTION):
        return [inspect.unwrap(part)]
    if not (inspect.isfunction(part) or inspect.isclass(part)):
        return [type(part), *(_attributes(part) if dataclasses.is_dataclass(part) else ())]
    if not (is_root or part.__module__ == "__main__" or "<locals>" in part.__qualname__):
        file, path = _file_of(part.__module__), f"{part.__module__}:{part.__qualname__}"
        return [code_digest(path) if file and _is_users(file) and "<" not in path else path]
    if inspect.isclass(part):
        return [*part.__bases__, *(value for name, value in vars(part).items() if not name.startswith("_abc"))]
    assert inspect.isfunction(part)
    variables = _variables_in(part.__code__)  # its other names are attributes, whatever variable is called the same
    used = [part.__globals__.get(name) if name in variables else None for name in _names_in(part.__code__)]
    enclosed = [cell.cell_contents for cell in part.__closure__ or ()]
    return [part.__code__, part.__defaults__, *(part.__kwdefaults__ or {}).values(), *used, *enclosed]


def _attributes(record: object) -> list[object]:
    """A dataclass keeps its values in slots, in a dictionary, or with a base class in both."""
    loose = getattr(record, "__dict__", {})
    names = [field.name for field in dataclasses.fields(record)]  # type: ignore[arg-type]
    slotted = [name for name in names if inspect.ismemberdescriptor(getattr(type(record), name, None))]
    return [*loose.values(), *(getattr(record, name, None) for name in slotted)]


def _names_in(code: CodeType) -> list[str]:
    return [*code.co_names, *(name for inner in code.co_consts if inspect.iscode(inner) for name in _names_in(inner))]


def _variables_in(code: CodeType) -> set[str]:
    read = {step.argval for step in dis.get_instructions(code) if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    return read.union(*(_variables_in(inner) for inner in code.co_consts if inspect.iscode(inner)))


def _is_users(file: Path) -> bool:
    return not (any(map(file.is_relative_to, _LIBRARIES)) or any(map(_holds_installed_packages, file.parents)))


@functools.cache
def _holds_installed_packages(folder: Path) -> bool:
    """Clusters and `pip --user` keep libraries outside the interpreter's own folders."""
    return str(folder) in sys.path and any(folder.glob("*.dist-info"))


def _file_of(module: str) -> Path | None:
    file = getattr(sys.modules.get(module), "__file__", None)
    if file is None and module.rpartition(".")[0] in ("", *sys.modules):
        try:
            spec = importlib.util.find_spec(module)
        except (ImportError, ValueError):
            return None
        file = spec and spec.origin
    return Path(file) if file and file.endswith(".py") and Path(file).is_file() else None


def _reachable(module: str, name: str | None, visited: set[str]) -> Iterator[str]:
    """The statements of `module` that bear on `name`, or all of them for None, and then those that they import."""
    file = _file_of(module)
    if file is None or module in visited:
        return
    visited.add(module)
    statements = ast.parse(file.read_bytes()).body
    for statement in statements if name is None else _bearing_on(name, statements):
        if not isinstance(statement, ast.Import | ast.ImportFrom):
            yield ast.unparse(statement)
        package = module if file.name == "__init__.py" else module.rpartition(".")[0]
        for imported in _imports(statement, package):
            other = _file_of(imported)
            if other and (_are_neighbours(other, file) or _is_users(other)):
                yield from _reachable(imported, None, visited)


def _are_neighbours(file: Path, other: Path) -> bool:
    """Whether files share a folder, or a built-in family's `learning` folder, over which its networks are spread."""
    return file.parent == other.parent or any(
        file.is_relative_to(folder) and other.is_relative_to(folder) for folder in _NETWORK_FOLDERS
    )


def _bearing_on(name: str, statements: list[ast.stmt]) -> list[ast.stmt]:
    wanted, chosen = {name, "*"}, set[int]()
    while True:
        found = {
            at for at, statement in enumerate(statements) if wanted & _names_set_by(statement) and at not in chosen
        }
        if not found:
            return [statements[at] for at in sorted(chosen)]
        chosen |= found
        wanted |= {node.id for at in found for node in ast.walk(statements[at]) if isinstance(node, ast.Name)}


def _names_set_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, _DEFINITIONS):
        return {statement.name}
    if isinstance(statement, ast.If) and "__name__" in ast.unparse(statement.test):
        return set()
    if isinstance(statement, ast.Expr):  # a call such as SETTINGS.update(...) changes its subject
        return {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
    names = set()
    for node in ast.walk(statement):
        if isinstance(node, ast.alias):
            names.add((node.asname or node.name).partition(".")[0])
        elif isinstance(node, _DEFINITIONS):
            names.add(node.name)
        elif isinstance(node, ast.Name | ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store):
            names |= {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
    return names


def _imports(statement: ast.stmt, package: str) -> Iterator[str]:
    for node in ast.walk(statement):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield source
            yield from (f"{source}.{alias.name}" for alias in node.names)


def current_commit() -> str | None:
    """The commit of the repository that the program runs in, marked if tracked files have changed since."""
    command = ["git", "-c", "core.fsmonitor=false", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True, timeout=5).stdout.strip()
    except (OSError, subprocess.SubprocessError):
        return None
