"""`shiftshot release`."""

from conftest import tiny_study
from shell import shiftshot


def test_the_card_is_never_written_from_stale_scores(tmp_path):
    study = tiny_study(tmp_path / "study")
    card = study / "src/shiftshot/released/MODEL_CARD.md"
    before = card.read_text()
    message = shiftshot(study, "release", succeeds=False)
    stale = message.removeprefix("error: ").partition(" must be")[0].split(", ")
    assert {"robust@robust", "held_out"} <= set(stale)
    assert card.read_text() == before
