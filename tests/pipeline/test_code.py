"""The digest of the code that a stage can reach."""

import pytest

from shiftshot.pipeline.stamps.code import Source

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


USES = "from lib.table import TABLE\n{}\ndef run(): return TABLE\n"
# In each, editing EDITED changes what `lib.main.run` does, though no plain name leads there.
INDIRECT = {
    "a helper outside the package": {
        "lib/main.py": "import labtools\ndef run(): return labtools.scale()",
        "labtools.py": "def scale(): return EDITED",
    },
    "a folder of helpers": {
        "lib/main.py": "from lab.maths import scale\ndef run(): return scale()",
        "lab/maths.py": "def scale(): return EDITED",
    },
    "a wrapped import": {
        "lib/main.py": "from .a import f\nf = cache(f)\ndef run(): return f()",
        "lib/a.py": "def f(): return EDITED",
    },
    "a class that takes its base's name": {
        "lib/main.py": "from .a import A\nclass A(A): x = 1\ndef run(): return A()",
        "lib/a.py": "class A: y = EDITED",
    },
    "a package that is passed around": {
        "lib/main.py": "from lib import box\ndef run(name): return getattr(box, name)()",
        "lib/box/__init__.py": "from lib.a import f",
        "lib/a.py": "def f(): return EDITED",
    },
    "a re-export under its module's name": {
        "lib/main.py": "from lib.box import thing\ndef run(): return thing.size",
        "lib/box/__init__.py": "from .thing import thing",
        "lib/box/thing.py": "class thing: size = EDITED",
    },
    "a re-export through a star": {
        "lib/main.py": "from lib.box import *\ndef run(): return f()",
        "lib/box/__init__.py": "from lib.a import f",
        "lib/a.py": "def f(): return EDITED",
    },
    "a module's own __getattr__": {
        "lib/main.py": "from .a import made\ndef run(): return made",
        "lib/a.py": "def __getattr__(name): return EDITED",
    },
    "globals": {"lib/main.py": "def f(): return EDITED\ndef run(n): return globals()[n]()"},
    "sys.modules": {
        "lib/main.py": "import sys\nA = EDITED\ndef run(n): return vars(sys.modules[__name__])[n]"
    },
    "an import by name": {
        "lib/main.py": "def run(n): return import_module(f'lib.plug_{n}').f()",
        "lib/plug_a.py": "def f(): return EDITED",
    },
    "a subclass that enrols itself": {
        "lib/main.py": USES.format("from .table import Base\nclass B(Base): x = EDITED"),
        "lib/table.py": "TABLE = []\nclass Base:\n  def __init_subclass__(c): TABLE.append(c)",
    },
    "a listed subclass": {
        "lib/main.py": "class A: x = 0\nclass B(A): x = EDITED\n"
        "def run(): return A.__subclasses__()"
    },
    "a registration that keeps its handle": {
        "lib/main.py": USES.format("def f(): return EDITED\nhandle = TABLE.register(f)"),
        "lib/table.py": "TABLE = Registry()",
    },
    "another library's decorator": {
        "lib/main.py": "import other\n@other.hook\ndef f(): return EDITED\ndef run(): other.go()"
    },
    "a file beside it": {
        "lib/main.py": "HERE = Path(__file__).parent\ndef run(n): return (HERE / n).read_text()",
        "lib/tables/a.csv": "EDITED",
    },
    **{
        f"a resource, after `{imported}`": {
            "lib/main.py": f"{imported}\ndef run(n): return {reader}('lib', n)",
            "lib/tables/a.csv": "EDITED",
        }
        for imported, reader in [
            ("from importlib.resources import files", "files"),
            ("from importlib import resources as found", "found.read_text"),
            ("import importlib.resources", "importlib.resources.read_text"),
            ("import pkgutil", "pkgutil.get_data"),
        ]
    },
    "a file that it names": {
        "lib/main.py": "def run(): return load('src/lib/a.csv')",
        "lib/a.csv": "EDITED",
    },
}


@pytest.mark.parametrize("case", INDIRECT)
def test_what_is_reached_without_a_plain_name_counts(tmp_path, case):
    def digest_with(value, unrelated=0):
        for name, text in (INDIRECT[case] | {"lib/apart.py": f"X = {unrelated}"}).items():
            (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
            (tmp_path / name).write_text(text.replace("EDITED", value))
        return Source.of(tmp_path / "lib", folders=[tmp_path]).digest(["lib.main.run"])

    assert digest_with("1") == digest_with("1", unrelated=1) != digest_with("2")


def test_a_variable_that_is_called_files_reads_none(tmp_path):
    def digest_with(value):
        (tmp_path / "main.py").write_text("def run(found, resources): return found.files")
        (tmp_path / "a.csv").write_text(value)
        return Source.of(tmp_path).digest([f"{tmp_path.name}.main.run"])

    assert digest_with("1") == digest_with("2")
