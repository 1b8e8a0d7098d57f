"""A labelling session, without its page."""

import csv
import json
import shutil
import stat
from collections import Counter
from contextlib import closing

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from torch.nn import functional as F

from cloth import write_cloth
from drawings import drawings, write_classes
from shiftshot import FewShotClassifier, InputError, Inspector
from shiftshot.own_images.labels_file import read_labels
from shiftshot.own_images.options import Options
from shiftshot.review.api import Api, Labelling
from shiftshot.review.changes import Change, Mark
from shiftshot.review.collection import Collection
from shiftshot.review.estimate import share_right
from shiftshot.review.export import answers, export
from shiftshot.review.inspection import Inspection
from shiftshot.review.journal import Journal
from shiftshot.review.labels import NONE, Labels
from shiftshot.review.opening import usual_journal
from shiftshot.review.questions import most_novel
from shiftshot.review.session import Answer, Session
from shiftshot.review.views import Views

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


@pytest.fixture
def pictures(tmp_path):
    folder = write_classes(tmp_path / "pictures", 3, 12)
    (folder / "class 0" / "cut.png").write_bytes((folder / "class 0" / "0.png").read_bytes()[:90])
    (folder / "empty.png").touch()
    return folder


def opened(pictures, given=None, journal=None, content="drawings", tell=len):
    journal = journal or pictures.with_name("labels.jsonl")
    session = Session(Collection(pictures), journal, given or {}, Options(content=content), tell)
    session.read()
    return closing(session)


@pytest.fixture
def session(pictures):
    with opened(pictures) as session:
        yield session


def truth(session, number):
    return session.collection.files[number].parent.name


def give(session, label, *names, was=None, **options):
    numbers = [session.collection.numbers.get(name, name) for name in names]
    return session.label([Answer(n, label, was) for n in numbers], new=label != NONE, **options)


def teach(session, each=2):
    for label in range(3):
        give(session, f"class {label}", *(f"class {label}/{n}.png" for n in range(each)))
    return session.learn()


def by_person(session):
    rows = (row for row in answers(session) if row.cells.source == "person")
    return {file.relative_to(session.collection.folder).as_posix(): c.label for file, c in rows}


def test_from_nothing_it_groups_look_alikes_until_all_are_named(session):
    views = Views(session)
    groups = views.groups({})
    assert all(len({truth(session, n) for n in group}) == 1 for group in groups)
    assert {truth(session, group[0]) for group in groups} == {"class 0", "class 1", "class 2"}
    places = session.collection.places
    broken = {places[n].path: cause for n, cause in session.reading.broken.items()}
    assert broken.pop("empty.png") == "empty file"
    assert broken.pop("class 0/cut.png").startswith("damaged image") and not broken
    for group in groups:
        assert views.state()["advice"]["view"] == "groups"
        give(session, truth(session, group[0]), group[0])
    assert views.state()["groups"] == 0 and views.state()["advice"]["view"] == "questions"


def test_it_suggests_by_confidence_and_asks_only_about_the_unlabelled(session):
    opinions, views = teach(session), Views(session)
    for label in ("class 0", "class 1", "class 2"):
        numbers = views.suggested(label)
        assert [truth(session, n) for n in numbers] == [label] * 10
        chances = [opinions.guesses(n)[0][1] for n in numbers]
        assert chances == sorted(chances, reverse=True)
        assert truth(session, views.nearest(numbers[0])[0]) == label
    asked = views.questions()
    assert len(asked) >= 12 and not {*asked} & {*session.marks(), *session.reading.broken}


def test_a_clump_without_an_example_is_more_novel_than_a_lone_oddity():
    noise = 0.1 * torch.randn(21, 8, generator=torch.Generator().manual_seed(0))
    points = F.normalize(torch.eye(8)[[0] * 10 + [1] * 10 + [2]] + noise, dim=1)
    assert 10 <= most_novel(points, torch.eye(8)[:1], 1)[0] < 20


