"""`shiftshot repro` on a small graph of shell commands, with real DVC and real Dask."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import defaultdict

import psutil
import pytest
from ruamel.yaml import YAML

from conftest import tiny_study
from shiftshot.commands import leave_one_out
from shiftshot.common.files import write_json
from shiftshot.pipeline.runner.cluster import divide, visible_gpus
from shiftshot.pipeline.runner.estimate import Pace
from shiftshot.pipeline.runner.ledger import Node, open_ledger
from shiftshot.pipeline.runner.schedule import longest_first, starting_order

# `slow` notes its process, then waits for as long as a file named `hold` exists.
STAGES = {
    "slow": {
        "cmd": "echo $$ >> started; while [ -e hold ]; do sleep 0.1; done; echo 2 > slow.txt",
        "outs": ["slow.txt"],
    },
    "quick": {"cmd": "[ ! -e break ] && echo 3 > quick.txt", "outs": ["quick.txt"]},
    "total": {
        "cmd": 'echo "{\\"total\\": $(($(cat slow.txt) + $(cat quick.txt)))}" > total.json',
        "deps": ["slow.txt", "quick.txt"],
        "metrics": [{"total.json": {"cache": False}}],
    },
}


@pytest.fixture
def study(tmp_path):
    (tmp_path / ".dvc").mkdir()
    (tmp_path / ".dvc/config").write_text(
        "[core]\nno_scm = true\nanalytics = false\ncheck_update = false\n"
    )
    (tmp_path / "params.yaml").write_text("threads: 1\n")
    YAML().dump({"stages": STAGES}, tmp_path / "dvc.yaml")
    return tmp_path


@contextlib.contextmanager
def running(study, module, *arguments):
    command = [sys.executable, "-m", module, *arguments]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=study, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def finish(study, *command):
    with running(study, *command) as process:
        return process.communicate(timeout=120)[0], process.returncode


def until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def starts(study):
    return (
        [int(pid) for pid in (study / "started").read_text().split()]
        if (study / "started").exists()
        else []
    )


def is_gone(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_a_failure_stops_only_its_dependants_and_a_rerun_completes_the_lock(study):
    (study / "break").touch()
    output, status = finish(study, "shiftshot", "repro", "--jobs", "2")
    assert status == 1 and "FAILED  quick" in output and "not run: 1" in output
    assert (study / "slow.txt").exists() and not (study / "total.json").exists()
    assert "exited with status 1" in output

    (study / "break").unlink()
    assert finish(study, "shiftshot", "repro", "--jobs", "2")[1] == 0
    assert len(starts(study)) == 1
    assert finish(study, "dvc", "status", "--quiet")[1] == 0
    parallel = (study / "total.json").read_text(), YAML(typ="safe").load(study / "dvc.lock")
    assert finish(study, "dvc", "repro", "--force")[1] == 0
    assert parallel == ('{"total": 5}\n', YAML(typ="safe").load(study / "dvc.lock"))


@pytest.mark.parametrize("second", ["dvc", "shiftshot"])
def test_a_second_command_is_refused_a_stage_that_is_running(study, second):
    (study / "hold").touch()
    with running(study, "shiftshot", "repro", "slow") as first:
        until(lambda: starts(study))
        output, status = finish(study, second, "repro", "slow")
        assert status and "is busy" in output and len(starts(study)) == 1
        assert finish(study, second, "repro", "quick")[1] == 0
        (study / "hold").unlink()
        assert first.wait(60) == 0
    assert finish(study, "dvc", "status", "--quiet", "slow", "quick")[1] == 0


def test_no_lock_is_left_open_for_python_to_close_as_it_exits(study, monkeypatch):
    held = []

    @contextlib.contextmanager
    def rwlock(*arguments):
        held.append(arguments)
        yield
        held.remove(arguments)

    monkeypatch.setattr("shiftshot.pipeline.runner.ledger.rwlock", rwlock)
    monkeypatch.chdir(study)
    with open_ledger(["quick"]) as ledger:
        ledger.start("quick", force=True)
        assert held
    assert not held


def test_ctrl_c_leaves_no_child_behind(study):
    (study / "hold").touch()
    with running(study, "shiftshot", "repro", "--jobs", "2") as runner:
        until(lambda: starts(study) and (study / "quick.txt").exists())  # Both ran side by side.
        children = psutil.Process(runner.pid).children(recursive=True)
        assert starts(study)[0] in [child.pid for child in children]
        os.killpg(runner.pid, signal.SIGINT)
        output, _ = runner.communicate(timeout=60)
        assert runner.returncode != 0 and "Traceback" not in output
        assert all(map(is_gone, children))


def cluster():
    """A free address on this machine, and the commands of its scheduler and of a worker."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    scheduler = "distributed.cli.dask_scheduler", "--port", str(port), *local
    worker = "distributed.cli.dask_worker", address, "--nthreads", "1", "--no-nanny", *local
    return address, scheduler, worker


