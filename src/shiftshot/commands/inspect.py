"""The options of `shiftshot inspect`. It imports its work only when it runs."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from shiftshot.commands import label as shared
from shiftshot.common.errors import InputError

Normal = Annotated[Path | None, typer.Option(help="A folder of 1 to 1,000 normal pictures.")]
FalseAlarms = Annotated[
    float | None,
    typer.Option(help="The share of normal pictures that may be flagged. Default: 0.05."),
]


def inspect(
    pictures: Annotated[
        list[Path] | None, typer.Argument(help="Image files, or folders of them.")
    ] = None,
    normal: Normal = None,
    false_alarms: FalseAlarms = None,
    sheet: Annotated[
        Path | None, typer.Option(help="Also draw the 12 most unusual, as a PNG.")
    ] = None,
    maps: Annotated[
        Path | None, typer.Option(help="Also draw each picture's map in this folder.")
    ] = None,
    save: Annotated[Path | None, typer.Option(help="Save the fitted inspector here.")] = None,
    inspector: Annotated[
        Path | None, typer.Option(help="A saved inspector, in place of --normal.")
    ] = None,
    backbone: shared.Backbone = None,
    size: Annotated[
        int | None, typer.Option(help="Pixels across a picture. Default: as the normal ones suit.")
    ] = None,
    channels: shared.Channels = None,
    device: shared.Device = "auto",
) -> None:
    """Score how unusual pictures are, from normal ones alone, as CSV."""
    if not pictures and (sheet or maps or not save):
        raise InputError("name the pictures to inspect, or a folder of them")
    if inspector and (normal or size or channels or save):
        raise InputError(
            "--inspector is already fitted, so it takes none of --normal, --size, --channels and "
            "--save"
        )
    if not (normal or inspector):
        raise InputError(
            "give normal pictures with --normal, or a saved inspector with --inspector"
        )
    if false_alarms is not None and not 0 < false_alarms < 1:
        raise InputError(f"--false-alarms: should be a share between 0 and 1, got {false_alarms}")
    from shiftshot.common.hardware import keep_freed_memory
    from shiftshot.images.faults import Faults, warnings_on_stderr
    from shiftshot.inspection import command, layout
    from shiftshot.inspection.inspector import Inspector

    keep_freed_memory()
    command.check_outputs(sheet, maps, save)
    faults = Faults(as_they_come=True)
    if inspector:
        fitted = Inspector.load(inspector, device, backbone)
    else:
        assert normal
        fitted = Inspector(
            backbone=backbone, size=size, device=device, channels=shared.bands(channels)
        )
        with warnings_on_stderr():
            fitted.fit(layout.normal_files(normal, faults))
    fitted.set_params(false_alarms=false_alarms or fitted.false_alarms)
    print(command.promise(fitted), file=sys.stderr)
    if save:
        fitted.save(save)
    asked = [layout.to_inspect(argument) for argument in pictures or ()]
    failures = command.write_scores(fitted, asked, sheet, maps) if asked else 0
    raise typer.Exit(bool(failures or faults.failures))