def test_it_points_out_a_wrong_label_until_that_is_kept(session):
    teach(session, each=4)
    give(session, "class 2", wrong := session.collection.numbers["class 1/9.png"])
    assert (
        session.learn().suspects == {wrong: "class 1"}
        and session.opinions.guess(wrong) == "class 1"
    )
    session.labels.rename("class 0", "class 1")
    session.learn()
    session.labels.undo()
    assert session.learn().suspects == {wrong: "class 1"}
    give(session, "class 2", wrong, was="class 2")
    assert not Views(session).suspects(session.marks()) and not session.learn().suspects


def test_a_check_finds_what_was_accepted_in_bulk_and_follows_later_corrections(session):
    views, every = Views(session), np.flatnonzero(session.reading.ready).tolist()
    give(session, "class 0", *every)
    for _ in range(12):
        number = views.to_check()[0]
        give(session, truth(session, number), number, how="checked")
    session.learn()
    right = sum(
        truth(session, n) == label for n, label in enumerate(c.label for _, c in answers(session))
    )
    estimate = views.state()["estimate"]
    assert estimate["least"] <= right / len(every) <= estimate["most"] < 0.9
    for label in ("class 1", "class 2"):
        give(session, label, *(n for n in every if truth(session, n) == label), was="class 0")
    assert views.state()["estimate"]["share"] == 1


@pytest.mark.parametrize(
    ("pictures", "faulty", "checks"), [(300, 66, 30), (300, 6, 10), (60, 20, 40), (5000, 250, 100)]
)
@pytest.mark.parametrize("way", ["plainly", "skipping the hard ones", "stopping at a clean run"])
def test_the_interval_covers_the_truth(pictures, faulty, checks, way):
    rng, covered = np.random.default_rng(0), []
    for _ in range(200):
        wrong = rng.permutation(pictures)[:checks] < faulty
        if way == "stopping at a clean run":
            wrong = wrong[
                : next((n for n in range(10, checks) if not wrong[n - 8 : n].any()), checks)
            ]
        skipped = wrong & (rng.random(len(wrong)) < 0.5 * (way == "skipping the hard ones"))
        found = int((wrong & ~skipped).sum())
        _, least, most = share_right(pictures, int((~wrong).sum()), found, int(skipped.sum()))
        covered.append(least - 1e-9 <= 1 - (faulty - found) / pictures <= most + 1e-9)
    assert np.mean(covered) >= 0.93


def test_a_tab_overwrites_and_undoes_nothing_of_another_s(session):
    teach(session)
    first, second = Views(session).suggested("class 0")[:2]
    give(session, "class 1", first, tab="a")
    assert give(session, "class 0", first, second, tab="b") == [first]
    assert [session.marks()[n].label for n in (first, second)] == ["class 1", "class 0"]
    with pytest.raises(InputError, match="another tab"):
        session.labels.undo("a")
    assert session.labels.undo("b").words == "label 1 picture as class 0"
    session.labels.rename("class 2", "renamed")
    with pytest.raises(InputError, match="no class named class 2"):
        session.label([Answer(second, "class 2")])


def test_an_action_that_is_sent_again_is_done_once(session, tmp_path):
    api, action = Api(session, tmp_path), Labelling(answers=[(1, "a")], new=True, tab="t", number=5)
    assert api.label(action)["state"]["version"] == api.label(action)["state"]["version"] == 1


def test_names_that_differ_in_case_are_classes_that_keep_their_keys(session):
    for number, name in enumerate(("A", "a", "ss", "ß", "7")):
        give(session, name, number)
    session.labels.remove("a")
    session.labels.rename("ss", "s")
    assert session.labels.classes == {"A": "1", "s": "3", "ß": "4", "7": "7"}
    with pytest.raises(InputError, match="stands for none"):
        session.labels.add("None of these")


