"""One module's source as named parts, with what each of them mentions."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

Import = ast.Import | ast.ImportFrom
# The part of a module that acts by being imported: all that is not a plain definition.
ON_IMPORT = "<on import>"
# Calls that only make a value. Any other, made while a module is imported, may change something.
PURE = frozenset(
    {
        *("dict", "frozenset", "list", "tuple", "range", "zip", "len", "float", "int", "object"),
        *("sorted", "fromkeys", "items", "split", "upper", "title", "Path", "with_name", "TypeVar"),
        *("dataclass", "field", "Field", "ConfigDict", "field_validator", "model_validator"),
        *("property", "cached_property", "staticmethod", "classmethod", "abstractmethod"),
        *("overload", "cache", "lru_cache", "partial", "contextmanager", "compile"),
        *("array", "arange", "concatenate", "radians", "tensor"),
        *("no_grad", "enable_grad", "inference_mode", "true_float32"),
    }
)
ANY_NAME = frozenset({"globals", "exec"})  # These can reach all of their own module.
IMPORTERS = frozenset({"import_module", "__import__"})
OWN_PLACE = frozenset({"__file__", "__path__"})
RESOURCE_READERS = ("importlib.resources", "importlib_resources", "pkgutil")


@dataclass
class Part:
    code: str = ""  # In a canonical form.
    names: list[str] = field(default_factory=list)  # Dotted, and absolute.
    prefixes: list[str] = field(default_factory=list)  # Of modules that it imports by a string.
    strings: set[str] = field(default_factory=set)
    words: set[str] = field(default_factory=set)  # Its variables and attributes.


class Module:
    def __init__(self, name: str, file: Path, text: bytes) -> None:
        self.name, self.file = name, file
        self.package = name if file.stem == "__init__" else name.rpartition(".")[0]
        self.parts: dict[str, list[ast.stmt]] = defaultdict(list, {ON_IMPORT: []})
        self.imported: dict[str, str] = {}  # A local name, and the dotted name that it stands for.
        self._loads = [self.package]  # What importing this module imports.
        self._read: dict[str, Part] = {}
        bare = _Bare()
        for statement in bare.visit(ast.parse(text, file)).body:
            self._file(statement)
        self.types = bare.in_annotations

    def read(self, name: str) -> Part:
        if name not in self._read:
            part = self._read[name] = Part("".join(map(_canonical, self.parts[name])))
            for statement in self.parts[name]:
                part.names += self._mentions(statement)
                for node in ast.walk(statement):
                    self._note(node, part)
            if part.words & ANY_NAME or {"sys", "modules"} <= part.words:
                part.names.append(self.name)
            if name == ON_IMPORT:
                part.names += [f"{loaded}.{ON_IMPORT}" for loaded in self._loads]
                part.names += [f"{self.name}.{n}" for n, s in self.parts.items() if self._acts(s)]
        return self._read[name]

    def looks_for_files(self, part: Part) -> bool:
        """Whether a part can find files beside this module without naming them."""
        used = (self.imported.get(word, "") for word in part.words)
        spelled_out = {"importlib", "resources"} <= part.words
        reads = any(name.startswith(RESOURCE_READERS) for name in (*used, *part.names))
        return bool(part.words & OWN_PLACE) or spelled_out or reads

    def bases(self, name: str) -> list[str]:
        """The dotted names in a class's bases."""
        classes = (s for s in self.parts.get(name, ()) if isinstance(s, ast.ClassDef))
        return [n for s in classes for base in s.bases for n in self._mentions(base)]

    def _file(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Import() | ast.ImportFrom() if statement.names[0].name != "*":
                self.imported |= self._bindings(statement)
                self._loads += self._targets(statement)
            case ast.If(test=ast.Name("TYPE_CHECKING")):  # Where a package lists its exports.
                for inner in statement.body:
                    self.imported |= self._bindings(inner) if isinstance(inner, Import) else {}
                self.parts[ON_IMPORT] += statement.orelse
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                self.parts[statement.name].append(statement)
                # A decorator of our own may put the definition in a registry.
                if any(map(self._is_ours, statement.decorator_list)):
                    self.parts[ON_IMPORT].append(statement)
            case ast.Assign(targets=[target]) | ast.AnnAssign(target=target) if _plain(target):
                for name in _plain(target):
                    self.parts[name].append(statement)
            case _:
                self.parts[ON_IMPORT].append(statement)

    def _is_ours(self, decorator: ast.expr) -> bool:
        top = self.name.partition(".")[0]
        names = (node.id for node in ast.walk(decorator) if isinstance(node, ast.Name))
        return any(n in self.parts or self.imported.get(n, "").startswith(f"{top}.") for n in names)

    def _acts(self, statements: list[ast.stmt]) -> bool:
        """Whether defining a name may do more than that, as `handle = register(hook)` does."""
        return any(_last(callee) not in PURE for s in statements for callee in _called_at_once(s))

    def _note(self, node: ast.AST, part: Part) -> None:
        match node:
            case ast.Name(id=word) | ast.Attribute(attr=word) | ast.FunctionDef(name=word):
                part.words.add(word)
            case ast.keyword(arg="metaclass"):
                part.words.add("metaclass")
            case ast.Constant(value=str(text)):
                part.strings.add(text)
            case ast.Call(func=ast.Name("eval")) | ast.Call(func=ast.Name("vars"), args=[]):
                part.names.append(self.name)
            case ast.Call(func=callee, args=[target, *_]) if _last(callee) in IMPORTERS:
                part.prefixes.append(self._known_start(target))

    def _known_start(self, target: ast.expr) -> str:
        """As much of a module's name as the source spells out."""
        match target:
            case ast.Constant(value=str(name)) | ast.JoinedStr([ast.Constant(value=str(name)), *_]):
                return "" if name.startswith(".") else name
        return ""

    def _mentions(self, node: ast.AST) -> Iterator[str]:
        if isinstance(node, Import):
            yield from self._targets(node)
        elif dotted := _dotted(node):
            if (head := dotted.partition(".")[0]) in self.parts or head in self.imported:
                yield f"{self.name}.{dotted}"
        else:
            for child in ast.iter_child_nodes(node):
                yield from self._mentions(child)

    def _targets(self, statement: Import) -> list[str]:
        if isinstance(statement, ast.Import):
            return [alias.name for alias in statement.names]
        origin = resolve_name("." * statement.level + (statement.module or ""), self.package)
        return [f"{origin}.{alias.name}".removesuffix(".*") for alias in statement.names]

    def _bindings(self, statement: Import) -> dict[str, str]:
        bindings = {}
        for alias, target in zip(statement.names, self._targets(statement), strict=True):
            if alias.asname or isinstance(statement, ast.ImportFrom):
                bindings[alias.asname or alias.name] = target
            else:  # `import a.b` binds `a`.
                bindings[target.partition(".")[0]] = target.partition(".")[0]
        return bindings


class _Bare(ast.NodeTransformer):
    """Removes what does not run."""

    def __init__(self) -> None:
        self.in_annotations: set[str] = set()

    def visit(self, node: ast.AST) -> Any:
        match node:
            case ast.Expr(ast.Constant()) | ast.Pass():
                return None
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                node.returns = None
            case ast.arg(annotation=ast.AST() as annotation):
                self.in_annotations |= {_dotted(name) or "" for name in ast.walk(annotation)}
                node.annotation = None
        return self.generic_visit(node)


def _plain(target: ast.expr) -> list[str]:
    """The names that an assignment binds, if it does nothing else."""
    members = target.elts if isinstance(target, ast.Tuple) else [target]
    names = [member.id for member in members if isinstance(member, ast.Name)]
    return names if len(names) == len(members) else []


def _dotted(node: ast.AST) -> str | None:
    if isinstance(node, ast.Attribute) and (owner := _dotted(node.value)):
        return f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None


def _last(node: ast.expr) -> str:
    return node.attr if isinstance(node, ast.Attribute) else _dotted(node) or ""


def _called_at_once(node: ast.AST) -> Iterator[ast.expr]:
    """What a statement calls when it runs, which leaves out the bodies of its functions."""
    if isinstance(node, ast.Call):
        yield node.func
    decorators = getattr(node, "decorator_list", [])
    yield from (decorator for decorator in decorators if not isinstance(decorator, ast.Call))
    is_function = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda)
    for child in decorators if is_function else ast.iter_child_nodes(node):
        yield from _called_at_once(child)


def _canonical(node: object) -> str:
    """Like `ast.dump`, without the empty fields that each version of Python adds."""
    if isinstance(node, list):
        return f"[{','.join(map(_canonical, node))}]"
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):  # Some versions leave empty strings in these.
        return "f" + _canonical([part for part in node.values if _canonical(part) != "''"])
    if isinstance(node, ast.AST):
        fields = ((name, value) for name, value in ast.iter_fields(node) if value not in (None, []))
        return f"{type(node).__name__}({','.join(f'{n}={_canonical(v)}' for n, v in fields)})"
    return ascii(node)
