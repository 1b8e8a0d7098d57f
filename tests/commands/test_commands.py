"""`shiftshot predict` and `shiftshot evaluate`, with the bundled model."""

import csv
import io
import json

import pytest
from PIL import Image, ImageOps

import shiftshot
from conftest import tiny_model
from drawings import VARIANTS, drawings, write_classes
from shiftshot.own_images import predict

NAMES = ["plain", 'a, "b" é', "=SUM(A1)", "$x^$ <b>"]


@pytest.fixture
def folders(tmp_path):
    """Unequal shots, and one query of each class."""
    (tmp_path / "queries").mkdir()
    for label, (name, images) in enumerate(zip(NAMES, drawings(4, 4), strict=True)):
        (tmp_path / "support" / name).mkdir(parents=True)
        for index, image in enumerate(images[: 1 + label % 3]):
            image.save(tmp_path / "support" / name / f"{index}.png")
        images[3].save(tmp_path / "queries" / f"{label}.png")
    return tmp_path / "support", tmp_path / "queries"


def labels(output):
    rows = list(csv.DictReader(io.StringIO(output)))
    assert all(0 < float(row["confidence"]) <= 1 for row in rows)
    return [row["label"] for row in rows]


EXPECTED = ["plain", 'a, "b" é', "'=SUM(A1)", "$x^$ <b>"]


def test_queries_are_labelled_as_csv_text_and_drawn(run, folders, tmp_path):
    status, output, _ = run("predict", "--support", *folders, "--sheet", tmp_path / "sheet.png")
    assert not status and output.startswith("path,label,confidence\n")
    assert labels(output) == EXPECTED
    assert Image.open(tmp_path / "sheet.png").width > 1000


def test_every_way_of_saving_a_query_gives_the_same_label(run, folders, tmp_path):
    (tmp_path / "variants").mkdir()
    for name, save in VARIANTS.items():
        save(Image.open(folders[1] / "1.png"), tmp_path / "variants" / name)
    status, output, _ = run("predict", "--support", folders[0], tmp_path / "variants")
    assert not status and labels(output) == [EXPECTED[1]] * len(VARIANTS)


def test_light_ink_on_dark_paper_gives_the_same_output(run, folders, tmp_path):
    _, before, _ = run("predict", "--support", *folders)
    for file in tmp_path.rglob("*.png"):
        ImageOps.invert(Image.open(file)).save(file)
    assert run("predict", "--support", *folders)[1] == before
    assert run("predict", "--ink", "dark", "--support", *folders)[1] != before


def test_broken_queries_are_named_and_the_rest_are_labelled(run, folders):
    support, queries = folders
    (queries / "0a.png").write_bytes((queries / "0.png").read_bytes()[:200])
    (queries / "0b.jpg").write_text("<html>")
    (queries / "0c.png").touch()
    status, output, errors = run("predict", "--support", support, queries, queries / "gone.png")
    assert status == 1 and labels(output) == EXPECTED
    for cause in (
        "0a.png: damaged",
        "0b.jpg: not a PNG",
        "0c.png: empty file",
        "gone.png: No such file",
    ):
        assert cause in errors


def test_a_broken_example_stops_everything(run, folders):
    for name in ("bad.png", "worse.png"):
        (folders[0] / "plain" / name).touch()
    status, output, _ = run("predict", "--support", *folders)
    assert "2 faults" in status and "bad.png: empty" in status and "worse.png" in status
    assert not output


def test_queries_stream(run, folders, monkeypatch, capsys):
    """Rows come out before later queries are even opened."""
    real, printed = predict.Reader.files, []

    def files(reader, arguments):
        for path in 3 * [*real(reader, arguments)]:
            printed.append(capsys.readouterr().out.count("\n"))
            yield path

    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setattr("shiftshot.transfer.embedding.PIXELS_AT_ONCE", 2 * 56**2)
    monkeypatch.setenv("SHIFTSHOT_FEATURE_CACHE", "off")
    monkeypatch.setattr(predict.Reader, "files", files)
    run("predict", "--device", "cpu", "--support", *folders)
    assert printed == [1, 0, 0, 2, 0, 2, 0, 2, 0, 2, 0, 2]


def test_another_model_of_another_size_can_be_used(run, folders, tmp_path):
    tiny_model(channels=3, size=40, content="photos").save(tmp_path / "own.safetensors")
    status, output, _ = run(
        "predict", "--model", tmp_path / "own.safetensors", "--support", *folders
    )
    assert not status and len(labels(output)) == 4


def test_evaluate_reports_each_domain_with_its_interval(run, tmp_path):
    for seed, domain in enumerate(("ink", "pencil")):
        write_classes(tmp_path / domain, 6, 3, seed=seed)
    status, output, _ = run("evaluate", tmp_path, "--way", 5, "--shot", 1, "--episodes", 8)
    result = json.loads(output)
    assert not status and list(result["per_domain"]) == ["ink", "pencil"] and result["queries"] == 2
    assert 0.7 < result["accuracy"] <= 1 and 0 <= result["ci95"] < 0.2

    corrupted = json.loads(run("evaluate", tmp_path / "ink", "--corruptions", "--episodes", 2)[1])
    assert tuple(corrupted["per_domain"]) == shiftshot.TRAIN_DOMAINS + shiftshot.TEST_DOMAINS


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            "evaluate support --way 3",
            "class '$x^$ <b>' has 1 images in domain 'support', but 1 shot + 1 queries need 2",
        ),
        ("evaluate support --episodes 1000000000", "from 2 to 100000"),
        ("evaluate support --way 5000", "way: "),
        ("predict queries", "--support"),
        ("predict --support support", "name the images"),
        ("predict --support support --sheet queries/0.png queries/1.png", "did not draw it"),
        ("predict --support support --save queries/0.png", "not a saved classifier"),
        ("predict --classifier queries/0.png queries", "not a safetensors file"),
        ("predict --classifier x --ink dark queries", "already fitted"),
        ("predict --support support --content drawings --backbone x queries", "is for photos"),
        ("evaluate nowhere", "nowhere: No such file"),
        ("predict --support queries queries", "queries: no class folders"),
        ("predict --support queries/0.png queries", "0.png: Not a directory"),
        ("predict --support support --model queries/0.png queries", "not a safetensors file"),
        ("predict --support support --sheet queries queries", "should be the name of a .png file"),
        (
            "predict --support support --sheet queries/0.png/x.png queries",
            "queries/0.png: File exists",
        ),
        ("init support", "not an empty folder"),
        ("init new --profile huge", "profile: 'huge' is not one of demo, cpu, thesis"),
        ("repro", "not inside of a DVC repository"),
        ("release", "not in a study"),
    ],
)
def test_a_user_s_mistake_is_one_line(run, folders, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    status, _, _ = run(*arguments.split())
    assert status.startswith("error: ") and message in status and "\n" not in status
