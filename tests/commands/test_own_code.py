"""A study's own code runs only on the user's word, and no data file can give that."""

from conftest import tiny_model, tiny_study
from drawings import drawings
from shiftshot import FewShotClassifier
from shiftshot.commands.own_code import switch_to_study_code


def test_only_study_code_switches_and_other_methods_are_announced(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(study := tiny_study(tmp_path / "study", pipelines=(), few_glyphs=False))
    tiny_model().save("mine.safetensors")
    examples = [row[0] for row in drawings(2, 1)], [0, 1]
    FewShotClassifier(model="mine.safetensors").fit(*examples).save("own.safetensors", True)
    started = []
    monkeypatch.setattr("os.execve", lambda *arguments: started.append(arguments[2]["PYTHONPATH"]))

    switch_to_study_code(["predict", "--model", "mine.safetensors"])
    assert not capsys.readouterr().err
    (study / "src/shiftshot/transfer/heads/mine.py").touch()
    for option in (["--classifier=own.safetensors"], ["--model", "m"], ["--head", "mine"]):
        switch_to_study_code(["predict", *option])
        assert not started and "add --study-code" in capsys.readouterr().err
    switch_to_study_code(["predict", "--study-code", "--head", "mine"])
    assert started.pop().startswith(str(study / "src"))
