"""A label belongs to a picture's content, and a person's label wins."""

import csv
import io
import os
import shutil
import stat
from pathlib import Path

import pandas as pd
import pytest
from safetensors import safe_open

from conftest import tiny_model
from drawings import drawings, write_classes
from shiftshot import FewShotClassifier, InputError
from shiftshot.images.faults import Faults
from shiftshot.images.listing import walk_images
from shiftshot.own_images.labels_file import read_labels

DRAWN = drawings(4, 6)


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_classes(tmp_path / "examples", 3, 2)
    Path("queries").mkdir()
    for label, row in enumerate(drawings(4, 2, seed=5)[3:] + [r[4:] for r in DRAWN[:1]]):
        row[0].save(f"queries/{'new' if label == 0 else 'zero'}.png")
    drawings(3, 2)[1][1].rotate(4, fillcolor=255).save("queries/one.png")


def predicted(run, *arguments):
    status, table, errors = run("predict", "--support", "examples", *arguments)
    assert not status, (status, errors)
    return {Path(r["path"]).name: r["label"] for r in csv.DictReader(io.StringIO(table))}, errors


def sorted_into(folder="sorted"):
    return sorted(file.relative_to(folder).as_posix() for file in Path(folder).glob("*/*.png"))


def test_sorting_again_moves_a_picture_and_a_person_s_label_wins(run):
    predicted(run, "queries", "--into", "sorted")
    Path("labels.csv").write_text("path,label\nqueries/new.png,new\nqueries/one.png,class 2\n")
    labels, errors = predicted(run, "queries", "--into", "sorted", "--labels", "labels.csv")
    assert (labels["new.png"], labels["one.png"]) == ("new", "class 2")
    assert "Took 2 of the 2 rows" in errors
    expected = sorted_into()
    assert len(expected) == 3 and {"class 2/one.png", "new/new.png"} < {*expected}
    predicted(run, "queries", "--into", "sorted")
    assert sorted_into() == expected


def test_a_copy_that_a_person_has_moved_stays_there(run):
    predicted(run, "queries", "--into", "sorted")
    Path("sorted/mine").mkdir()
    Path("sorted/class 1/one.png").rename("sorted/mine/one.png")
    assert "where a person's label has them: 1" in predicted(run, "queries", "--into", "sorted")[1]
    assert [name for name in sorted_into() if "one" in name] == ["mine/one.png"]


@pytest.mark.parametrize(
    "table",
    [
        "path,label,confidence,source\n{new},plus,0.6,model\n{one},class 2,0.9,model\n",
        "path,label,source,suggested\n{new},plus,model,class 0\n{one},class 2,model,class 1\n",
    ],
)
def test_a_correction_in_an_export_counts_and_a_mere_guess_does_not(run, table):
    shutil.copy("examples/class 0/0.png", "queries/guess.png")
    guess = "0.9,model" if "confidence" in table else "model,class 0"
    text = table.format(new="queries/new.png", one="queries/one.png")
    Path("labels.csv").write_text(f"{text}queries/guess.png,class 0,{guess}\n")
    labels, errors = predicted(run, "queries", "--labels", "labels.csv")
    assert (labels["new.png"], labels["one.png"]) == ("plus", "class 2")
    assert "Took 2 of the 3 rows" in errors


def test_a_table_has_one_base_and_an_ambiguous_one_is_refused():
    Path("batch").mkdir()
    for name, own, other in (("0.png", 0, 1), ("1.png", 1, 0)):
        DRAWN[own][0].save(f"batch/{name}")
        DRAWN[other][1].save(name)
    (table := Path("batch/labels.csv")).write_text("path,label\n0.png,zero\n1.png,one\n")
    with pytest.raises(InputError, match="those are different pictures"):
        read_labels(table)
    Path("1.png").unlink()
    assert [*read_labels(table).labels] == [Path("batch/0.png"), Path("batch/1.png")]


def test_a_workbook_bare_names_uploads_and_a_class_named_unknown_are_read():
    rows = {"image": ["one.png", "/data/upload/3/0a1b2c3d-new.png"], "choice": ["007", "Unknown"]}
    pd.DataFrame(rows).to_excel("labels.xlsx", index=False)
    found = read_labels(Path("labels.xlsx"), [Path("queries")]).labels
    assert found == {Path("queries/one.png"): "007", Path("queries/new.png"): "Unknown"}


