"""Labelling in rounds, without a page: labels files, class folders, and what to ask next."""

import codecs
import csv
import io

import numpy as np
import pytest
import torch
from PIL import Image

from drawings import drawings, write_classes
from photos import LABELS, photographs
from shiftshot import FewShotClassifier, InputError
from shiftshot.own_images.asking import most_worth_asking
from shiftshot.own_images.labels_file import read_labels
from shiftshot.own_images.sheet import Sheet
from shiftshot.own_images.sorting import folder_name

DRAWN = drawings(4, 4)
TABLE = "path,label\nscans/class 0/0.png,café\nscans/class 1/0.png,'=b\n"
AS_SAVED = {
    "plain": TABLE.encode(),
    "by Excel": codecs.BOM_UTF8 + TABLE.replace(",", ";").replace("\n", "\r\n").encode(),
    "tabs, no header": TABLE.replace(",", "\t").partition("\n")[2].encode(),
    "titled": f"My labels,\n,\n{TABLE.replace('path,label', 'Path, Label')},\n".encode(),
    "on Windows": TABLE.replace("/", "\\").encode(),
    "decomposed": TABLE.replace("é", "e\u0301").encode(),
    "with more": f"{TABLE}scans/class 1/1.png,\nscans/class 1/2.png,unknown\n".encode(),
    "in cp1252": TABLE.encode("cp1252"),
    "in UTF-16": TABLE.replace(",", "\t").encode("utf-16"),
    **{
        header: TABLE.replace("path,label", header).encode()
        for header in ("filename,category", "image_path,species", "Bild,Klasse", "image_name,label")
    },
    "by Label Studio": (
        '"annotator","choice","id","image"\n'
        '1,"café",7,"/data/local-files/?d=scans/class%200/0.png"\n'
        '1,"=b",8,"/data/local-files/?d=scans/class%201/0.png"\n'
    ).encode(),
}


@pytest.fixture
def scans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_classes(tmp_path / "scans", 3, 3)


@pytest.mark.parametrize("way", AS_SAVED)
def test_a_labels_file_reads_the_same_however_it_was_saved(scans, way):
    (file := scans.with_name("labels.csv")).write_bytes(AS_SAVED[way])
    found = {str(path): label for path, label in read_labels(file).labels.items()}
    assert found == {"scans/class 0/0.png": "café", "scans/class 1/0.png": "=b"}


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("utf-8", ["✓", "✗"]),
        ("utf-8", ["∑", "√", "∞"]),
        ("utf-16", ["кошка", "犬"]),
        ("cp1252", ["ação", "Øl", "été"]),
        ("cp1252", ["×", "÷", "±"]),  # noqa: RUF001
    ],
)
def test_unusual_names_are_read_as_they_were_saved(scans, encoding, names):
    rows = [f"scans/class {n}/{k}.png,{name}\n" for n, name in enumerate(names) for k in range(3)]
    (file := scans.with_name("labels.csv")).write_text("".join(rows), encoding)
    assert set(read_labels(file).labels.values()) == set(names)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (bytes(range(256)) * 9, "save it as CSV UTF-8"),
        (TABLE.replace("café", "кошка").encode("cp1251"), "save it as CSV UTF-8"),
        (TABLE.replace("café", "ねこ").encode("shift_jis"), "save it as CSV UTF-8"),
        (TABLE.encode("utf-16-le"), "save it as CSV UTF-8"),
        (TABLE.encode() + "scans/class 2/0.png,thé\n".encode("cp1252"), "save it as CSV UTF-8"),
        (b"", "needs the columns"),
        (f'{TABLE}scans/class 2/0.png,"c\nscans/class 2/1.png,c\n'.encode(), "line 4: a quotation"),
        (f"{TABLE}scans/class 2/0.png,cat, black\n".encode(), "line 4: has more cells"),
        (f"{TABLE}scans/class 2/0.png,Café\n".encode(), "'Café' and 'café' are probably one"),
        (f"{TABLE}scans/class 2/0.png,007\nscans/class 2/1.png,7\n".encode(), "leading zeros"),
        (f"{TABLE}scans/class 2/0.png,#NAME?\n".encode(), "a spreadsheet's error"),
        ((TABLE + "".join(f"{n}.png,a\n" for n in range(500))).encode(), "^500 faults"),
        (f"{TABLE}gone.png,a\n".encode(), "line 4: there is no picture 'gone.png'"),
        (f"{TABLE}scans/class 0/0.png,other\n".encode(), "line 4: .* is 'café' on line 2"),
        (TABLE.replace("label", "confidence").encode(), "needs the columns"),
        (b"one,two\n1,2\n", "needs the columns"),
    ],
)
def test_a_bad_labels_file_is_explained(scans, content, message):
    (file := scans.with_name("labels.csv")).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_labels(file)


