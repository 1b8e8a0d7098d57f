"""The tutorials. The researcher's experiment is in test_dvc.py, which has a study to run it in."""

from conftest import ROOT
from tutorials import follow


def test_the_researcher_reads_the_benchmark_in_the_clone():
    page = (ROOT / "docs/tutorial-study.md").read_text()
    (shown, compared), _ = follow(
        page.split("## Ask it of real domains")[1].split("## Make")[0], ROOT
    )
    assert "published" in shown and "across domains" in compared


def test_the_practitioner_gets_a_saved_classifier(tmp_path):
    printed, names = follow((ROOT / "docs/tutorial-images.md").read_text(), tmp_path)
    assert "drawings" in printed[0] and "path,label,confidence" in printed[-1]
    truths = [scan.stem[-1] for scan in names["scans"]]
    assert len(truths) == 250 and (names["labels"] == truths).mean() >= 0.7
    assert (tmp_path / "sheet.png").exists() and (tmp_path / "confusions.png").exists()
