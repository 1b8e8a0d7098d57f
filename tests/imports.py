"""Which of the project's files a file imports, read from its syntax."""

import ast
from functools import cache
from pathlib import Path


@cache
def imported_modules(file):
    return list(_imported_modules(file))


def _imported_modules(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{file}: use absolute imports"
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def closure(root, files):
    """`files` and all that they import from src/, as paths relative to `root`."""
    found, waiting = set(), list(files)
    while waiting:
        if (file := waiting.pop()) not in found and (root / file).is_file():
            found.add(file)
            waiting += (
                Path("src", *m.split(".")).with_suffix(".py") for m in imported_modules(root / file)
            )
    return found
