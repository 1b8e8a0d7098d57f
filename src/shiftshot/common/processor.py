"""This processor's name, and this process's garbage collector. Neither needs torch."""

import atexit
import gc
import platform
import subprocess
import sys
from pathlib import Path


def processor_name() -> str:
    """The processor as it names itself, such as `AMD EPYC (family 26, model 2)`.

    Virtual machines often hide the model's name, and the family still tells generations apart.
    """
    if sys.platform == "darwin":
        command = ["/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string"]
        return subprocess.check_output(command, text=True).strip()
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    facts = {key.strip(): value.strip() for key, _, value in (s.partition(":") for s in lines)}
    name = facts.get("model name") or platform.processor() or platform.machine()
    if "cpu family" in facts and "model" in facts:
        return f"{name} (family {facts['cpu family']}, model {facts['model']})"
    return name


def collect_seldom() -> None:
    """By default, a quarter of a short command goes to searching torch's modules for cycles."""
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)
