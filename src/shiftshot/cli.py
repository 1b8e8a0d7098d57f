"""The `shiftshot` command. Each subcommand imports what it needs, so that all start quickly."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from shiftshot.common.errors import InputError
from shiftshot.own_images import commands

app = typer.Typer(
    help="Cross-domain few-shot learning.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)

Jobs = Annotated[int | None, typer.Option(min=1, help="Stages at once. Default: as many as fit.")]


@app.command()
def init(
    folder: Path,
    profile: Annotated[str | None, typer.Option(help="demo, cpu or thesis.")] = None,
) -> None:
    """Write a complete, editable study into a new folder."""
    from shiftshot.pipeline.commands.scaffold import create_study

    create_study(folder, profile)
    print(f"Created a study in {folder}. Edit its params.yaml, then run `dvc repro` there.")


@app.command()
def demo(
    folder: Annotated[Path, typer.Argument()] = Path("shiftshot-demo"),
    everything: Annotated[bool, typer.Option("--all", help="Run every stage.")] = False,
    jobs: Jobs = None,
) -> None:
    """Run the study in small, offline, on synthetic glyphs."""
    from shiftshot.pipeline.commands.demo import run_demo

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
    from shiftshot.pipeline.runner.reproduce import reproduce

    raise typer.Exit(bool(reproduce(targets or (), jobs, scheduler, force=force)))


app.command()(commands.predict)
app.command()(commands.evaluate)


@app.command()
def release() -> None:
    """Make this study's trained `robust` the model that the package bundles."""
    from shiftshot.pipeline.commands.release import release_model

    print(f"Released {release_model()}")


def main() -> None:
    try:
        app()
    except InputError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        where = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        sys.exit(f"error: {where}{error.strerror or error}")
