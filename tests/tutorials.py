"""Following a page of the manual, block by block."""

import contextlib
import re
import shlex
import sys
import time

from serving import Server
from shell import run


def follow(text, folder):
    """What each command printed, and the names that the Python blocks left."""
    printed, names = [], {}
    for language, code in re.findall(r"(?s)```(\w+)\n(.*?)```", text):
        if language == "text":
            continue
        if language == "python":
            with contextlib.chdir(folder):
                exec(code, names)
            continue
        for command in map(shlex.split, code.splitlines()):
            if command[:2] == ["shiftshot", "review"]:
                review_and_export(folder, *command[2:])
            elif command[0] == "git":
                run(folder, *command)
            else:
                printed.append(run(folder, sys.executable, "-m", *command))
    return [" ".join(text.split()) for text in printed], names


def review_and_export(folder, *arguments):
    server = Server(folder, *arguments)
    try:
        while (state := server.call("state"))["waiting"]:
            assert not state["fault"]
            time.sleep(0.5)
        assert not server.call("export")["notes"]
    finally:
        server.kill()