def test_partial_fit_corrects_an_example():
    images = [image for row in DRAWN[:2] for image in row[:2]]
    classifier = FewShotClassifier().fit(images, list("aabb")).partial_fit(images[:1], ["b"])
    assert classifier.predict(images).tolist() == list("babb")


def test_odd_files_are_handled_and_the_rest_are_labelled(run):
    for place, station in enumerate(("north", "south")):
        Path("queries", station).mkdir()
        DRAWN[0][place + 2].save(file := f"queries/{station}/IMG_1.png")
        os.utime(file, (1_600_000_000,) * 2)
    Path("queries/north/IMG_2.MP4").write_bytes(bytes(99))
    DRAWN[1][2].save(f"queries/{'写' * 80}.png")
    Path("queries/a\x1b[31m\r.png").write_text("broken")
    DRAWN[1][3].save("queries/b\r.png")
    os.mkfifo("queries/pipe")
    status, table, errors = run("predict", "--support", "examples", "queries", "--into", "sorted")
    assert status == 1 and len([*csv.reader(io.StringIO(table))]) == 8 and len(sorted_into()) == 7
    assert "pipe: not a regular file" in errors and "clips are passed over" in errors
    assert "\x1b" not in errors and errors.count("error:") == 2
    (copy,) = Path("sorted").glob("*/south_IMG_1.png")
    assert copy.stat().st_mtime == 1_600_000_000


def test_linked_folders_count_once_and_deep_or_unreadable_ones_are_named(monkeypatch):
    for one in "abcd":
        Path("linked", one).mkdir(parents=True)
        Path("linked", one, "0.png").touch()
        for other in set("abcd") - {one}:
            os.symlink(f"../{other}", f"linked/{one}/{other}")
    assert [*walk_images(Path("linked"))] == [Path("linked", name, "0.png") for name in "abcd"]
    Path("linked", "a", *"x" * 110).mkdir(parents=True)
    real = os.scandir
    monkeypatch.setattr(os, "scandir", lambda p: real("/missing" if p == Path("linked/b") else p))
    faults = Faults()
    found = [file.parent.name for file in walk_images(Path("linked"), faults)]
    assert found == list("acd") and "limit of 100" in faults.errors[0]
    assert faults.errors[1].startswith("linked/b: ") and len(faults.errors) == 2


def test_outputs_never_become_inputs(run):
    first = predicted(run, "queries", "--sheet", "queries/sheet.png", "--into", "queries/sorted")
    assert predicted(run, "queries")[0] == first[0] and len(first[0]) == 3
    into_examples = run("predict", "--support", "examples", "queries", "--into", "examples")[0]
    assert "would become examples" in into_examples


def test_no_picture_is_saved_unless_that_is_allowed_and_the_cache_is_private(run):
    predicted(run, "queries", "--save", "saved")
    with safe_open("saved", "pt") as file:
        kinds = {file.get_slice(key).get_dtype() for key in file.keys()}  # noqa: SIM118
    assert "U8" not in kinds
    assert not run("predict", "--classifier", "saved", "queries", "--sheet", "sheet.png")[0]
    cache = Path(os.environ["SHIFTSHOT_FEATURE_CACHE"], "encoded")
    assert stat.S_IMODE(cache.stat().st_mode) == 0o700
    tiny_model().save("model")
    saving = "predict", "--support", "examples", "--model", "model", "--save", "pixels"
    assert "--save-pictures" in run(*saving)[0] and not Path("pixels").exists()
    assert not run(*saving, "--save-pictures")[0]


def test_limits_are_refused_before_any_picture_is_read(run, monkeypatch):
    with pytest.raises(InputError, match="at most 5,000 classes"):
        FewShotClassifier().fit(["missing.png"] * 20_000, range(20_000))
    monkeypatch.setattr("shiftshot.transfer.together.MOST_QUERIES", 2)
    assert "at most 2 queries" in run("predict", "--support", "gone", "--together", "queries")[0]
