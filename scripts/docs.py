"""`make docs`: build the API reference from the docstrings, into build/api/."""

import warnings
from pathlib import Path

import pdoc

import shiftshot


def main() -> None:
    # pdoc reads a module's dictionary, and the package fills its own only on demand.
    vars(shiftshot).update({name: getattr(shiftshot, name) for name in shiftshot.__all__})
    warnings.filterwarnings("error", module="pdoc")
    pdoc.render.configure(docformat="google")
    modules = "shiftshot", "shiftshot.methods.base", "shiftshot.transfer.base"
    pdoc.pdoc(*modules, output_directory=Path("build/api"))


if __name__ == "__main__":
    main()
