"""The options of `shiftshot predict` and `evaluate`. Each imports its work only when it runs."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from shiftshot.common.errors import InputError

if TYPE_CHECKING:
    from shiftshot.own_images.options import Options

Model = Annotated[Path | None, typer.Option(help="A model file. Default: the bundled model.")]
Ink = Annotated[
    Literal["auto", "dark", "light"], typer.Option(help="The ink of drawings, against their paper.")
]
Content = Annotated[
    Literal["auto", "drawings", "photos"], typer.Option(help="Default: as the examples decide.")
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
Head = Annotated[
    str,
    typer.Option(
        help="How to learn from the features: auto, patches, ridge, nearest_mean, logistic, "
        "subspace, finetune or adapters."
    ),
]
Together = Annotated[
    bool,
    typer.Option(
        "--together",
        help="Let the queries inform each other. Best if they look unlike the examples.",
    ),
]
Channels = Annotated[
    str | None, typer.Option(help="Up to three bands of each image, counted from 1, as in 4,3,2.")
]
Support = Annotated[
    Path | None, typer.Option(help="A folder with a few examples in each class folder.")
]
StudyCode = Annotated[
    bool,
    typer.Option(
        "--study-code", help="Run the code of the study that you are in, if you trust it."
    ),
]
Labels = Annotated[
    Path | None, typer.Option(help="A table of `path,label`: examples, alone or beside --support.")
]


def bands(channels: str | None) -> tuple[int, ...] | None:
    if channels is None:
        return None
    if not re.fullmatch(r"[1-9]\d*(,[1-9]\d*){0,2}", channels := channels.replace(" ", "")):
        raise InputError(
            f"--channels: takes one to three bands, counted from 1, as in 4,3,2; not {channels!r}"
        )
    return tuple(map(int, channels.split(",")))


def options_of(arguments: dict[str, Any]) -> "Options":
    """Those of a command's arguments that say how pictures are read and recognised."""
    from shiftshot.common.config import parse
    from shiftshot.own_images.options import Options

    given = {name: arguments[name] for name in Options.model_fields if name in arguments}
    return parse(Options, given | {"channels": bands(arguments["channels"])})


def predict(
    queries: Annotated[
        list[Path] | None, typer.Argument(help="Image files, or folders of them.")
    ] = None,
    support: Support = None,
    model: Model = None,
    ink: Ink = "auto",
    sheet: Annotated[
        Path | None, typer.Option(help="Also draw 60 of the queries, as a PNG.")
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
    labels: Labels = None,
    into: Annotated[
        Path | None,
        typer.Option(help="Also copy each query into a folder here, named for its label."),
    ] = None,
    doubtful: Annotated[
        bool,
        typer.Option("--doubtful", help="On the sheet, the least confident and not the first."),
    ] = False,
    head: Head = "auto",
    together: Together = False,
    channels: Channels = None,
    save_pictures: Annotated[
        bool,
        typer.Option("--save-pictures", help="Let --save keep the pixels that a --model needs."),
    ] = False,
    study_code: StudyCode = False,
) -> None:
    """Label images from a few examples of each class, as CSV."""
    if not queries and (sheet or into or not save):
        raise InputError("name the images to label, or a folder of them")
    if doubtful and not sheet:
        raise InputError("--doubtful chooses what --sheet shows; give that too")
    fitting = (
        support or labels or model or size or save or channels or {ink, content, head} != {"auto"}
    )
    if classifier and fitting:
        raise InputError(
            "--classifier is already fitted, so it takes none of --support, --labels, --model, "
            "--content, --ink, --size, --head, --channels and --save"
        )
    if not (support or labels or classifier):
        raise InputError(
            "give the examples with --support or --labels, or a saved classifier with --classifier"
        )
    from shiftshot.common.hardware import keep_freed_memory
    from shiftshot.images.faults import Faults
    from shiftshot.own_images.classifier import FewShotClassifier
    from shiftshot.own_images.examples import fit_files, labelled_files
    from shiftshot.own_images.predict import Outputs, write_labels

    keep_freed_memory()
    outputs, faults, examples = Outputs(top, sheet, doubtful, into, save), Faults(True), {}
    outputs.check(queries or (), support, together)
    if classifier:
        fitted = FewShotClassifier.load(classifier, device, backbone)
        fitted.set_params(together=together or fitted.together)
        if unknown_below is not None:
            fitted.set_params(unknown_below=unknown_below)
    else:
        options = options_of(locals())
        fitted = FewShotClassifier(**dict(options), unknown_below=unknown_below, together=together)
        examples = labelled_files(support, labels, options, faults, queries or ())
        fit_files(fitted, examples, labels or support)
    if save:
        fitted.save(save, save_pictures)
    failures = write_labels(fitted, queries, outputs, list(examples)) if queries else 0
    raise typer.Exit(bool(failures or faults.failures))


def evaluate(
    folder: Annotated[Path, typer.Argument(help="Holds <class>/ or <domain>/<class>/ folders.")],
    model: Model = None,
    way: Annotated[
        int | None, typer.Option(min=2, help="Default: 5, or all of fewer classes.")
    ] = None,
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
    head: Head = "auto",
    together: Together = False,
    across: Annotated[
        bool, typer.Option("--across", help="Examples from one domain, and queries from another.")
    ] = False,
    channels: Channels = None,
    support: Annotated[
        Path | None, typer.Option(help="Score these fixed examples, in place of random episodes.")
    ] = None,
    study_code: StudyCode = False,
) -> None:
    """Measure few-shot accuracy on a folder of images, as JSON."""
    from shiftshot.common.hardware import keep_freed_memory
    from shiftshot.own_images.evaluate import evaluate_folder
    from shiftshot.own_images.scoring import evaluate_support

    keep_freed_memory()
    options = options_of(locals())
    if support and (
        way or queries or corruptions or across or (shot, episodes, seed) != (1, 100, 0)
    ):
        raise InputError(
            "--support draws no episodes, so it takes none of --way, --shot, --queries, "
            "--episodes, --seed, --across and --corruptions"
        )
    if support:
        result = evaluate_support(support, folder, options, together, confusions)
    else:
        result = evaluate_folder(
            folder, options, way=way, shot=shot, queries=queries, episodes=episodes, seed=seed,
            corruptions=corruptions, together=together, across=across, confusions=confusions,
        )  # fmt: skip
    print(json.dumps(result, indent=2))
    if result["faults"]:
        raise typer.Exit(1)
