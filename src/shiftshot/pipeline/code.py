"""A digest of the code that a function can reach, read from the source without running it.

The unit is a top-level function, class or constant. Comments, docstrings, formatting and the
annotations of functions are left out, and the digest is the same on every version of Python.
"""

import ast
import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

Import = ast.Import | ast.ImportFrom
# The part of a module that acts by being imported: all that is not a plain definition.
ON_IMPORT = "<on import>"


class Source:
    """Python files by module name, as they were when this was made."""

    def __init__(self, files: Mapping[str, Path]) -> None:
        self.files = dict(files)
        self.texts = {name: file.read_bytes() for name, file in files.items()}
        self._modules: dict[str, _Module] = {}
        self._digests: dict[frozenset[str], str] = {}
        self._locate = cache(self._search)

    @classmethod
    def of(cls, *packages: Path) -> "Source":
        """Every module in some folders, named from the folder's own name on."""
        files = {}
        for package in packages:
            for file in package.rglob("*.py"):
                name = ".".join(file.relative_to(package.parent).with_suffix("").parts)
                files[name.removesuffix(".__init__")] = file
        return cls(files)

    def digest(self, roots: Iterable[str]) -> str:
        if (key := frozenset(roots)) not in self._digests:
            text = "\n".join(f"{name} {code}" for name, code in sorted(self.reached(key).items()))
            self._digests[key] = hashlib.sha256(text.encode()).hexdigest()[:16]
        return self._digests[key]

    def reached(self, roots: Iterable[str]) -> dict[str, str]:
        """The code of `roots`, and of all that they name. A root is a module or a name in one."""
        found: dict[str, str] = {}
        waiting, seen = list(roots), set()
        while waiting:
            if (dotted := waiting.pop()) in seen or not (located := self._locate(dotted)):
                continue
            seen.add(dotted)
            module, path = located
            path = [ON_IMPORT] if ON_IMPORT in path else path
            waiting.append(f"{module.name}.{ON_IMPORT}")
            if not path:  # A module that is passed around may be asked for anything.
                waiting += (f"{module.name}.{name}" for name in module.parts)
            elif path[0] in module.parts:
                code, references = module.read(path[0])
                found |= {f"{module.name}.{path[0]}": code} if code else {}
                waiting += references
            elif path[0] in module.imported:
                found[f"{module.name}.{path[0]}"] = module.imported[path[0]]
                waiting.append(".".join([module.imported[path[0]], *path[1:]]))
        return found

    def _search(self, dotted: str) -> "tuple[_Module, list[str]] | None":
        """The module of ours that a dotted name lies in, and the rest of the name."""
        parts = dotted.split(".")
        for cut in range(len(parts), 0, -1):
            if (name := ".".join(parts[:cut])) in self.texts:
                if name not in self._modules:
                    self._modules[name] = _Module(name, self.files[name], self.texts[name])
                return self._modules[name], parts[cut:]
        return None


class _Module:
    def __init__(self, name: str, file: Path, text: bytes) -> None:
        self.name = name
        self.package = name if file.stem == "__init__" else name.rpartition(".")[0]
        self.parts: dict[str, list[ast.stmt]] = defaultdict(list, {ON_IMPORT: []})
        self.imported: dict[str, str] = {}  # A local name, and the dotted name that it stands for.
        self._loads = [self.package]  # What importing this module imports.
        self._read: dict[str, tuple[str, list[str]]] = {}
        for statement in _Bare().visit(ast.parse(text, file)).body:
            self._file(statement)

    def read(self, part: str) -> tuple[str, list[str]]:
        """A part's code in a canonical form, and the dotted names that it mentions."""
        if part not in self._read:
            statements = self.parts[part]
            names = [name for statement in statements for name in self._mentions(statement)]
            names += [f"{loaded}.{ON_IMPORT}" for loaded in self._loads if part == ON_IMPORT]
            self._read[part] = "".join(map(_canonical, statements)), names
        return self._read[part]

    def _file(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Import() | ast.ImportFrom() if statement.names[0].name != "*":
                self.imported |= self._bindings(statement)
                self._loads += self._targets(statement)
            case ast.If(test=ast.Name("TYPE_CHECKING")):  # Where a package lists its exports.
                for inner in statement.body:
                    self.imported |= self._bindings(inner) if isinstance(inner, Import) else {}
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

    def _mentions(self, node: ast.AST) -> Iterator[str]:
        if isinstance(node, Import):
            yield from self._targets(node)
        elif dotted := _dotted(node):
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

    def visit(self, node: ast.AST) -> Any:
        match node:
            case ast.Expr(ast.Constant()) | ast.Pass():
                return None
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                node.returns = None
            case ast.arg():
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
