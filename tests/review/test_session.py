"""A labelling session, without its page."""

import csv
import json
import shutil
from collections import Counter
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from drawings import write_classes
from shiftshot import FewShotClassifier, InputError
from shiftshot.own_images.labels_file import read_labels
from shiftshot.own_images.options import Options
from shiftshot.review.collection import Collection
from shiftshot.review.export import export
from shiftshot.review.journal import Journal
from shiftshot.review.labels import NONE, Labels, Mark
from shiftshot.review.session import Session

# A journal as the first release with `review` writes it. Every later one must open it.
FORMAT_1 = """\
{"shiftshot": "labels", "format": 1}
{"do": "start", "marks": {"a.png": ["cat", "given", null], "/else/b.png": ["dog", "given", null]}}
{"do": "label", "marks": {"c.png": ["dog", "chosen", "cat"], "d.png": ["unknown", "checked", null]}}
{"do": "add", "name": "eel"}
{"do": "rename", "name": "cat", "to": "lynx"}
{"do": "remove", "name": "dog"}
{"do": "undo"}
{"do": "label", "marks": {"a.png": null}}
"""


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    folder = write_classes(tmp_path_factory.mktemp("review") / "pictures", 3, 12)
    (folder / "class 0" / "cut.png").write_bytes((folder / "class 0" / "0.png").read_bytes()[:90])
    (folder / "empty.png").touch()
    return folder


def opened(pictures, journal, given=None):
    session = Session(Collection(pictures), journal, given or {}, Options(content="drawings"))
    session.read(tell=len)
    return session


@pytest.fixture
def session(pictures, tmp_path):
    with closing(opened(pictures, tmp_path / "labels.jsonl")) as session:
        yield session


def truth(session, number):
    return session.collection.files[number].parent.name


def teach(session, each=2):
    for label in range(3):
        numbers = [session.collection.numbers[f"class {label}/{n}.png"] for n in range(each)]
        session.label(dict.fromkeys(numbers, (None, None)), f"class {label}", new=True)
    return session.learn()


def test_from_nothing_it_groups_look_alikes_and_names_what_is_broken(session):
    groups = session.groups()
    assert all(len({truth(session, n) for n in group}) == 1 for group in groups)
    assert {truth(session, group[0]) for group in groups} == {"class 0", "class 1", "class 2"}
    broken = {session.collection.keys[n]: cause for n, cause in session.collection.broken.items()}
    assert broken.pop("empty.png") == "empty file"
    assert broken.pop("class 0/cut.png").startswith("damaged image") and not broken
    assert session.progress()["waiting"] == 0 and not session.learn().classes


def test_it_suggests_by_confidence_and_asks_only_about_the_unlabelled(session):
    opinions = teach(session)
    for label in ("class 0", "class 1", "class 2"):
        numbers = session.suggested(label)
        assert [truth(session, n) for n in numbers] == [label] * 10
        chances = [opinions.guesses(n)[0][1] for n in numbers]
        assert chances == sorted(chances, reverse=True)
        assert truth(session, session.nearest(numbers[0])[0]) == label
    asked = session.questions()
    assert len(asked) == 12 and not {*asked} & {*session.marks(), *session.collection.broken}


def test_it_points_out_a_wrong_label_until_that_is_kept(session):
    teach(session, each=4)
    wrong = session.collection.numbers["class 1/9.png"]
    session.label({wrong: (None, "class 1")}, "class 2")
    session.learn()
    assert session.suspects() == {wrong: "class 1"}
    assert session.progress()["suggestions"] == {"right": 0, "of": 1}
    session.label({wrong: ("class 2", "class 1")}, "class 2")
    assert not session.suspects() and not session.learn().suspects


def test_an_accuracy_comes_only_from_random_checks_that_it_never_learns(session):
    teach(session)
    accepted = session.suggested("class 0")[:5]
    session.label(dict.fromkeys(accepted, (None, "class 0")), "class 0")
    assert session.progress()["suggestions"] == {"right": 5, "of": 5}
    assert "interval" not in session.progress()["sample"]
    earlier, sample = set(session.marks()), []
    for slip in [0] * 8 + [1] * 2:
        sample.append(number := session.to_check()[0])
        label = f"class {(int(truth(session, number)[-1]) + slip) % 3}"
        session.label({number: (None, None)}, label, "checked")
    assert not {*sample} & {*session.learn().taught}
    order, found = session.collection.to_check, session.progress()["sample"]
    n = 10 + len(earlier & {*order[: order.index(sample[-1])]})
    assert (found["right"], found["of"], found["size"]) == (8, 10, n) and n > 10
    p, z = 1 - 2 / n, 1.959964
    reach = z * (p * (1 - p) / n + z**2 / 4 / n**2) ** 0.5
    wilson = [(p + z**2 / 2 / n + sign * reach) / (1 + z**2 / n) for sign in (-1, 1)]
    assert [found["accuracy"], *found["interval"]] == pytest.approx([p, *wilson])


def test_a_stale_tab_overwrites_nothing(session):
    teach(session)
    first, second = session.suggested("class 0")[:2]
    session.label({first: (None, None)}, "class 1")
    stale = session.progress()["undo"]["number"]
    assert session.label(dict.fromkeys([first, second], (None, "class 0")), "class 0") == [first]
    assert [session.marks()[n].label for n in (first, second)] == ["class 1", "class 0"]
    with pytest.raises(InputError, match="changed since"):
        session.labels.undo(stale)
    session.labels.rename("class 2", "renamed")
    with pytest.raises(InputError, match="no class named class 2"):
        session.label({second: ("class 0", None)}, "class 2")


