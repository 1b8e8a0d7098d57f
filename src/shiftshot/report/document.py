"""A report as plain blocks, and its renderings. Every string is text, never markup."""

import base64
import html
import os
import re
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tabulate import tabulate

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def frame(self, plain: Callable[[str], str] = str) -> "pd.DataFrame":
        """With every text passed through `plain`."""
        import pandas as pd  # Late, since `shiftshot show` has no need of it.

        rows = [list(map(plain, row)) for row in self.rows]
        return pd.DataFrame(rows, columns=list(map(plain, self.header)))


@dataclass(frozen=True)
class Picture:
    path: Path
    caption: str


Block = Heading | Text | Bullets | Table | Picture

COLUMNS_OF_TEXT = 100
STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c1c1c; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #ddd; }
nav a { margin-right: 1.2rem; color: #0072b2; white-space: nowrap; }
.scroll { overflow-x: auto; margin: 1.5rem 0; }
table { border-collapse: collapse; font-size: .9rem; font-variant-numeric: tabular-nums; }
h4 { margin: 0 0 .3rem; font-size: .9rem; }
th, td { padding: .25rem .7rem; text-align: left; vertical-align: top; }
thead th { border-top: 2px solid; border-bottom: 1px solid; }
tbody { border-bottom: 2px solid; }
tbody tr:nth-child(even) { background: #f5f6f7; }
.replicated { color: #00684a; font-weight: 600; }
.contradicted, .not-replicated { color: #b03a00; font-weight: 600; }
figure { margin: 2rem 0; } img { max-width: 100%; max-height: 70rem; }
figcaption { color: #555; font-size: .9rem; }
"""  # noqa: E501
LATEX_ESCAPES = {
    **{sign: rf"\{sign}" for sign in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"},
    **{"[": "{[}", "*": "{*}", "\n": " "},  # After a row's end, LaTeX would read these as options.
}


def estimate_text(cell: Mapping[str, Any]) -> str:
    return f"{cell['accuracy']:.3f} ± {cell['ci95']:.3f}"


def to_text(blocks: Sequence[Block]) -> str:
    """For a terminal. A table that is too wide has its widest columns wrapped between words."""

    def render(block: Block) -> str:
        match block:
            case Table(title, header, rows):
                widths = _fitted_widths(list(zip(header, *rows, strict=True)))
                head, *body = (list(map(textwrap.fill, row, widths)) for row in (header, *rows))
                return f"{render(Text(title))}\n{tabulate(body, head, disable_numparse=True)}"
            case Picture(path, caption):
                return render(Text(f"{caption} See {path}."))
            case Bullets(items):
                return "\n".join(render(Text(f"- {item}")) for item in items)
        return textwrap.fill(block.text, COLUMNS_OF_TEXT)

    return "\n\n".join(map(render, blocks))


def _fitted_widths(columns: Sequence[Sequence[str]]) -> list[int]:
    least = [max(map(len, " ".join(column).split()), default=1) for column in columns]
    widths = [max(1, *map(len, column)) for column in columns]
    while sum(widths) + 4 * len(widths) > COLUMNS_OF_TEXT and widths != least:
        widths[max(range(len(widths)), key=lambda i: (widths[i] > least[i], widths[i]))] -= 1
    return widths


def to_markdown(blocks: Sequence[Block], folder: Path) -> str:
    """For a file in `folder`, from which pictures are linked."""

    def plain(text: str) -> str:
        # An underscore inside a word is already text.
        return re.sub(
            r"([\\`*\[\]<>|#&$~]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", " ".join(text.split())
        )

    def render(block: Block) -> str:
        match block:
            case Heading(text, level):
                return f"{'#' * level} {plain(text)}"
            case Text(text):
                return plain(text)
            case Bullets(items):
                return "\n".join(f"- {plain(item)}" for item in items)
            case Picture(path, caption):
                return f"![{plain(caption)}]({os.path.relpath(path, folder)})\n\n{plain(caption)}"
            case Table(title):
                table = block.frame(plain).to_markdown(index=False, disable_numparse=True)
                unpadded = re.sub(" {2,}", " ", re.sub("-{4,}", "---", table))
                return f"**{plain(title)}**\n\n{unpadded}"

    notice = "<!-- Written by the pipeline from metrics/. Edits will be overwritten. -->"
    return "\n\n".join([notice, *map(render, blocks)]) + "\n"


def to_html(blocks: Sequence[Block]) -> str:
    """One file that needs no network: pictures are embedded."""
    text = html.escape

    def cell(value: str) -> str:
        verdict = value.removesuffix(" in direction")
        if verdict in ("replicated", "not replicated", "contradicted"):
            return f'<span class="{verdict.replace(" ", "-")}">{value}</span>'
        return text(value).replace(" ", "&nbsp;") if len(value) < 24 else text(value)

    def render(index: int, block: Block) -> str:
        match block:
            case Heading(words, level):
                return f'<h{level} id="part{index}">{text(words)}</h{level}>'
            case Text(words):
                return f"<p>{text(words)}</p>"
            case Bullets(items):
                return f"<ul>{''.join(f'<li>{text(item)}</li>' for item in items)}</ul>"
            case Picture(path, caption):
                source = f"data:image/png;base64,{base64.b64encode(path.read_bytes()).decode()}"
                image = f'<img src="{source}" alt="{text(caption)}">'
                return f"<figure>{image}<figcaption>{text(caption)}</figcaption></figure>"
            case Table(title):
                table = block.frame(cell).to_html(
                    index=False, escape=False, border=0, justify="left"
                )
                return f'<div class="scroll"><h4>{text(title)}</h4>\n{table}</div>'

    headings = {index: block for index, block in enumerate(blocks) if isinstance(block, Heading)}
    links = (f'<a href="#part{i}">{text(h.text)}</a>' for i, h in headings.items() if h.level == 2)
    title, *rest = (render(index, block) for index, block in enumerate(blocks))
    return "\n".join(
        [
            '<!doctype html><html lang="en"><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>{text(headings[0].text)}</title><style>{STYLE}</style>",
            *(title, f"<nav>{' '.join(links)}</nav>", *rest, "</html>\n"),
        ]
    )


def to_latex(blocks: Sequence[Block], note: str) -> str:
    """The tables alone, for a document that loads booktabs. Each caption ends in `note`."""

    def plain(text: str) -> str:
        return "".join(LATEX_ESCAPES.get(sign, sign) for sign in text)

    def render(table: Table) -> str:
        widest = (max(map(len, column)) for column in zip(table.header, *table.rows, strict=True))
        # LaTeX numbers its tables itself.
        title = re.sub(r"^(Table \d+): (.*)", r"The original's \1: \2", table.title)
        latex = table.frame(plain).to_latex(
            index=False,
            caption=f"{plain(title)}. {plain(note)}",
            position="htp",
            column_format="".join("p{5.5cm}" if width > 48 else "l" for width in widest),
        )
        return latex.replace("[htp]", r"[htp]\centering\footnotesize", 1)

    return "\n".join(render(block) for block in blocks if isinstance(block, Table))


def carried_over(stages: Sequence[str]) -> list[Block]:
    """What a report says of the results that `shiftshot rehearse` carried over."""
    if not stages:
        return []
    return [
        Heading("Results that were carried over"),
        Text(
            f"The results of these {len(stages)} stages were computed by earlier code, and not "
            "again by today's. In a rehearsal on a shrunken schedule, both gave the same bytes. "
            "That is evidence, and not proof, that they would at full length."
        ),
        Text(", ".join(stages) + "."),
    ]
