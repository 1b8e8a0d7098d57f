"""Folders as people file them."""

import json
import shutil

import pytest
from PIL import Image

from drawings import write_classes
from shiftshot import InputError
from shiftshot.data.folders import build_from_folder, plan_folder
from shiftshot.data.settings import DataSettings
from shiftshot.images.faults import Faults
from shiftshot.images.listing import list_classes, list_domains

SETTINGS = DataSettings(source="folder")
SPLIT = {f"class {n}": split for n, split in enumerate(("train", "train", "val", "test"))}
ROWS = "".join(f"{name},{split}\n" for name, split in SPLIT.items())


def evaluate(run, folder, *options):
    status, output, errors = run("evaluate", folder, "--episodes", 4, *options)
    return status, output and json.loads(output), errors


@pytest.fixture
def untidy(tmp_path):
    folder = write_classes(tmp_path / "untidy", 6, 6)
    for label in (1, 4):
        whole = (folder / f"class {label}/0.png").read_bytes()
        (folder / f"class {label}/half.png.part").write_bytes(whole[: len(whole) // 2])
    (folder / "later").mkdir()
    (folder / "gone").symlink_to(tmp_path / "unplugged")
    shutil.move(write_classes(tmp_path / "other", 1, 2, seed=9) / "class 0", folder / "rare")
    return folder


def test_evaluate_names_every_fault_and_scores_the_rest(run, untidy, tmp_path):
    status, result, errors = evaluate(run, untidy)
    _, clean, _ = evaluate(run, write_classes(tmp_path / "tidy", 6, 6))
    assert status == 1 and result["faults"] == 5 and result["queries"] == 5
    assert result["accuracy"] == clean["accuracy"] and result["per_class"] == clean["per_class"]
    named = "class 1/half", "class 4/half", "later: no images", "gone: a link", "'rare' is left out"
    assert all(fault in errors for fault in named)


def test_a_study_reads_the_folder_as_the_commands_do(untidy, tmp_path, capsys):
    benchmark = build_from_folder(untidy, SETTINGS, tmp_path / "built", 1)
    assert benchmark.counts[0].tolist() == [6] * 6 + [2]
    assert capsys.readouterr().err.count("error: ") == 4
    with pytest.raises(InputError, match=r"(?s)2 faults:.*gone: a link.*later: no images"):
        list_classes(untidy)


def test_a_file_and_its_copy_are_never_support_and_query(run, tmp_path):
    for place, source in enumerate(sorted(write_classes(tmp_path / "all", 15, 1).glob("*/0.png"))):
        (folder := tmp_path / "copies" / str(place // 3)).mkdir(parents=True, exist_ok=True)
        for suffix in ("png", "copy.png", "bmp"):
            Image.open(source).save(folder / f"{place}.{suffix}")
    status, result, errors = evaluate(run, tmp_path / "copies", "--episodes", 20)
    assert not status and "30 of the images are copies" in errors
    assert result["queries"] == 2 and result["accuracy"] < 0.35


def test_a_split_is_refused_with_what_to_pass(run, tmp_path):
    for split in ("train", "Val", "test"):
        write_classes(tmp_path / split, 2, 2)
    for status in (
        run("predict", "--support", tmp_path, tmp_path / "test")[0],
        run("evaluate", tmp_path)[0],
    ):
        assert "look like a split" in status and str(tmp_path / "train") in status
    with pytest.raises(InputError, match=r"look like a split.*split\.csv"):
        plan_folder(tmp_path, SETTINGS)


def test_levels_that_hold_a_single_folder_are_passed_through(tmp_path):
    for domain in ("shop", "webcam"):
        write_classes(tmp_path / "office" / domain / "images", 2, 2)
    found = list_domains(tmp_path)
    assert {name: list(classes) for name, classes in found.items()} == {
        domain: ["class 0", "class 1"] for domain in ("shop", "webcam")
    }
    list_classes(tmp_path, faults := Faults())
    assert f"pass {tmp_path / 'office' / 'shop'}" in faults.warnings[0]
    for name in "ab":
        write_classes(tmp_path / "wrapped" / name, 1, 2)
    (classes,) = list_domains(tmp_path / "wrapped").values()
    assert {name: len(files) for name, files in classes.items()} == {"a": 2, "b": 2}


def test_names_that_differ_only_in_unicode_form_are_one_class(tmp_path):
    for place, name in enumerate(("caf\u00e9", "cafe\u0301", "tea")):
        (tmp_path / name).mkdir(exist_ok=True)
        (tmp_path / name / f"{place}.png").touch()
    assert {name: len(files) for name, files in list_classes(tmp_path).items()} == {
        "caf\u00e9": 2,
        "tea": 1,
    }


@pytest.mark.parametrize(
    "text",
    [
        ROWS,
        "My classes\n\nclass,split\n" + ROWS,
        "sep=;\r\nlabel;split\r\n" + ROWS.replace(",", ";").replace("\n", "\r\n"),
        "split,class\n" + "".join(f'{split.title()}, "{name}"\n' for name, split in SPLIT.items()),
        "".join(f"{n}\t{name}\t{split}\tfine\n" for n, (name, split) in enumerate(SPLIT.items())),
    ],
)
def test_a_split_file_is_read_as_spreadsheets_save_it(tmp_path, text):
    write_classes(tmp_path, 4, 1)
    (tmp_path / "Split.csv").write_text(text, encoding="utf-8-sig")
    assert plan_folder(tmp_path, SETTINGS).classes == SPLIT


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (bytes(range(256)) * 9, "save it as CSV UTF-8"),
        (b"a,b\n", "no row has both"),
        (ROWS.replace("val", "dev").encode(), "line 3: 'dev' is not one of"),
        (ROWS.replace("class 0", "clas 0").encode(), "(?s)named 'clas 0'.*no split for class"),
        (f"{ROWS}class 0,test\n".encode(), "'class 0' is in two splits"),
    ],
)
def test_a_bad_split_file_gets_its_real_cause(tmp_path, content, message):
    write_classes(tmp_path, 4, 1)
    (tmp_path / "split.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        plan_folder(tmp_path, SETTINGS)


def test_a_sheet_replaces_only_a_sheet(run, tmp_path):
    support = write_classes(tmp_path / "support", 2, 1)
    scan, sheet = support / "class 0/0.png", tmp_path / "sheet.png"
    before = scan.read_bytes()
    assert "did not draw it" in run("predict", "--support", support, "--sheet", scan, scan)[0]
    assert scan.read_bytes() == before
    assert not any(run("predict", "--support", support, "--sheet", sheet, scan)[0] for _ in "12")
