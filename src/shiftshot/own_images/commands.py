"""The options of `shiftshot predict` and `evaluate`. Each imports its work only when it runs."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from shiftshot.common.errors import InputError

Model = Annotated[Path | None, typer.Option(help="A model file. Default: the bundled model.")]
Ink = Annotated[
    Literal["auto", "dark", "light"], typer.Option(help="The ink of drawings, against their paper.")
]
Content = Annotated[
    Literal["auto", "drawings", "photos"], typer.Option(help="Default: as the examples look.")
]
Backbone = Annotated[
    str | None,
    typer.Option(
        help="For photos: a Hugging Face name or a folder. Default: facebook/dinov2-small."
    ),
]
Size = Annotated[
    int | None,
    typer.Option(help="For photos: their side in pixels. Smaller is faster. Default: 224."),
]
Device = Annotated[
    Literal["auto", "cpu", "cuda", "mps"], typer.Option(help="Default: a CUDA GPU if there is one.")
]


def predict(
    queries: Annotated[
        list[Path] | None, typer.Argument(help="Image files, or folders of them.")
    ] = None,
    support: Annotated[
        Path | None, typer.Option(help="A folder with a few examples in each class folder.")
    ] = None,
    model: Model = None,
    ink: Ink = "auto",
    sheet: Annotated[
        Path | None, typer.Option(help="Also draw the first queries, as a PNG.")
    ] = None,
    content: Content = "auto",
    backbone: Backbone = None,
    device: Device = "auto",
    size: Size = None,
    top: Annotated[int, typer.Option(min=1, help="Give this many of the likeliest labels.")] = 1,
    unknown_below: Annotated[
        float | None, typer.Option(min=0, max=1, help="Answer `unknown` below this confidence.")
    ] = None,
    save: Annotated[Path | None, typer.Option(help="Save the fitted classifier here.")] = None,
    classifier: Annotated[
        Path | None, typer.Option(help="A saved classifier, in place of --support.")
    ] = None,
) -> None:
    """Label images from a few examples of each class, as CSV."""
    if not queries and (sheet or not save):
        raise InputError("name the images to label, or a folder of them")
    if classifier and (support or model or backbone or size or save or {ink, content} != {"auto"}):
        raise InputError(
            "--classifier is already fitted, so it takes none of --support, --model, --backbone, "
            "--content, --ink, --size and --save"
        )
    if not (support or classifier):
        raise InputError(
            "give the examples with --support, or a saved classifier with --classifier"
        )
    from shiftshot.own_images import predict as work
    from shiftshot.training.hardware import keep_freed_memory

    keep_freed_memory()
    if support:
        failures = work.predict_to_csv(
            support, queries or [], model, ink, sheet, content=content, backbone=backbone,
            device=device, size=size, unknown_below=unknown_below, top=top, save=save,
        )  # fmt: skip
    elif classifier:
        work.check_picture_path("--sheet", sheet)
        fitted = work.FewShotClassifier.load(classifier, device)
        if unknown_below is not None:
            fitted.set_params(unknown_below=unknown_below)
        failures = work.write_labels(fitted, queries or [], top, sheet)
    raise typer.Exit(bool(failures))


def evaluate(
    folder: Annotated[Path, typer.Argument(help="Holds <class>/ or <domain>/<class>/ folders.")],
    model: Model = None,
    way: Annotated[int, typer.Option(min=2)] = 5,
    shot: Annotated[int, typer.Option(min=1)] = 1,
    queries: Annotated[
        int | None,
        typer.Option(min=1, help="Of each class. Default: up to 15, as the data allows."),
    ] = None,
    episodes: Annotated[int, typer.Option(min=2, help="In each domain, up to 100,000.")] = 100,
    corruptions: Annotated[bool, typer.Option("--corruptions", help="Under all 16.")] = False,
    ink: Ink = "auto",
    seed: int = 0,
    content: Content = "auto",
    backbone: Backbone = None,
    device: Device = "auto",
    size: Size = None,
    confusions: Annotated[
        Path | None, typer.Option(help="Also draw the commonest confusions, as a PNG.")
    ] = None,
) -> None:
    """Measure few-shot accuracy on a folder of images, as JSON."""
    from shiftshot.own_images.evaluate import evaluate_folder
    from shiftshot.training.hardware import keep_freed_memory

    keep_freed_memory()
    result = evaluate_folder(
        folder, model, way=way, shot=shot, queries=queries, episodes=episodes,
        corruptions=corruptions, ink=ink, seed=seed, content=content, backbone=backbone,
        device=device, size=size, confusions=confusions,
    )  # fmt: skip
    print(json.dumps(result, indent=2))
    if result["faults"]:
        raise typer.Exit(1)
