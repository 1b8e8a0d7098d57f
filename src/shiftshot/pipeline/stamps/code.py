"""A digest of the code that a function can reach, read from the source without running it.

The unit is a top-level function, class or constant. Comments, docstrings, formatting and the
annotations of functions are left out, and the digest is the same on every version of Python.
Where a name cannot be followed, its whole module counts.
"""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path

from shiftshot.common.digests import content_digest
from shiftshot.pipeline.stamps.syntax import ON_IMPORT, Module, Part

# What these load by name is declared in each plan's `imports`, or under TYPE_CHECKING.
DECLARED_LOADERS = ("shiftshot", "shiftshot.common.plugins")
SUBCLASS_HOOKS = frozenset({"__init_subclass__", "metaclass"})
NOT_DATA = (".py", ".pyc", "dvc.yaml", "dvc.lock", "~", "#")


class Source:
    """Python files by module name, as they were when this was made.

    A module that is not among them is looked for in `folders`, when it is first named.
    """

    def __init__(self, files: Mapping[str, Path], folders: Sequence[Path] = ()) -> None:
        self.files, self.folders = dict(files), folders
        self.texts = {name: file.read_bytes() for name, file in files.items()}
        self.found: set[Path] = set()  # The files that were looked for later: modules, and data.
        self._modules: dict[str, Module] = {}
        self._digests: dict[frozenset[str], str] = {}
        self._locate, self._content = cache(self._search), cache(content_digest)
        self._names_in, self._data_beside = cache(_names_in), cache(_data_beside)

    @classmethod
    def of(cls, *packages: Path, folders: Sequence[Path] = ()) -> "Source":
        """Every module in some folders, named from the folder's own name on."""
        files = {}
        for package in packages:
            for file in filter(_is_visible_file, package.rglob("*.py")):
                name = ".".join(file.relative_to(package.parent).with_suffix("").parts)
                files[name.removesuffix(".__init__")] = file
        return cls(files, folders)

    def digest(self, roots: Iterable[str]) -> str:
        if (key := frozenset(roots)) not in self._digests:
            text = "\n".join(f"{name} {code}" for name, code in sorted(self.reached(key).items()))
            self._digests[key] = hashlib.sha256(text.encode()).hexdigest()[:16]
        return self._digests[key]

    def reached(self, roots: Iterable[str]) -> dict[str, str]:
        """The code of `roots`, and of all that they name. A root is a module or a name in one."""
        found: dict[str, str] = {}
        waiting = [name for root in roots for name in self._definitions(root)]
        seen: set[str] = set()
        while waiting:
            if (dotted := waiting.pop()) not in seen:
                seen.add(dotted)
                for module, path in self._locate(dotted):
                    waiting += self._follow(module, path, found)
            if not waiting:
                waiting = [
                    name for name in self._unnamed_subclasses(seen, found) if name not in seen
                ]
        return found

    def found_has_changed(self) -> bool:
        return any(not f.exists() or content_digest(f) != self._content(f) for f in self.found)

    def _definitions(self, root: str) -> list[str]:
        modules = [module for module, path in self._locate(root) if not path]
        return [f"{module.name}.{name}" for module in modules for name in module.parts] or [root]

    def _follow(self, module: Module, path: list[str], found: dict[str, str]) -> Iterator[str]:
        """Add the code of one name to `found`, and give the names that it leads to."""
        yield f"{module.name}.{ON_IMPORT}"
        name = ON_IMPORT if ON_IMPORT in path else path[0] if path else ""
        key = f"{module.name}.{name}"
        if name not in module.parts and name not in module.imported:
            # It is passed around, or asked for something that it makes as it runs.
            imported = module.imported.items()
            offered = [n for n, origin in imported if n not in module.types or self._locate(origin)]
            yield from (f"{module.name}.{other}" for other in (*module.parts, *offered))
            yield from (other for other in self.files if other.startswith(f"{module.name}."))
            return
        code = module.imported.get(name, "")
        if code:
            yield ".".join([code, *path[1:]])
        if name in module.parts:
            part = module.read(name)
            code += part.code
            yield from part.names
            if module.name not in DECLARED_LOADERS:
                yield from (n for prefix in part.prefixes for n in self._starting_with(prefix))
                found |= self._data(module, part)
        if code:
            found[key] = code

    def _starting_with(self, prefix: str) -> list[str]:
        loose = (file.stem for folder in self.folders for file in folder.glob("*.py"))
        return [
            prefix,
            *(name for name in sorted({*self.files, *loose}) if name.startswith(prefix)),
        ]

    def _data(self, module: Module, part: Part) -> dict[str, str]:
        """The files beside a module that a part names, or all of them if it looks for files."""
        folder = module.file.parent
        beside = {file.name: file for file in self._data_beside(folder)}
        named = [beside[name] for text in part.strings if (name := text.split("/")[-1]) in beside]
        # Not in the study's own folder, where its results are.
        if module.looks_for_files(part) and folder.resolve() != Path.cwd():
            subfolders = (f for f in folder.iterdir() if f.is_dir() and not _holds_code(f))
            named = [
                *beside.values(),
                *(f for sub in subfolders for f in self._data_beside(sub, "**/*")),
            ]
        self.found.update(named)
        return {f"{module.package}/{f.relative_to(folder)}": self._content(f) for f in named}

    def _unnamed_subclasses(self, seen: set[str], found: dict[str, str]) -> Iterator[str]:
        """Classes in the imported modules that a base of ours may have been told about."""
        imported = [m for m in list(self._modules.values()) if f"{m.name}.{ON_IMPORT}" in seen]
        listed = any("attr='__subclasses__'" in code for code in found.values())
        for module in imported:
            for name in list(module.parts):
                if f"{module.name}.{name}" not in found and self._enrols(module, name, listed):
                    yield f"{module.name}.{name}"

    def _enrols(self, module: Module, name: str, always: bool) -> bool:
        waiting, seen = module.bases(name), set()
        while waiting:
            seen.add(dotted := waiting.pop())
            for home, path in self._locate(dotted):
                if path and path[0] in home.parts:
                    if always or home.read(path[0]).words & SUBCLASS_HOOKS:
                        return True
                    waiting += set(home.bases(path[0])) - seen
                if path and path[0] in home.imported:
                    waiting += {".".join([home.imported[path[0]], *path[1:]])} - seen
        return name != ON_IMPORT and "metaclass" in module.read(name).words

    def _search(self, dotted: str) -> list[tuple[Module, list[str]]]:
        """The module of ours that a dotted name lies in, with the rest of the name.

        Its packages follow, if they bind the name of their own submodule to something else.
        """
        parts = dotted.split(".")
        homes = [
            (module, parts[cut:])
            for cut in range(len(parts), 0, -1)
            if (module := self._module(".".join(parts[:cut])))
        ]
        outer = [(package, rest[:1]) for package, rest in homes[1:] if ON_IMPORT not in rest]
        return homes[:1] + [(m, rest) for m, rest in outer if rest[0] in (*m.parts, *m.imported)]

    def _module(self, name: str) -> Module | None:
        if name not in self.texts and all(map(str.isidentifier, name.split("."))):
            stems = (folder.joinpath(*name.split(".")) for folder in self.folders)
            files = (file for s in stems for file in (s / "__init__.py", s.with_suffix(".py")))
            if file := next((f for f in files if f.name in self._names_in(f.parent)), None):
                self.files[name], self.texts[name] = file, file.read_bytes()
                self.found.add(file)
                self._content(file)  # Remembered, for `found_has_changed`.
        if name in self.texts and name not in self._modules:
            self._modules[name] = _parsed(name, self.files[name], self.texts[name])
        return self._modules.get(name)


@lru_cache(maxsize=1024)
def _parsed(name: str, file: Path, text: bytes) -> Module:
    """Remembered, since a stage may read its source again as it ends."""
    return Module(name, file, text)


def _names_in(folder: Path) -> list[str]:
    """Exactly as spelled: on a Mac, `Trunk.py` would be taken for `trunk.py`."""
    return [file.name for file in folder.glob("*.py")]


def _is_visible_file(file: Path) -> bool:
    return not file.name.startswith(".") and file.is_file()


def _data_beside(folder: Path, pattern: str = "*") -> list[Path]:
    return [
        f for f in folder.glob(pattern) if not f.name.endswith(NOT_DATA) and _is_visible_file(f)
    ]


def _holds_code(folder: Path) -> bool:
    return any(folder.glob("*.py"))
