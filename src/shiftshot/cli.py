"""The `shiftshot` command. Each subcommand imports what it needs, so that all start quickly."""

import json
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from shiftshot.commands import label
from shiftshot.commands.inspect import inspect
from shiftshot.commands.review import review
from shiftshot.common.errors import InputError, exiting_on_errors
from shiftshot.common.processor import collect_seldom
from shiftshot.images.faults import printable

app = typer.Typer(
    help="Cross-domain few-shot learning.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)

Jobs = Annotated[int | None, typer.Option(min=1, help="Stages at once. Default: as many as fit.")]
FIRST = ["experiment"]
COMPARED = (
    "A run, or [ENCODER/]HEAD of the benchmark; `workspace`, a DVC experiment or a git revision, "
    "for its experiment; or REV:RUN."
)


@app.command()
def init(
    folder: Path, profile: Annotated[str | None, typer.Option(help="demo, cpu or thesis.")] = None
) -> None:
    """Write a complete, editable study into a new folder."""
    from shiftshot.commands.scaffold import create_study

    create_study(folder, profile)
    print(f"Created a study in {folder}. Edit its params.yaml, then run `dvc repro` there.")


@app.command()
def demo(
    folder: Annotated[Path, typer.Argument()] = Path("shiftshot-demo"),
    everything: Annotated[bool, typer.Option("--all", help="Run every stage.")] = False,
    jobs: Jobs = None,
) -> None:
    """Run the study in small, offline, on synthetic glyphs."""
    from shiftshot.commands.demo import run_demo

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
    allow_missing: Annotated[
        bool,
        typer.Option(
            "--allow-missing", help="Remake missing outputs only if a stale stage needs them."
        ),
    ] = False,
    dry: Annotated[bool, typer.Option("--dry", help="Only say what would run.")] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Fail if a lock is stale. Missing models do not count.")
    ] = False,
) -> None:
    """Like `dvc repro`, with independent stages side by side."""
    from shiftshot.pipeline.runner import reproduce, stale_in_lock, stale_stages

    named = targets or ()
    if check:
        if names := stale_in_lock(named):
            raise InputError(f"the lock is stale for {', '.join(names)}")
        print("The lock is current.")
    elif dry:
        stale = stale_stages(named, allow_missing, force)
        print("\n".join(f"{name}: {why}" for name, why in stale.items()) or "Nothing is stale.")
    elif reproduce(named, jobs, scheduler, force=force, allow_missing=allow_missing, first=FIRST):
        raise typer.Exit(1)


@app.command()
def rehearse(
    revision: Annotated[str, typer.Argument(help="Where the results were current.")] = "HEAD",
    only: Annotated[
        list[str] | None, typer.Option(help="A stage or a dvc.yaml. Default: every pipeline.")
    ] = None,
    jobs: Jobs = None,
) -> None:
    """Keep the results that a change to the code does not change, without training them again."""
    from shiftshot.pipeline import rehearsal

    stale = rehearsal.rehearse(revision, only or (), jobs)
    print(f"Still stale: {len(stale)}.", *(f"{n}: {why}" for n, why in stale.items()), sep="\n  ")


@app.command()
def show(
    tables: Annotated[
        list[str] | None,
        typer.Argument(
            help="table1 to table8, baselines, beyond, ablations, claims, own, transfer, a run's "
            "name, or ENCODER/HEAD."
        ),
    ] = None,
) -> None:
    """Print the study's tables and your own runs, with intervals."""
    from shiftshot.commands.show import show_tables

    print(show_tables(tables or ()))


@app.command()
def compare(
    a: Annotated[str, typer.Argument(help=COMPARED)],
    b: Annotated[str, typer.Argument(help="The same. The result is A minus B.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead.")] = False,
) -> None:
    """Pair two runs episode by episode, and say if they differ by more than training noise."""
    from shiftshot.commands.compare import compare_named
    from shiftshot.report.document import to_text
    from shiftshot.report.head_to_head import describe
    from shiftshot.studies.transfer import tables

    comparison = compare_named(a, b)
    blocks = tables.describe(comparison) if "sets" in comparison else describe(comparison)
    print(json.dumps(comparison, indent=2) if as_json else to_text(list(blocks)))


@app.command()
def leave_one_out(
    domains: Annotated[list[str] | None, typer.Argument(help="Default: every domain.")] = None,
    changes: Annotated[
        list[str] | None, typer.Option("--set-param", "-S", help="As for `dvc exp run`.")
    ] = None,
    jobs: Jobs = None,
) -> None:
    """Run your experiment once for each domain, with only that domain held out."""
    from shiftshot.commands import leave_one_out as folds

    print(folds.leave_one_out(domains or (), changes or (), jobs))


@app.command()
def ship() -> None:
    """Make the pre-trained DIVA in shipped/ current, so that fresh clones need not train it."""
    from shiftshot.commands.ship import ship_embedding

    print(f"Wrote {ship_embedding()}. Commit it together with dvc.lock.")


app.command()(label.predict)
app.command()(label.evaluate)
app.command()(inspect)
app.command()(review)


@app.command()
def release(model: Annotated[Literal["robust", "any_pen"], typer.Argument()] = "robust") -> None:
    """Make a model that this study has trained the one that the package bundles."""
    from shiftshot.commands.release import release

    print(f"Released {release(model)}")


def main() -> None:
    collect_seldom()
    with exiting_on_errors():
        if any(
            word.startswith(("--model", "--classifier", "--head", "--study-code"))
            for word in sys.argv[1:]
        ):
            from shiftshot.commands.own_code import switch_to_study_code

            switch_to_study_code(sys.argv[1:])
        try:
            app()
        except InputError as error:  # It may name a file, and a name may hold control characters.
            lines = map(printable, str(error).split("\n"))
            raise InputError("\n".join(lines)) from error
