"""The model for users' drawings: its mathematics, its pipeline, and what the bundled one can do."""

import contextlib
import hashlib
import warnings
from pathlib import Path

import matplotlib
import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps
from ruamel.yaml import YAML

from conftest import ROOT, tiny_model, tiny_study
from drawings import drawings, tight, write_classes
from shiftshot import FewShotClassifier, InputError, load
from shiftshot.common.files import read_json
from shiftshot.common.modelfile import RELEASED
from shiftshot.data.augmentation.pens import in_own_domains
from shiftshot.images.decoding import as_picture
from shiftshot.images.framing import Framing
from shiftshot.pipeline.launch import launch
from shiftshot.studies.drawings.corpus import Corpus, Group, framed
from shiftshot.studies.drawings.fonts import glyph_groups
from shiftshot.transfer.encoders import shortlist
from shiftshot.transfer.encoders.model import BUNDLED, as_encoder

FONTS = Path(matplotlib.get_data_path(), "fonts/ttf")
FRAMING = Framing(56, 1, "drawings", "dark")


def printed(text, font="DejaVuSans", side=96, size=60):
    page = Image.new("L", (side * len(text), side), 255)
    face = ImageFont.truetype(FONTS / f"{font}.ttf", size)
    ImageDraw.Draw(page).text((page.width / 2, side / 2), text, 0, face, anchor="mm")
    return page


def frame(image, framing=FRAMING):
    return framing(as_picture(image))[0]


def likeness(a, b):
    return np.corrcoef(a.ravel(), b.ravel())[0, 1]


def guitar(detail=0):
    pen = ImageDraw.Draw(page := Image.new("L", (500, 500), 255))
    pen.ellipse((200, 290, 310, 460), outline=0, width=2)
    pen.ellipse((237, 340, 273, 376), outline=0, width=2)
    pen.rectangle((243, 40, 267, 292), outline=0, width=2)
    for fret in range(60, 290, 30 - 7 * detail):
        pen.line((243, fret, 267, fret), 0, 2)
    for string in range(detail):
        pen.line((248 + 7 * string, 40, 248 + 7 * string, 430), 0, 1)
    return page


def test_matching_is_a_plain_loop_s():
    model = tiny_model("any_pen", "naive").double().eval()
    images = torch.rand(1, 3, 1, 28, 28, generator=torch.Generator().manual_seed(0)).double()
    flat = type(described := model.describe(images)[0])(*(part[0] for part in described))
    places = [(a, b) for a in np.linspace(-1, 1, 7) for b in np.linspace(-1, 1, 7)]

    def found(seeker, target):
        return sum(
            weight
            * max(
                cell @ other - 0.15 * np.square(np.subtract(here, there)).sum()
                for other, there in zip(flat.cells[target], places, strict=True)
            )
            for cell, weight, here in zip(
                flat.cells[seeker], flat.importance[seeker], places, strict=True
            )
        )

    with torch.no_grad():
        matched = model.match(flat.at(torch.tensor([0])), flat.at(torch.tensor([[1, 2]])))
        expected = [float(found(0, other) + found(other, 0)) / 2 for other in (1, 2)]
    assert matched[0].tolist() == pytest.approx(expected, abs=1e-6)


def test_a_shortlist_of_everything_is_the_mean_match_and_its_work_is_bounded(monkeypatch):
    encoder = as_encoder(tiny_model("any_pen", "naive").eval(), "tiny")
    generator = torch.Generator().manual_seed(0)
    rows = encoder(torch.randint(256, (205, 1, 28, 28), generator=generator).byte())
    labels, queries = torch.tensor([0, 1, 1, 2, 2, 2]), rows[200:]
    monkeypatch.setattr(shortlist, "CONTENDING", 2)
    monkeypatch.setattr(shortlist, "EXAMPLES", 3)
    with torch.no_grad():
        scores = (task := encoder.own_task(rows[:6], labels)).scores(queries)
        pairs = map(encoder.description, (queries, rows[:6].expand(5, -1, -1)))
        matches = encoder.model.match(*pairs)
        means = torch.stack([matches[:, labels == label].mean(1) for label in range(3)], 1)
        expected = means.lerp(task.embed(queries) @ task.means.T, shortlist.WHOLE_SHARE)
        torch.testing.assert_close(scores - scores[:, :1], expected - expected[:, :1])

        match, counted = encoder.model.match, []
        monkeypatch.setattr(
            encoder.model, "match", lambda a, b: counted.append(len(a[0])) or match(a, b)
        )
        encoder.own_task(rows[:200], torch.arange(200) % 20).scores(queries)
    assert sum(counted) == 5 * shortlist.CLASSES * shortlist.EXAMPLES