def test_a_lost_scheduler_is_one_line_and_finished_stages_are_kept(study):
    address, scheduler, worker = cluster()
    (study / "hold").touch()
    with (
        running(study, *scheduler) as doomed,
        running(study, *worker),
        running(study, "shiftshot", "repro", "--scheduler", address, "--jobs", "1") as runner,
    ):
        until(lambda: starts(study))
        doomed.kill()
        output, _ = runner.communicate(timeout=120)
    *_, done, last = output.splitlines()
    assert done.startswith("done    quick") and last.startswith("error: lost the Dask scheduler")
    assert list(YAML().load(study / "dvc.lock")["stages"]) == ["quick"]


def test_a_command_of_two_lines_fails_with_its_first(study):
    stage = {"cmd": "false\necho 1 > out.txt", "outs": ["out.txt"]}
    YAML().dump({"stages": {"two": stage}}, study / "dvc.yaml")
    output, status = finish(study, "shiftshot", "repro")
    assert status == 1 and "FAILED  two" in output and not (study / "out.txt").exists()


def test_a_stale_lock_fails_the_check_and_a_missing_model_does_not(study, run, monkeypatch):
    stages = {
        "clock": logged("clock", "echo 1 > clock.txt", always_changed=True, deps=["params.yaml"]),
        "model": logged("model", "cp input model.txt", deps=["input", "clock.txt"]),
    }
    (study / "input").write_text("old")
    YAML().dump({"stages": stages}, study / "dvc.yaml")
    assert finish(study, "dvc", "repro")[1] == 0
    (study / "model.txt").unlink()
    shutil.rmtree(study / ".dvc/cache")
    monkeypatch.chdir(study)
    assert run("repro", "--check")[:2] == (0, "The lock is current.\n")
    (study / "input").write_text("newer")
    assert run("repro", "--check")[0] == "error: the lock is stale for model"


