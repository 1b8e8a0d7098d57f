"""The options of `shiftshot predict` and `evaluate`. Each imports its work only when it runs."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

Model = Annotated[Path | None, typer.Option(help="A model file. Default: the bundled model.")]
Ink = Annotated[
    Literal["auto", "dark", "light"], typer.Option(help="The ink of drawings, against their paper.")
]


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
