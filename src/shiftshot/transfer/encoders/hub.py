"""Opening a pretrained vision model from the Hugging Face hub or a folder. Its code is not run."""

import hashlib
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from shiftshot.common.errors import InputError

DEFAULT_BACKBONE = "facebook/dinov2-small"
# The backbones that results are reported for. Any other follows its main branch, or NAME@REVISION.
REVISIONS = {
    DEFAULT_BACKBONE: "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "facebook/dinov2-base": "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
    "timm/resnet18.a1_in1k": "491b427b45c94c7fb0e78b5474cc919aff584bbf",
}
# Neither the model's own Python files nor pickled weights: both would run its code.
FILES = ["config.json", "*processor_config.json", "model*.safetensors*"]
DEADLINE_SECONDS = 15
INSTALL_ADVICE = (
    "photographs need the `photos` extra: pip install 'shiftshot[photos]'. "
    "If these are drawings, say so with --content drawings"
)


class Located(NamedTuple):
    folder: Path
    revision: str  # A commit of the hub, or a digest of a folder's listing.


def locate(name: str) -> Located:
    """A model's files, on this machine."""
    if (folder := Path(name)).is_dir():
        files = sorted(file for pattern in FILES for file in folder.glob(pattern))
        listing = [(f.resolve(), f.stat().st_size, f.stat().st_mtime_ns) for f in files]
        return Located(folder, hashlib.sha256(repr(listing).encode()).hexdigest())
    if not find_spec("transformers"):
        raise InputError(INSTALL_ADVICE)
    from huggingface_hub import model_info, snapshot_download
    from huggingface_hub.errors import GatedRepoError

    repository, _, revision = name.partition("@")
    options: dict[str, Any] = {"revision": revision or REVISIONS.get(name), "allow_patterns": FILES}
    with suppress(OSError, ValueError):
        folder = Path(snapshot_download(repository, local_files_only=True, **options))
        if _has_weights(folder):
            return Located(folder, folder.name)
    try:
        # The download itself would wait for this answer for ever.
        model_info(repository, revision=options["revision"], timeout=DEADLINE_SECONDS)
        folder = Path(snapshot_download(repository, **options))
    except GatedRepoError as error:
        raise InputError(
            f"backbone: {name} is gated. Accept its terms on its page, and log in with "
            "`hf auth login`"
        ) from error
    except Exception as error:  # The hub and its HTTP client each have errors of their own.
        raise InputError(
            f"backbone: {name} is no folder here, and could not be downloaded. Check the name and "
            f"the connection, or run `hf download {repository} --local-dir FOLDER` on another "
            f"machine and pass that folder as --backbone ({_cause(error)})"
        ) from error
    return Located(folder, folder.name)


def load(name: str, folder: Path) -> tuple[Any, Any, bool]:
    """A network, its image processor, and whether its pooling layer came with weights."""
    if not find_spec("transformers"):
        raise InputError(INSTALL_ADVICE)
    if not _has_weights(folder):
        raise InputError(
            f"backbone: {name} has no safetensors weights. Pickled ones, such as "
            "pytorch_model.bin, can run code and are not opened; if you trust them, load the "
            "model yourself, call save_pretrained(FOLDER), and pass that folder"
        )
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    options: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}
    try:
        config = transformers.AutoConfig.from_pretrained(folder, **options)
        # timm saves the size of its classifier here, which transformers then passes twice.
        (getattr(config, "model_args", None) or {}).pop("num_classes", None)
        with torch.random.fork_rng([]):
            network, found = transformers.AutoModel.from_pretrained(
                folder,
                config=config,
                use_safetensors=True,
                dtype=torch.float32,
                output_loading_info=True,
                **options,
            )
        if missing := sorted(key for key in found["missing_keys"] if "pooler" not in key):
            raise ValueError(f"its weights lack {missing[0]}")
        processor = transformers.AutoImageProcessor.from_pretrained(folder, **options)
    except Exception as error:  # transformers, timm and safetensors each have errors of their own.
        raise InputError(
            f"backbone: {name} is not a vision model that transformers can build by itself, "
            f"from safetensors weights and a preprocessor_config.json ({_cause(error)})"
        ) from error
    return network, processor, not found["missing_keys"]


def _has_weights(folder: Path) -> bool:
    return any(folder.glob("model*.safetensors"))


def _cause(error: Exception) -> str:
    return " ".join(str(error).split())[:200]