def test_the_gpus_are_those_that_torch_sees(monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr("torch.cuda.device_count", lambda: 2)
    assert visible_gpus() == ["0", "1"]


def test_folds_that_run_together_get_a_gpu_each(monkeypatch, tmp_path):
    monkeypatch.chdir(tiny_study(tmp_path / "study"))
    monkeypatch.setattr(leave_one_out, "share_machine", lambda *_: divide(2, 2, ["0", "1"]))
    monkeypatch.setattr(leave_one_out, "find_result", lambda *_: defaultdict(lambda: cell))
    cell, together, gpus = {"accuracy": 0.5, "ci95": 0.1}, threading.Barrier(2, timeout=60), []

    def fold(command, env, **_):
        gpus.append(env["CUDA_VISIBLE_DEVICES"])
        together.wait()
        return subprocess.CompletedProcess(command, 0)

    monkeypatch.setattr(leave_one_out.subprocess, "run", fold)
    leave_one_out.leave_one_out(["fog", "shear", "scale", "stripe"], [])
    assert sorted(gpus[:2]) == sorted(gpus[2:]) == ["0", "1"]


def test_a_stage_moves_to_another_worker_when_its_own_is_killed(study):
    address, scheduler, worker = cluster()
    (study / "hold").touch()
    with (
        running(study, *scheduler),
        running(study, "shiftshot", "repro", "--scheduler", address) as runner,
        contextlib.ExitStack() as workers,
    ):
        assert runner.stdout.readline().startswith(f"waiting for a worker to join {address}")
        first, second = (workers.enter_context(running(study, *worker)) for _ in range(2))
        until(lambda: starts(study))
        stage = psutil.Process(starts(study)[0])
        (owner,) = (parent for parent in stage.parents() if parent.pid in (first.pid, second.pid))
        owner.kill()
        until(lambda: is_gone(stage) and len(starts(study)) == 2)
        (study / "hold").unlink()
        output, _ = runner.communicate(timeout=120)
        assert runner.returncode == 0, output
    assert (study / "total.json").read_text() == '{"total": 5}\n'
    assert finish(study, "dvc", "status", "--quiet")[1] == 0


def logged(name, command, **more):
    return {"cmd": f"echo {name} >> log; {command}", "outs": [f"{name}.txt"], **more}


@pytest.mark.parametrize("tool", ["dvc", "shiftshot"])
def test_frozen_and_always_changed_stages_run_as_in_dvc(study, tool):
    stages = {
        "source": logged("source", "cp input source.txt", deps=["input"]),
        "ice": logged("ice", "cp source.txt ice.txt", deps=["source.txt"]),
        "clock": logged("clock", "echo 1 > clock.txt", always_changed=True),
        "end": logged("end", "cat ice.txt clock.txt > end.txt", deps=["ice.txt", "clock.txt"]),
    }
    (study / "input").write_text("old\n")
    YAML().dump({"stages": stages}, study / "dvc.yaml")
    assert finish(study, tool, "repro")[1] == 0
    stages["ice"]["frozen"] = True
    YAML().dump({"stages": stages}, study / "dvc.yaml")
    (study / "input").write_text("new\n")
    (study / "log").unlink()
    assert finish(study, tool, "repro", "end")[1] == 0
    assert (study / "log").read_text() == "clock\n"
    assert (study / "end.txt").read_text() == "old\n1\n"


def test_a_missing_output_that_comes_back_changed_reruns_all_its_readers(study):
    stages = {
        "model": logged("model", "cat machine > model.txt"),
        "apart": logged("apart", "echo 1 > apart.txt"),
        "first": logged("first", "cp model.txt first.txt", deps=["model.txt"]),
        "second": logged("second", "cp model.txt second.txt", deps=["model.txt", "input"]),
    }
    for name in ("model", "apart"):
        stages[name]["deps"] = ["params.yaml"]
    YAML().dump({"stages": stages}, study / "dvc.yaml")
    for name in ("machine", "input"):
        (study / name).write_text("old")
    assert finish(study, "shiftshot", "repro")[1] == 0
    shutil.rmtree(study / ".dvc/cache")
    for name in ("model.txt", "apart.txt", "log"):
        (study / name).unlink()
    for name in ("machine", "input"):
        (study / name).write_text("new")
    assert finish(study, "shiftshot", "repro", "--allow-missing", "--jobs", "1")[1] == 0
    assert sorted((study / "log").read_text().split()) == ["first", "model", "second"]
    assert (study / "first.txt").read_text() == "new"


def test_the_time_left_follows_this_machine_s_pace():
    (pace := Pace()).note(planned_minutes=2, seconds=360)
    assert pace.seconds_left([(1, 0), (1, 0), (1, 0), (1, 60)], jobs=2) == (3 * 180 + 120) / 2
    assert pace.seconds_left([(10, 0), (1, 0)], jobs=8) == 1800
    pace.note(planned_minutes=1, seconds=190)  # So 20 seconds of each are its start.
    assert pace.seconds_left([(0.1, 0)] * 10, jobs=1) == pytest.approx(370)
    assert Pace().seconds_left([(1, 0)], jobs=1) is None


@pytest.mark.parametrize("short", [[], [(0.2, 9)]])
def test_a_resumed_stage_is_not_taken_for_a_slow_start_of_every_stage(short):
    pace = Pace()
    for minutes, seconds in [*short, (20, 1380), (20, 1380), (50, 1600)]:
        pace.note(minutes, seconds)
    assert 100 < pace.seconds_left([(0.2, 0)] * 20, jobs=1) < 400


def test_the_runs_of_a_group_cost_by_their_images(study, monkeypatch):
    plans = {"long": (800, [0]), "short": (100, [0]), "repeated": (100, [0, 1, 2])}
    for name, (images, seeds) in plans.items():
        plan = {"budget": {"total_images": images}, "seeds": seeds}
        write_json(study / ".stamps" / name, {"plan": plan})
    fit = {"cmd": "true", "meta": {"minutes": 16}, "deps": [".stamps/${item}"]}
    YAML().dump({"stages": {"fit": {"foreach": [*plans, "new"], "do": fit}}}, study / "dvc.yaml")
    monkeypatch.chdir(study)
    with open_ledger(["fit@short", "fit@repeated", "fit@new"]) as ledger:
        ledger.weigh()
    minutes = {name: node.minutes for name, node in ledger.nodes.items()}
    assert minutes == {"fit@short": 2, "fit@repeated": 6, "fit@new": 16}


def test_an_unknown_target_is_named_without_a_traceback(study):
    output, status = finish(study, "shiftshot", "repro", "slwo")
    assert status == 1 and "slwo" in output and "Traceback" not in output


def test_the_longest_chain_starts_first():
    def node(minutes, *needs):
        return Node(frozenset(needs), minutes)

    nodes = {"alone": node(5), "gate": node(1), "behind": node(9, "gate"), "brief": node(2)}
    assert longest_first(nodes) == starting_order(nodes) == ["gate", "behind", "alone", "brief"]


def test_a_model_is_scored_before_the_next_one_is_trained():
    nodes = {
        "fit_a": Node(frozenset(), 20),
        "fit_b": Node(frozenset(), 10),
        "score_a": Node(frozenset({"fit_a"}), 0.7),
    }
    order = starting_order(nodes)
    assert order.index("score_a") < order.index("fit_b")


def test_cores_and_gpus_are_divided_between_jobs():
    shares = divide(3, 16, ["4", "7"])
    assert [share["CUDA_VISIBLE_DEVICES"] for share in shares] == ["4", "7", "4"]
    assert {share["OMP_NUM_THREADS"] for share in shares} == {"5"}
