"""What a fresh clone of this repository answers, with no model and no data."""

import contextlib
import re
import shutil

import pytest

import shiftshot
from conftest import ROOT
from locks import skip_if_stale
from shell import dvc, run
from shiftshot.common.files import read_json
from shiftshot.pipeline.revisions import Revision
from shiftshot.studies.results import results_in


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """Of the files that git keeps or would keep, so that uncommitted work is tested too."""
    folder = tmp_path_factory.mktemp("clone")
    for name in run(ROOT, "git", "ls-files", "-co", "--exclude-standard").splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    run(folder, "git", "init")
    for key, value in (("user.name", "shiftshot"), ("user.email", "shiftshot@localhost")):
        run(folder, "git", "config", key, value)
    run(folder, "git", "add", "--all")
    run(folder, "git", "commit", "--no-gpg-sign", "--message", "Clone")
    return folder


@pytest.mark.xdist_group("clone")
@pytest.mark.parametrize("command", [["repro"], ["exp", "run"]])
def test_a_dry_run_lists_the_experiment_first_and_runs_nothing(clone, command):
    stages = re.findall(r"(?m)^(?:Running s|S)tage '([^']+)'", dvc(clone, *command, "--dry"))
    assert stages[0] == "check" and stages.index("experiment") < 6 and "report" in stages
    assert run(clone, "git", "status", "--porcelain") == "" and not (clone / "data").exists()


def test_the_frame_gives_each_run_s_accuracy():
    with contextlib.chdir(ROOT):
        frame = shiftshot.results()
    assert list(frame)[:4] == ["run", "seed", "classes", "domain"]
    assert not frame.duplicated(["run", "seed", "classes", "domain"]).any()
    means = frame.query("classes == 'test'").pivot_table("accuracy", "run", "domain_split")
    for name in ("baseline_leo", "wbn_leo", "twbn_leo"):
        result = results_in(Revision(ROOT).load)(f"runs/{name}")
        for split in ("train", "test"):
            expected = result[f"{split}_domains"]["accuracy"]
            assert means.loc[name, split] == pytest.approx(expected, abs=2e-4)


def test_the_benchmark_s_frame_gives_its_summary():
    with contextlib.chdir(ROOT):
        frame = shiftshot.results(pipeline="transfer").query("condition == 'within'")
        with pytest.raises(shiftshot.InputError, match="'other' is not one of thesis, transfer"):
            shiftshot.results(pipeline="other")
    assert len(frame) > 500
    skip_if_stale("stages/transfer/dvc.lock", "report", ".stamps/transfer-report")
    summary = read_json(ROOT / "metrics/transfer/summary.json")
    for row in frame.itertuples():
        expected = summary[row.encoder][row.head][row.domain][f"shot{row.shots}"]
        assert row.accuracy == pytest.approx(expected, abs=1e-4)
