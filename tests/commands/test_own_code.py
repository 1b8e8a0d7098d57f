"""Inside a study, a command that names the study's own things runs on the study's source."""

from conftest import tiny_model, tiny_study
from drawings import drawings
from shiftshot import FewShotClassifier
from shiftshot.commands.own_code import switch_to_study_code


def test_only_what_needs_the_study_switches_and_another_reading_is_announced(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(study := tiny_study(tmp_path / "study", pipelines=(), few_glyphs=False))
    tiny_model().save("mine.safetensors")
    examples = [row[0] for row in drawings(2, 1)], [0, 1]
    FewShotClassifier(model="mine.safetensors").fit(*examples).save("own.safetensors")
    FewShotClassifier("drawings").fit(*examples).save("bundled.safetensors")
    started = []
    monkeypatch.setattr("os.execve", lambda *arguments: started.append(arguments[2]["PYTHONPATH"]))

    switch_to_study_code(["predict", "--classifier", "bundled.safetensors"])
    assert not started
    for option in (["--classifier=own.safetensors"], ["--model", "mine.safetensors"]):
        switch_to_study_code(["predict", *option])
        assert started.pop().startswith(str(study / "src"))
    assert not capsys.readouterr().err
    with (study / "src/shiftshot/images/framing.py").open("a") as file:
        file.write("GLYPH_SHARE = 0.5\n")
    switch_to_study_code(["predict", "--model", "mine.safetensors"])
    assert "notice: this runs the study's own copy" in capsys.readouterr().err