def test_a_task_has_two_images_of_each_class_of_one_group():
    def group(source, first):  # An image's shade tells its class, and which of its three it is.
        shades = np.arange(first, first + 12).reshape(4, 3)
        return Group(source, [[np.full((8, 8), s, np.uint8) for s in own] for own in shades])

    corpus = Corpus.of([group("a", 0), group("a", 12), group("b", 24)])
    tasks = corpus.tasks({"a": 0.75, "b": 0.25}, 400, 4, 8, torch.Generator().manual_seed(0))
    given, asked = ((255 * x[..., 0, 0, 0]).round() for x in (tasks.support.images, tasks.queries))
    assert (given != asked).all() and torch.equal(given // 3, asked // 3)
    assert torch.equal(given // 3, (tasks.classes % 12).float())
    assert (given // 12 == given[:, :1] // 12).all()
    assert (given >= 24).float().mean() == pytest.approx(0.25, abs=0.06)


def test_each_image_gets_a_seeded_domain_that_leaves_it_recognisable():
    clean = torch.tensor(np.stack([frame(printed(c)) for c in "3T"]))[None, :, None] / 255
    images = clean.repeat(2, 20, 1, 1, 1)
    first, again = (in_own_domains(images, 0.2, torch.Generator().manual_seed(0), "") for _ in "ab")
    assert torch.equal(first, again) and 0 <= first.min() < first.max() <= 1
    assert len(first.sum((2, 3, 4)).unique()) == 80
    guesses = (first.flatten(2) @ torch.nn.functional.normalize(clean[0].flatten(1)).T).argmax(2)
    assert (guesses == torch.arange(40) % 2).float().mean() > 0.7


def test_training_glyphs_are_framed_as_users_are_and_twins_are_one_class():
    ink = 1 - np.asarray(printed("R")) / 255
    assert likeness(framed(ink, 56), frame(printed("R"))) > 0.98
    (group,) = glyph_groups([FONTS / "STIXGeneralItalic.ttf"], lambda script: script == "Grek", 28)
    assert 40 < len(group.classes) < 64 and {len(images) for images in group.classes} == {2}


def test_the_pipeline_trains_a_model_that_the_classifier_takes(tmp_path):
    study = tiny_study(tmp_path / "study", pipelines=["drawings"])
    write_classes(study / "mine", 3, 12)
    settings = YAML().load(file := study / "stages/drawings/params.yaml")
    task = {"folders": ["mine"], "way": 3, "shots": [1]}
    settings["comparison"] = {"omniglot_classes": 4, "tasks": {"Mine": task}}
    YAML().dump(settings, file)
    with contextlib.chdir(study):
        launch("drawings/corpus")
        for run in ("trial", "trial_task_norms"):
            launch("drawings/train", run)
            classifier = FewShotClassifier(model=f"models/drawings/{run}.safetensors")
            assert classifier.fit(images := drawings(1, 2)[0], [0, 1]).score(images, [0, 1]) == 1
        launch("drawings/compare", "any_pen")
        launch("check")
    assert "transfer.heads.auto" in (study / ".stamps/drawings-compare-dinov2").read_text()
    assert read_json(study / "metrics/drawings/corpus.json")["train"]["fonts"]["classes"] > 60
    compared = read_json(study / "metrics/drawings/compared/any_pen.json")
    assert compared["synthetic"] and compared["tasks"]["Mine, 3-way 1-shot"]["accuracy"] > 0.9


def test_the_bundled_file_is_the_one_that_the_lock_and_the_card_describe():
    content, lock = BUNDLED.read_bytes(), YAML().load(ROOT / "stages/drawings/dvc.lock")
    trained = {out["path"]: out["md5"] for out in lock["stages"]["train@any_pen"]["outs"]}
    assert trained["models/drawings/any_pen.safetensors"] == hashlib.md5(content).hexdigest()
    assert hashlib.sha256(content).hexdigest() in BUNDLED.with_name("ANY_PEN_CARD.md").read_text()
    assert load().spec.method == "robust"


def test_examples_out_of_focus_are_themselves_and_a_blank_page_is_unknown():
    fonts = ("DejaVuSans", "DejaVuSans-Bold", "DejaVuSerif")
    sharp, labels = [printed(d, f) for d in "123456789" for f in fonts], np.arange(1, 10).repeat(3)
    classifier = FewShotClassifier().fit(sharp, labels)
    assert classifier.score([x.filter(ImageFilter.GaussianBlur(3)) for x in sharp], labels) == 1
    with warnings.catch_warnings(action="ignore"):
        assert classifier.predict([Image.new("L", (96, 96), 255)]).tolist() == ["unknown"]


@pytest.mark.parametrize("blur", [0, 1.8])
@pytest.mark.parametrize("lines", [[(0, 47, 49, 48)], [(3, 0, 4, 49), (0, 2, 49, 2)]])
def test_a_cell_s_grid_is_left_out(lines, blur):
    def cell(lines):
        page = printed("5", side=50, size=30).point(lambda shade: 80 + shade // 3)
        for line in lines:
            ImageDraw.Draw(page).line(line, 125, 2)
        return page.filter(ImageFilter.GaussianBlur(blur))

    assert likeness(frame(cell(lines)), frame(cell([]))) > 0.95


def test_a_soft_letter_that_is_cropped_to_its_ink_keeps_its_outer_strokes():
    soft = printed("E", size=70).filter(ImageFilter.GaussianBlur(1.5))
    assert (
        likeness(frame(soft.crop(ImageOps.invert(printed("E", size=70)).getbbox())), frame(soft))
        > 0.85
    )


def test_only_writing_is_folded():
    def is_folded(image, **framing):
        return np.ptp(np.flatnonzero(frame(image, **framing).any(0))) > 45

    assert is_folded(printed("minimum")) and not is_folded(guitar())
    assert is_folded(
        guitar(), framing=Framing(56, 1, "drawings", "dark", reading=1)
    )  # As saved ones read it.
    assert not FRAMING.decided_by([as_picture(guitar())]).rows


def test_bold_letters_have_dark_ink_and_thin_light_ones_do_not():
    def ink(images):
        return Framing(56, 1, "drawings").decided_by(map(as_picture, images)).ink

    bold = [printed(letter, "DejaVuSans-Bold") for letter in "BEMRW"]
    assert {ink([tight(image)]) for image in bold} == {"dark"}
    assert ink(ImageOps.invert(tight(printed(letter))) for letter in "CLTUZ") == "light"
    assert FewShotClassifier().fit([*map(tight, bold)], range(5)).score(bold, range(5)) == 1


def test_a_detailed_sketch_goes_to_the_backbone_and_without_one_is_not_guessed_at(
    as_default, monkeypatch
):
    sketches = [guitar(3), guitar(3).rotate(40, Image.Resampling.BILINEAR, fillcolor=255)]
    classifier = FewShotClassifier().fit(sketches, [0, 1])
    assert classifier.content_ == "photos" and "no plain symbols" in classifier.reason_
    monkeypatch.setattr("shiftshot.own_images.choosing.find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"`photos` extra.*--content drawings"):
        classifier.fit(sketches, [0, 1])
    assert classifier.fit([printed("a"), printed("b")], [0, 1]).content_ == "drawings"


def test_what_apple_s_gpus_lack_is_named(monkeypatch):
    def lacking(*arguments, **options):
        raise RuntimeError("MPS: Unsupported Border padding mode")

    monkeypatch.setattr("torch.nn.functional.grid_sample", lacking)
    images = [printed("a"), printed("b")]
    assert FewShotClassifier().fit(images, [0, 1]).score(images, [0, 1]) == 1
    with pytest.raises(InputError, match="cannot run that on mps; use cpu"):
        FewShotClassifier(model=(RELEASED / "robust.safetensors")).fit(images, [0, 1]).predict(
            images
        )


def test_fonts_label_photographed_newsprint(real_data):
    given, asked = (sorted(real_data.glob(f"styles/digits/{d}/*/*")) for d in ("font", "phone"))
    if not asked:
        pytest.skip("needs styles/digits under $SHIFTSHOT_DATA")
    classifier = FewShotClassifier().fit(given, [file.parent.name for file in given])
    chances = classifier.predict_proba(asked)
    right = classifier.classes_[chances.argmax(1)] == [file.parent.name for file in asked]
    assert right.mean() >= 0.92 and chances.max(1).mean() == pytest.approx(right.mean(), abs=0.1)