def test_an_export_tells_a_person_s_labels_from_the_model_s(session, pictures, tmp_path):
    before = {file: file.read_bytes() for file in pictures.rglob("*.png")}
    teach(session)
    session.labels.rename("class 2", "=../../é")
    first, second = (export(session, tmp_path / "out", which) for which in ("all", "person"))
    assert [first["folder"], second["folder"]] == [
        str(tmp_path / f"out/export-{n}") for n in (1, 2)
    ]
    table = tmp_path / "out/export-1/labels.csv"
    rows = list(csv.DictReader(table.read_text("utf-8-sig").splitlines()))
    assert Counter(row["source"] for row in rows) == {"person": 6, "model": 30, "": 2}
    assert Counter(row["label"] for row in rows)["'=../../é"] == 12
    assert Counter(read_labels(table).values()) == {"class 0": 2, "class 1": 2, "=../../é": 2}
    for number, copies in ((1, 36), (2, 6)):
        assert len(list(tmp_path.glob(f"out/export-{number}/classes/*/*.png"))) == copies
    assert len(list(tmp_path.rglob("*.png"))) == 42
    saved = FewShotClassifier.load(tmp_path / "out/export-1/classifier.safetensors")
    assert saved.predict([pictures / "class 2/7.png"]).tolist() == ["=../../é"]
    assert before == {file: file.read_bytes() for file in pictures.rglob("*.png")}


def test_a_restart_keeps_every_label_and_no_example_undoes_a_correction(pictures, tmp_path):
    folder, journal = shutil.copytree(pictures, tmp_path / "copy"), tmp_path / "labels.jsonl"
    Image.open(folder / "class 1/0.png").save(outside := tmp_path / "example.png")
    examples = {outside: "one", folder / "class 0/0.png": "slip", folder / "class 2/0.png": "two"}
    with closing(opened(folder, journal, examples)) as session:
        session.label(
            {session.collection.numbers["class 0/0.png"]: ("slip", None)}, "nil", new=True
        )
        session.labels.rename("one", "un")
        expected = dict(session.labels.marks)
        with pytest.raises(InputError, match="another `shiftshot review` is using"):
            Journal(journal)
    with journal.open("a") as file:
        file.write('{"do": "label", "mar')
    (folder / "class 2/0.png").unlink()
    shutil.copy(outside, folder / "a new one.png")
    for given_again in ({outside: "one", folder / "class 0/0.png": "slip"}, {}):
        with closing(opened(folder, journal, given_again)) as session:
            assert session.labels.marks == expected and session.progress()["labelled"] == 1
            assert session.learn().guess(session.collection.numbers["a new one.png"]) == "un"
            session.labels.add(f"more {len(given_again)}")
    assert all(map(json.loads, journal.read_text().splitlines()))


def test_the_first_format_opens_and_other_files_are_left_alone(tmp_path):
    (path := tmp_path / "labels.jsonl").write_text(FORMAT_1)
    with closing(Journal(path)) as journal:
        labels = Labels(journal)
    assert labels.classes == ["lynx", "dog", "eel"]
    assert labels.marks == {
        "/else/b.png": Mark("dog", "given"),
        "c.png": Mark("dog", "chosen", "lynx"),
        "d.png": Mark(NONE, "checked"),
    }
    for text, message in (
        ("path,label\n", "not a journal"),
        (FORMAT_1.replace('"eel"', "eel"), "line 4: damaged"),
        (FORMAT_1.replace('"format": 1', '"format": 2'), "newer release"),
    ):
        path.write_text(text)
        with pytest.raises(InputError, match=message), closing(Journal(path)) as journal:
            Labels(journal)
        assert path.read_text() == text


def test_a_label_that_could_not_be_written_does_not_count(session, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr("os.fsync", full)
        session.label({0: (None, None)}, "lost", new=True)
    session.label({1: (None, None)}, "kept", new=True)
    assert session.labels.classes == ["kept"]
    assert "lost" not in session.labels.journal.path.read_text()


NAMES = st.sampled_from(["a", "A", "b", "c"])


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from(["label", "add", "rename", "remove"]), NAMES, NAMES)))
def test_any_changes_replay_and_undo_exactly(tmp_path_factory, changes):
    path = tmp_path_factory.mktemp("journal") / "labels.jsonl"
    with closing(Journal(path)) as journal:
        labels, states = Labels(journal), {0: ([], {})}
        for kind, name, other in changes:
            try:
                if kind == "label":
                    labels.label({other: Mark(labels.spelled(name), guess=other)})
                else:
                    getattr(labels, kind)(*(name, other)[: 1 + (kind == "rename")])
            except InputError:
                continue
            states[len(labels.steps)] = list(labels.classes), dict(labels.marks)
            assert {mark.label for mark in labels.marks.values()} <= {*labels.classes}
    with closing(Journal(path)) as journal:
        labels = Labels(journal)
        while labels.steps:
            assert (labels.classes, labels.marks) == states[len(labels.steps)]
            labels.undo(labels.steps[-1].number)
        assert (labels.classes, labels.marks) == ([], {})


def test_bad_arguments_are_explained(run, pictures, tmp_path, monkeypatch):
    assert "not a folder" in run("review", tmp_path / "gone")[0]
    assert "holds no pictures" in run("review", tmp_path)[0]
    assert "too slow" in run("review", pictures, "--head", "finetune")[0]
    assert "not that of the pictures" in run("review", pictures, "--out", pictures)[0]
    monkeypatch.setattr("shiftshot.review.collection.MOST_PICTURES", 10)
    assert "more than 10 pictures" in run("review", pictures)[0]
    monkeypatch.setattr("shiftshot.review.launch.find_spec", lambda name: None)
    assert "shiftshot[review]" in run("review", pictures)[0]