def test_predict_s_own_output_once_corrected_teaches_it_and_sorts_the_pictures(run, scans):
    write_classes(scans.with_name("support"), 2, 3)
    rows = list(csv.reader(io.StringIO(run("predict", "--support", "support", "scans")[1])))
    rows[-1][1] = "../../outside"
    with open("corrected.csv", "w", newline="") as file:
        csv.writer(file).writerows([*rows[:7], rows[-1]])
    (taken := scans.with_name("sorted") / "class 0" / "class 0_0.png").parent.mkdir(parents=True)
    taken.write_text("mine")
    for _ in range(2):
        assert not run("predict", "--labels", "corrected.csv", "--into", "sorted", "scans")[0]
    folders = {f.name: sorted(p.name for p in f.iterdir()) for f in taken.parents[1].glob("*/")}
    zero, one, two = ([f"class {label}_{n}.png" for n in range(3)] for label in range(3))
    assert folders == {
        "class 0": ["class 0_0-2.png", *zero],
        "class 1": one,
        folder_name("../../outside"): two,
    }
    assert taken.read_text() == "mine" and len(list(scans.rglob("*.png"))) == 9


def test_no_label_leads_out_of_its_folder_or_into_another_s():
    labels = ["..", ".", "/etc", "a/b", "a_b", "a\\b", "C:", "con", "nul.txt", "x" * 300, "x" * 301]
    names = [*map(folder_name, labels)]
    assert len({*names}) == len(labels) and folder_name("Ünï 1") == "Ünï 1"
    assert not any({*name} & {*"/\\:"} or name[0] == "." or len(name) > 200 for name in names)


def test_partial_fit_is_fit_on_everything():
    images, labels = [image for row in DRAWN for image in row[:2]], list("bbccaadd")
    queries, whole = [row[3] for row in DRAWN], FewShotClassifier("drawings").fit(images, labels)
    parts = FewShotClassifier("drawings").partial_fit(images[:3], labels[:3])
    parts.partial_fit(images[3:], labels[3:]).partial_fit([], [])
    assert parts.predict(queries).tolist() == list("bcad")
    assert parts.predict_proba(queries) == pytest.approx(whole.predict_proba(queries), abs=1e-4)
    with pytest.raises(InputError, match="another type"):
        parts.partial_fit(images[:1], [7])
    assert parts.classes_.tolist() == list("abcd")


def test_it_asks_about_what_it_has_not_seen_and_not_twice_about_one_thing():
    classifier = FewShotClassifier().fit([row[0] for row in DRAWN[:3]], range(3))
    asked = classifier.suggest([image for row in DRAWN for image in row[1:]], 20)
    assert sorted(asked) == list(range(12)) and asked[0] >= 9
    doubts = torch.tensor([[0.5, 0.5], [0.51, 0.49], [0.6, 0.4], [0.99, 0.01]])
    assert most_worth_asking(doubts, torch.eye(3)[[0, 0, 1, 2]], 2) == [0, 2]


def test_a_stranger_is_unknown_however_much_it_prefers_one_class(backbone):
    images = photographs()
    classifier = FewShotClassifier(backbone=backbone, unknown_below=0.3).fit(images[:8], LABELS[:8])
    rows = classifier._state.task.inputs
    noise = torch.randn(rows.shape, generator=torch.Generator().manual_seed(0))
    points = classifier._state.task.recogniser.encoder.likeness_points
    far = (points(noise) @ points(rows).T).amax(
        1
    ) < classifier._state.task.calibration.familiar_above - 0.1
    answers = classifier._state.task.answers(torch.cat([rows[:1], noise[far]]))
    assert far.any() and answers.probabilities[1:].max() < 0.51
    assert classifier._labels_for(*map(np.asarray, answers)).tolist() == ["moss"] + [
        "unknown"
    ] * int(far.sum())


def test_the_sheet_can_show_the_least_confident(run, scans, monkeypatch):
    write_classes(scans.with_name("support"), 2, 1)
    shown, save = [], Sheet.save
    monkeypatch.setattr("shiftshot.own_images.sheet.MOST_QUERIES", 3)
    monkeypatch.setattr(Sheet, "save", lambda self, path: shown.append(self) or save(self, path))
    output = run("predict", "--support", "support", "scans", "--sheet", "s.png", "--doubtful")[1]
    rows = sorted(csv.DictReader(io.StringIO(output)), key=lambda row: float(row["confidence"]))
    assert [caption for caption, _ in shown[0].entries] == [
        f"{row['path'][-5:]}\n→ {row['label']} ({float(row['confidence']):.0%})" for row in rows[:3]
    ]
    assert Image.open("s.png").width > 100
