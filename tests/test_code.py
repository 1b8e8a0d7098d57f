"""The digest of the code that a stage can reach."""

import pytest

from shiftshot.pipeline.code import Source

FILES = {
    "main": '''"""A stage."""
import lib.tools
from lib import shapes
from lib.maths import double as twice

def run(x: int) -> int:
    """Its docstring."""
    from lib.late import LATE
    return twice(x) + lib.tools.offset() + shapes.Square(2).area() + LATE  # a comment

def unused():
    return 1
''',
    "maths": "FACTOR = 2\ndef double(x):\n    return FACTOR * x\ndef triple(x): return 3 * x\n",
    "tools": "import random\nrandom.seed(0)\ndef offset():\n    return 1\n",
    "shapes": "from .base import Shape\nclass Square(Shape):\n    sides: int = 4\n",
    "base": "class Shape:\n    def area(self):\n        return f'{self!r:>{4}}'\n",
    "late": "LATE = 5\n",
    "other": "print('never imported')\n",
}


def digest(folder, file="main", old="", new=""):
    assert old in FILES[file]
    (folder / "lib").mkdir(exist_ok=True)
    for name, text in (
        FILES | {file: FILES[file].replace(old, new) if old else FILES[file]}
    ).items():
        (folder / "lib" / f"{name}.py").write_bytes(text.encode())
    return Source.of(folder / "lib").digest(["lib.main.run"])


@pytest.mark.parametrize(
    "edit",
    [
        ("main", "a comment", "another"),
        ("main", "Its docstring.", "Another."),
        ("main", "A stage.", "Another."),
        ("main", "twice(x)", "twice(\n        (x),\n    )"),
        ("main", "x: int", "x: float"),
        ("main", "\n", "\r\n"),
        ("main", "return 1", "return 2"),
        ("base", "f'{self!r:>{4}}'", 'f"{self!r:>{4}}"'),
        ("maths", "3 * x", "4 * x"),
        ("other", "never", "not"),
    ],
)
def test_what_does_not_run_does_not_count(tmp_path, edit):
    assert digest(tmp_path, *edit) == digest(tmp_path)


@pytest.mark.parametrize(
    "edit",
    [
        ("main", "twice(x)", "twice(-x)"),
        ("main", "double as", "triple as"),
        ("maths", "FACTOR = 2", "FACTOR = 2.0"),
        ("tools", "return 1", "return True"),
        ("tools", "seed(0)", "seed(1)"),
        ("shapes", "sides: int", "sides: float"),  # pydantic and dataclasses read these.
        ("base", "!r", "!s"),
        ("late", "5", "6"),
    ],
)
def test_all_that_can_run_counts(tmp_path, edit):
    assert digest(tmp_path, *edit) != digest(tmp_path)


def test_the_digest_is_the_same_on_every_python(tmp_path):
    # A change here makes every lock stale.
    assert digest(tmp_path) == "eb571ea04515602d"
