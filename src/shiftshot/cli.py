"""The `shiftshot` command. Each subcommand imports what it needs, so that all start quickly."""

import json
import os
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from shiftshot.common.errors import InputError

app = typer.Typer(
    help="Cross-domain few-shot learning.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)

Jobs = Annotated[int | None, typer.Option(min=1, help="Stages at once. Default: as many as fit.")]
Model = Annotated[Path | None, typer.Option(help="A model file. Default: the bundled model.")]
Ink = Annotated[
    Literal["auto", "dark", "light"], typer.Option(help="The ink of drawings, against their paper.")
]


@app.command()
def init(
    folder: Path,
    profile: Annotated[str | None, typer.Option(help="demo, cpu or thesis.")] = None,
) -> None:
    """Write a complete, editable study into a new folder."""
    from shiftshot.pipeline.scaffold import create_study

    create_study(folder, profile)
    print(f"Created a study in {folder}. Edit its params.yaml, then run `dvc repro` there.")


@app.command()
def demo(
    folder: Annotated[Path, typer.Argument()] = Path("shiftshot-demo"),
    everything: Annotated[bool, typer.Option("--all", help="Run every stage.")] = False,
    jobs: Jobs = None,
) -> None:
    """Run the study in small, offline, on synthetic glyphs."""
    from shiftshot.pipeline.demo import run_demo

    raise typer.Exit(bool(run_demo(folder, everything, jobs)))


@app.command()
def repro(
    targets: Annotated[list[str] | None, typer.Argument(help="As for `dvc repro`.")] = None,
    jobs: Jobs = None,
    scheduler: Annotated[
        str | None, typer.Option(help="A running Dask scheduler's address.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Rerun the targets even if current.")
    ] = False,
) -> None:
    """Like `dvc repro`, with independent stages side by side."""
    from shiftshot.pipeline.runner import reproduce

    raise typer.Exit(bool(reproduce(targets or (), jobs, scheduler, force=force)))


@app.command()
def predict(
    queries: Annotated[list[Path], typer.Argument(help="Image files, or folders of them.")],
    support: Annotated[
        Path, typer.Option(help="A folder with a few examples in each class folder.")
    ],
    model: Model = None,
    ink: Ink = "auto",
    sheet: Annotated[
        Path | None, typer.Option(help="Also draw the first queries, as a PNG.")
    ] = None,
) -> None:
    """Label images from a few examples of each class, as CSV."""
    from shiftshot.own_images.predict import predict_to_csv

    raise typer.Exit(bool(predict_to_csv(support, queries, model, ink, sheet)))


@app.command()
def evaluate(
    folder: Annotated[Path, typer.Argument(help="Holds <class>/ or <domain>/<class>/ folders.")],
    model: Model = None,
    way: Annotated[int, typer.Option(min=2)] = 5,
    shot: Annotated[int, typer.Option(min=1)] = 1,
    queries: Annotated[
        int | None,
        typer.Option(min=1, help="Of each class. Default: up to 15, as the data allows."),
    ] = None,
    episodes: Annotated[int, typer.Option(min=2, help="In each domain.")] = 100,
    corruptions: Annotated[bool, typer.Option("--corruptions", help="Under all 16.")] = False,
    ink: Ink = "auto",
    seed: int = 0,
) -> None:
    """Measure few-shot accuracy on a folder of images, as JSON."""
    from shiftshot.own_images.evaluate import evaluate_folder

    result = evaluate_folder(
        folder, model, way=way, shot=shot, queries=queries, episodes=episodes,
        corruptions=corruptions, ink=ink, seed=seed,
    )  # fmt: skip
    print(json.dumps(result, indent=2))


@app.command()
def release() -> None:
    """Make this study's trained `robust` the model that the package bundles."""
    from shiftshot.pipeline.release import release_model

    print(f"Released {release_model()}")


def main() -> None:
    try:
        app()
    except InputError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        where = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        sys.exit(f"error: {where}{error.strerror or error}")