def test_an_export_has_the_page_s_answers_and_all_of_it_comes_back(pictures, tmp_path):
    for place, image in enumerate(drawings(1, 3, seed=8)[0]):
        image.save(pictures / f"other {place}.png")
    (left := tmp_path / "out/.partial-999999999-x/export").mkdir(parents=True)
    with opened(pictures) as session:
        teach(session)
        give(session, NONE, "other 0.png", "other 1.png")
        session.labels.rename("class 2", "=../../é")
        expected = by_person(session)
        (pictures / "class 0/0.png").rename(tmp_path / "gone.png")
        assert "has gone" in export(session, tmp_path / "out", "all")["notes"][0]
        (tmp_path / "gone.png").rename(pictures / "class 0/0.png")
    table = tmp_path / "out/export-1/labels.csv"
    rows = list(csv.DictReader(table.read_text("utf-8-sig").splitlines()))
    assert Counter(row["source"] for row in rows) == {"person": 8, "model": 31, "": 2}
    assert Counter(row["label"] for row in rows)["'=../../é"] == 12 and not left.exists()
    assert len(list(tmp_path.glob("out/export-1/classes/*/*.png"))) == 38
    saved = FewShotClassifier.load(tmp_path / "out/export-1/classifier.safetensors")
    asked = [pictures / "class 2/7.png", pictures / "other 2.png"]
    assert saved.predict(asked).tolist() == ["=../../é", NONE]

    moved = pictures.rename(tmp_path / "moved")
    given = read_labels(table, [moved]).labels
    with opened(moved, given, tmp_path / "new.jsonl") as session:
        assert by_person(session) == expected
        give(session, "class 1", "class 0/1.png", was="class 0")
    with opened(moved, given, tmp_path / "new.jsonl") as session:
        assert by_person(session) == expected | {"class 0/1.png": "class 1"}


def test_labels_follow_their_pictures_and_no_new_picture_inherits_one(
    pictures, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    with opened(pictures, journal=(journal := usual_journal(Collection(pictures)))) as session:
        teach(session, each=1)
        give(session, "class 0", "class 0/1.png")
        drawings(1, 1, seed=3)[0][0].save(pictures / "class 0/1.png")
        assert "class 0/1.png" not in by_person(session)
    assert stat.S_IMODE(journal.stat().st_mode) == 0o600
    first, second = pictures / "class 0/0.png", pictures / "class 1/0.png"
    first.rename(spare := tmp_path / "spare")
    second.rename(first)
    spare.rename(second)
    shutil.copy(pictures / "class 2/0.png", pictures / "twin.png")
    moved = pictures.rename(tmp_path / "renamed")
    with opened(moved, journal=usual_journal(Collection(moved))) as session:
        assert by_person(session) == {
            **{"class 0/0.png": "class 1", "class 1/0.png": "class 0"},
            **{"class 2/0.png": "class 2", "twin.png": "class 2"},
        }


def test_examples_from_a_folder_that_is_renamed_count_once_and_undo_no_correction(
    pictures, tmp_path
):
    def examples(folder):
        return {file: file.parent.name for file in sorted(folder.glob("*/*"))}

    support = write_classes(tmp_path / "support", 2, 1, seed=9)
    with opened(pictures, examples(support)) as session:
        session.labels.rename("class 1", "one")
        with pytest.raises(InputError, match="another `shiftshot review` is using"):
            Journal(session.labels.journal.path)
    for again in (examples(support.rename(tmp_path / "elsewhere")), {}):
        with opened(pictures, again) as session:
            assert sorted(mark.label for mark in session.marks().values()) == ["class 0", "one"]


def test_the_first_format_opens_whole_even_with_a_damaged_line(tmp_path):
    (folder := tmp_path / "scans").mkdir()
    (a, c, d), journal = drawings(1, 3)[0], tmp_path / "labels.jsonl"
    a.save(folder / "a.png")
    c.save(folder / "c.png")
    journal.write_text(FORMAT_1 + '{"do": "label", "mar')
    with opened(folder) as session:
        assert [*session.labels.classes] == ["lynx", "dog", "eel"]
        assert by_person(session) == {"c.png": "dog"} and len(session.labels.marks) == 3
    d.save(folder / "d.png")
    (folder / "c.png").rename(folder / "renamed.png")
    with opened(folder) as session:
        assert by_person(session) == {"renamed.png": "dog", "d.png": NONE}
    assert all(map(json.loads, journal.read_text().splitlines()))

    journal.write_text(damaged := FORMAT_1.replace('"remove"', "remove"))
    told = []
    with opened(folder, tell=told.append) as session:
        assert [*session.labels.classes] == ["lynx", "dog", "eel"] and "line 6 is damaged" in told[
            0
        ]
    assert (tmp_path / "labels.jsonl.original-2").read_text() == damaged


@pytest.mark.parametrize(
    ("text", "message"),
    [("path,label\n", "not a journal"), (FORMAT_1.replace('"format": 1', '"format": 3'), "newer")],
)
def test_other_files_are_left_alone(tmp_path, text, message):
    (path := tmp_path / "labels.jsonl").write_text(text)
    with pytest.raises(InputError, match=message):
        Journal(path)
    assert path.read_text() == text


def test_a_label_that_could_not_be_written_does_not_count(session, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr("os.fsync", full)
        give(session, "lost", 0)
    give(session, "kept", 1)
    assert [*session.labels.classes] == ["kept"]
    assert "lost" not in session.labels.journal.path.read_text().partition("\n")[2]


NAMES = st.sampled_from(["a", "A", "b", "c"])


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from(["label", "add", "rename", "remove"]), NAMES, NAMES)))
def test_any_changes_replay_undo_and_redo_exactly(tmp_path_factory, changes):
    def state():
        return list(labels.classes.items()), dict(labels.marks)

    path = tmp_path_factory.mktemp("journal") / "labels.jsonl"
    with closing(Journal(path)) as journal:
        journal.rewrite(path.parent, [])
        labels, states = Labels(journal), {0: ([], {})}
        for kind, name, other in changes:
            try:
                if kind == "label":
                    labels.label(Change(do="label", marks={other: Mark(name, guess=other)}))
                else:
                    getattr(labels, kind)(*(name, other)[: 1 + (kind == "rename")])
            except InputError:
                continue
            states[len(labels.steps)] = state()
            assert {mark.label for mark in labels.marks.values()} <= {*labels.classes}
    with closing(Journal(path)) as journal:
        labels = Labels(journal, map(Change.model_validate, journal.entries))
        for move, steps in ((labels.undo, labels.steps), (labels.redo, labels.undone)):
            while steps:
                move()
                assert state() == states[len(labels.steps)]


