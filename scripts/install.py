"""`make install`: fill .venv, keeping any PyTorch that it or this Python already has."""

import subprocess
import sys
import venv
from importlib.util import find_spec
from pathlib import Path

ENVIRONMENT = Path(".venv")
PYTHON = ENVIRONMENT / "bin" / "python"
TORCH = ("torch==", "torchvision==")


def ask(*arguments: str) -> list[str]:
    return subprocess.check_output([PYTHON, *arguments], text=True).splitlines()


def installed_torch() -> list[str]:
    return [pin for pin in ask("-m", "pip", "list", "--format=freeze") if pin.startswith(TORCH)]


def main() -> None:
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, symlinks=True, with_pip=True)
    if not installed_torch() and (torch := find_spec("torch")) and torch.origin:
        # Borrowed, so that the environment that has it is left as it is.
        (site,) = ask("-c", "import sysconfig; print(sysconfig.get_path('purelib'))")
        Path(site, "borrowed.pth").write_text(f"{Path(torch.origin).parents[1]}\n")
    pins = Path("constraints.txt").read_text().splitlines()
    if kept := installed_torch():
        print(f"Keeping {' and '.join(kept)}")
        pins = [*kept, *(pin for pin in pins if not pin.startswith(TORCH))]
    (constraints := ENVIRONMENT / "constraints.txt").write_text("\n".join(pins))
    install = ["install", "--quiet", "--constraint", str(constraints), "--editable", ".[dev]"]
    sys.exit(subprocess.run([PYTHON, "-m", "pip", *install]).returncode)


if __name__ == "__main__":
    main()
