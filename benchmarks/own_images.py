"""shiftshot beside nearest class mean on ResNet-18 and on DINOv2, on the same 5-way episodes.

Give it folders of class folders, or .npz files of `images` and `labels`. It prints a Markdown table
of accuracy, one of confidence, and what answering "unknown" costs and catches.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from PIL import Image
from rivals import machine
from safetensors.torch import load_file
from tabulate import tabulate
from torch import Tensor
from torch.nn import functional as F
from torchvision import models, transforms
from transformers import AutoImageProcessor, AutoModel

from shiftshot.data.episodes import TaskShape
from shiftshot.data.faults import Faults
from shiftshot.data.images import read_picture
from shiftshot.data.listing import list_classes
from shiftshot.data.reading import read_classes
from shiftshot.own_images.backbone import DEFAULT_BACKBONE
from shiftshot.own_images.calibration import calibrate
from shiftshot.own_images.choosing import Options, choose, stacked
from shiftshot.own_images.evaluate import draw_episodes
from shiftshot.own_images.fitted import in_batches
from shiftshot.training.hardware import keep_freed_memory

SHOTS = (1, 5)
THRESHOLDS = (0.5, 0.7, 0.9)
Embed = Callable[[list[Image.Image]], Tensor]


def stock_dinov2() -> Embed:
    processor = AutoImageProcessor.from_pretrained(DEFAULT_BACKBONE)
    network = AutoModel.from_pretrained(DEFAULT_BACKBONE).eval()
    return lambda images: network(**processor(images, return_tensors="pt")).pooler_output


def stock_resnet18() -> Embed:
    network = models.resnet18()
    network.load_state_dict(
        load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    )
    network.fc = torch.nn.Identity()
    prepare = models.ResNet18_Weights.DEFAULT.transforms(
        interpolation=transforms.InterpolationMode.BICUBIC
    )
    return lambda images: network.eval()(torch.stack([prepare(image) for image in images]))


def opened(path: str) -> Image.Image:
    pixels = np.rint(255 * read_picture(Path(path)).pixels).astype(np.uint8)
    return Image.fromarray(pixels.repeat(3 // pixels.shape[2], 2))


def as_folder(source: Path, scratch: Path) -> Path:
    """A folder as it is; of an .npz, the first 16 images of its first 12 classes."""
    if source.is_dir():
        return source
    with np.load(source) as file:
        images, labels = file["images"], file["labels"]
    for label in np.unique(labels)[:12]:
        (folder := scratch / source.stem / str(label)).mkdir(parents=True)
        for place, image in enumerate(images[labels == label][:16]):
            Image.fromarray(image.squeeze()).save(folder / f"{place}.png")
    return scratch / source.stem


def nearest_mean(features: Tensor, rows: Tensor, shot: int) -> float:
    """Accuracy on episodes [episodes, ways, shot + queries], by cosine."""
    x = F.normalize(features, dim=1)[rows]
    means = F.normalize(x[:, :, :shot].mean(2), dim=-1)
    guesses = (x[:, :, shot:] @ means[:, None].mT).argmax(-1)
    return float((guesses == torch.arange(rows.shape[1])[:, None]).float().mean())


@torch.no_grad()
def measure(folder: Path, rivals: dict[str, Embed], episodes: int) -> list[list[list[object]]]:
    """This folder's rows in each of the three tables."""
    classes = list_classes(folder)
    labelled = [(file, n) for n, files in enumerate(classes.values()) for file in files]
    choice = choose(Options(), *zip(*labelled, strict=True))
    recogniser, read = choice.recogniser, list(read_classes(classes, choice.framing, Faults()))
    rows = {name: [row for row, (c, _) in enumerate(read) if c == name] for name in classes}
    batches = list(in_batches((framed for _, framed in read), recogniser))
    inputs = torch.cat([recogniser.inputs(stacked([f.image for f in b])) for b in batches])
    features = [
        torch.cat([embed([opened(f.name) for f in batch]) for batch in batches])
        for embed in rivals.values()
    ]
    way, accuracy, confidence, unknown = min(5, len(classes)), list[Any](), list[Any](), list[Any]()
    for shot in SHOTS:
        queries = min(15, *(len(members) - shot for members in rows.values()))
        drawn = draw_episodes(
            "identity", rows, TaskShape(way=way, shot=shot, queries=queries), episodes, 0
        )
        labels, known, foreign = torch.arange(way).repeat_interleave(shot), [], []
        for episode, present in zip(drawn.rows, drawn.classes.tolist(), strict=True):
            examples = inputs[episode[:, :shot].flatten()]
            head, sharpness = (
                recogniser.learn(examples, labels),
                calibrate(recogniser, examples, labels),
            )
            known.append((sharpness * head.scores(inputs[episode[:, shot:].flatten()])).softmax(1))
            others = [
                m[len(known) % len(m)] for c, m in enumerate(rows.values()) if c not in present
            ]
            foreign += [(sharpness * head.scores(inputs[others[:15]])).softmax(1)] if others else []
        sure, guesses = torch.cat(known).max(1)
        right = guesses == torch.arange(way).repeat_interleave(queries).repeat(episodes)
        accuracy += [right.float().mean(), *(nearest_mean(f, drawn.rows, shot) for f in features)]
        confidence += [right.float().mean(), sure.mean()]
    for least in THRESHOLDS if foreign else ():
        shares = sure[right] < least, torch.cat(foreign).amax(1) < least
        unknown += [share.float().mean() for share in shares]
    name = f"{folder.name} ({choice.framing.content})"
    return [[[name, *map(float, cells)]] * bool(cells) for cells in (accuracy, confidence, unknown)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--episodes", type=int, default=100)
    parser.add_argument("--no-rivals", action="store_true")
    arguments = parser.parse_args()
    keep_freed_memory()
    stock = {} if arguments.no_rivals else {"ResNet-18": stock_resnet18(), "DINOv2": stock_dinov2()}
    with tempfile.TemporaryDirectory() as scratch:
        folders = [as_folder(source, Path(scratch)) for source in arguments.folders]
        results = [measure(folder, stock, arguments.episodes) for folder in folders]
    headings = (
        [f"{name}, {shot}-shot" for shot in SHOTS for name in ("shiftshot", *stock)],
        [f"{name}, {shot}-shot" for shot in SHOTS for name in ("Accuracy", "Confidence")],
        [f"{name} at {least}" for least in THRESHOLDS for name in ("Lost", "Caught")],
    )
    print(machine())
    for place, columns in enumerate(headings):
        table = [row for result in results for row in result[place]]
        print(f"\n{tabulate(table, ['Set', *columns], 'github', '.3f')}")
