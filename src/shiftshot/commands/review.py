"""The options of `shiftshot review`. It imports its work only when it runs."""

from pathlib import Path
from typing import Annotated

import typer

from shiftshot.commands import label as shared
from shiftshot.commands.inspect import FalseAlarms, Normal
from shiftshot.common.errors import InputError


def review(
    pictures: Annotated[Path, typer.Argument(help="The folder to label. It is never changed.")],
    support: shared.Support = None,
    labels: shared.Labels = None,
    normal: Normal = None,
    false_alarms: FalseAlarms = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="Default: any free one.")] = 0,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the address.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(help="Where exports go. Default: NAME-labelled, here.")
    ] = None,
    journal: Annotated[
        Path | None,
        typer.Option(help="The file that keeps the labels. Default: in your data folder."),
    ] = None,
    content: shared.Content = "auto",
    backbone: shared.Backbone = None,
    model: shared.Model = None,
    ink: shared.Ink = "auto",
    size: shared.Size = None,
    head: shared.Head = "auto",
    channels: shared.Channels = None,
    device: shared.Device = "auto",
    study_code: shared.StudyCode = False,
) -> None:
    """Label a whole collection, on a local page that learns as you go."""
    if normal and (support or labels or model or {content, ink, head} != {"auto"}):
        raise InputError(
            "--normal takes none of --support, --labels, --model, --content, --ink and --head"
        )
    if false_alarms is not None and not (normal and 0 < false_alarms < 1):
        raise InputError("--false-alarms goes with --normal, and is a share between 0 and 1")
    from shiftshot.review.launch import serve

    options, browser = shared.options_of(locals()), not no_browser
    serve(
        pictures,
        support,
        labels,
        options,
        normal=normal,
        false_alarms=false_alarms,
        journal=journal,
        out=out,
        port=port,
        browser=browser,
    )
