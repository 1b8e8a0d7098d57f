"""The clean drawings that `any_pen` learns from, and those that it is validated on."""

from collections.abc import Callable
from pathlib import Path

import matplotlib

from shiftshot.common.errors import InputError
from shiftshot.common.files import write_json
from shiftshot.data import sources
from shiftshot.data.glyphs import load_glyphs
from shiftshot.data.omniglot import load_omniglot
from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import Plan
from shiftshot.studies.drawings.corpus import Corpus
from shiftshot.studies.drawings.fonts import font_files, glyph_groups
from shiftshot.studies.drawings.handwriting import character_groups, doodle_group
from shiftshot.studies.drawings.settings import CORPUS, CorpusSettings, read_settings

OMNIGLOT_SIZE = 105


class CorpusPlan(Plan):
    corpus: CorpusSettings
    synthetic: bool


def plan(params: ParamReader) -> CorpusPlan:
    settings = read_settings()
    return CorpusPlan(corpus=settings.corpus, synthetic=settings.profile(params).synthetic)


def main(stage: Stage, chosen: CorpusPlan) -> None:
    settings, size = chosen.corpus, chosen.corpus.size
    if chosen.synthetic:
        characters, doodles = load_glyphs(), []
        fonts = [Path(matplotlib.get_data_path(), "fonts/ttf/cmr10.ttf")]
    else:
        if not (file := sources.find(settings.doodles)):
            raise InputError(
                f"{sources.data_root()} lacks {settings.doodles}; see docs/drawings.md"
            )
        characters, doodles = load_omniglot(OMNIGLOT_SIZE), [doodle_group(file, size)]
        fonts = font_files(name for names in settings.fonts.values() for name in names)

    unseen = {*settings.validation_scripts, *settings.test_scripts}
    splits: dict[str, Callable[[str], bool]] = {
        "train": lambda script: script not in unseen,
        "val": lambda script: script in settings.validation_scripts,
    }
    sizes = {}
    for split, wanted in splits.items():
        groups = [*character_groups(characters, split, size), *glyph_groups(fonts, wanted, size)]
        corpus = Corpus.of(groups + doodles if split == "train" else groups)
        corpus.write(CORPUS / f"{split}.safetensors")
        sizes[split] = corpus.sizes()
    described = {"synthetic": chosen.synthetic, "font_files": len(fonts), "fonts": settings.fonts}
    write_json("metrics/drawings/corpus.json", described | sizes)