def test_the_recogniser_is_chosen_again_as_labels_come_and_can_be_overruled(pictures, as_default):
    rng = np.random.default_rng(0)
    for number in range(120):
        Image.fromarray(rng.integers(256, size=(20, 20, 3), dtype="u1")).save(
            pictures / f"{number}.jpg"
        )
    with opened(pictures, content="auto") as session:
        assert session.framing.content == "photos"
        teach(session)
        session.read()
        assert session.framing.content == "drawings" and not session.reading.waiting
        session.read_as("photos")
    with opened(pictures, content="auto") as session:
        assert session.framing.content == "photos"


def test_against_normal_pictures_the_most_unusual_come_first_and_a_normal_one_joins(
    backbone, tmp_path
):
    normal = sorted(write_cloth(tmp_path / "normal", range(6)).iterdir())
    write_cloth(folder := tmp_path / "parts", range(10, 14))
    write_cloth(folder, [20, 21], spot=(30, 30))
    inspector = Inspector(backbone=backbone, size=56)
    with closing(Inspection(Collection(folder), tmp_path / "j", inspector, normal, len)) as session:
        session.read()
        first, second = session.learn().questions[:2]
        assert {first, second} == {4, 5} and session.opinions.guess(second) == "unusual"
        before = session.scores[second]
        give(session, "normal", first)
        session.read()
        assert session.scores[second] < 0.7 * before
        assert "inspector.safetensors" in export(session, tmp_path / "out", "none")["files"]
        session.labels.undo()
        session.read()
        assert session.scores[second] == before


def test_bad_arguments_are_explained(run, pictures, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    (tmp_path / "nothing").mkdir()
    assert "not a folder" in run("review", tmp_path / "gone")[0]
    assert "holds no pictures" in run("review", tmp_path / "nothing")[0]
    assert "too slow" in run("review", pictures, "--head", "finetune")[0]
    assert "not that of the pictures" in run("review", pictures, "--out", pictures)[0]
    monkeypatch.setattr("shiftshot.review.labels.MOST_CLASSES", 2)
    assert "at most 2 classes" in run("review", pictures, "--support", pictures)[0]
    monkeypatch.setattr("shiftshot.review.collection.MOST_PICTURES", 10)
    assert "more than 10 pictures" in run("review", pictures)[0]
    monkeypatch.setattr("shiftshot.review.launch.find_spec", lambda name: None)
    assert "shiftshot[review]" in run("review", pictures)[0]
