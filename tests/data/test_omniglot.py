import functools
import io
import re
import socket
import threading
import zipfile
from collections import Counter
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from PIL import Image

from shiftshot import CorruptedOmniglot, InputError
from shiftshot.data import omniglot, sources


def write_archive(path, alphabets):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"__MACOSX/{path.stem}/Latin/character01/._0001_01.png", "junk")
        for alphabet in alphabets:
            for character in range(1, 4):
                for drawing in range(1, 5):
                    pixels, png = np.ones((105, 105), bool), io.BytesIO()
                    pixels[20 * character : 20 * character + 8, 10 * drawing : 90] = False
                    Image.fromarray(pixels).save(png, "PNG")
                    name = f"character{character:02}/{character:04}_{drawing:02}.png"
                    archive.writestr(f"{path.stem}/{alphabet}/{name}", png.getvalue())


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A small stand-in for Omniglot on a loopback server, and an empty cache."""
    folder, digests = tmp_path / "served", {}
    folder.mkdir()
    for name, alphabets in zip(omniglot.ARCHIVES, (["Latin", "Hebrew"], ["Keble"]), strict=True):
        write_archive(folder / f"{name}.zip", alphabets)
        with pytest.raises(InputError, match="is not Omniglot") as refusal:
            omniglot.read_archive(folder / f"{name}.zip", omniglot.ARCHIVES[name], 28)
        digests[name] = re.search(r"digest (\w+)", str(refusal.value))[1]
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=folder)
    )
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    monkeypatch.setattr(omniglot, "ARCHIVES", digests)
    monkeypatch.setattr(
        "torchvision.datasets.Omniglot.download_url_prefix",
        f"http://127.0.0.1:{server.server_port}",
    )
    monkeypatch.setattr(sources, "cache_root", lambda: tmp_path / "cache")
    monkeypatch.delenv("SHIFTSHOT_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield folder
    server.shutdown()
    server.server_close()


def test_a_download_is_decoded_inverted_and_kept(served):
    clean = omniglot.load_omniglot()
    assert clean.images.shape == (36, 1, 28, 28) and 0 < clean.images.mean() < 30
    assert Counter(clean.classes.values()) == {"train": 3, "val": 3, "test": 3}
    for archive in served.iterdir():
        archive.unlink()
    assert (omniglot.load_omniglot().images == clean.images).all()


def test_unpacked_folders_give_the_same_data(served, tmp_path, monkeypatch):
    for archive in served.iterdir():
        zipfile.ZipFile(archive).extractall(tmp_path / "own" / "omniglot")
    monkeypatch.setenv("SHIFTSHOT_DATA", str(tmp_path / "own"))
    unpacked = omniglot.load_omniglot()
    assert not (tmp_path / "cache").exists()
    monkeypatch.delenv("SHIFTSHOT_DATA")
    downloaded = omniglot.load_omniglot()
    assert unpacked.source == downloaded.source and (unpacked.images == downloaded.images).all()


@pytest.mark.parametrize("fault", ["html", "truncated", "other images", "missing"])
def test_a_bad_download_is_refused_and_not_kept(served, tmp_path, fault):
    archive = served / "images_background.zip"
    {
        "html": lambda: archive.write_text("<html>Too many requests</html>"),
        "truncated": lambda: archive.write_bytes(archive.read_bytes()[:2000]),
        "other images": lambda: write_archive(archive, ["Latin"]),
        "missing": archive.unlink,
    }[fault]()
    with pytest.raises(
        InputError,
        match=r"could not download .*Put images_background.zip .*`make demo` needs no data",
    ):
        omniglot.load_omniglot()
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_a_server_that_never_answers_is_given_up_on(served, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setattr(
            omniglot, "download_url", lambda _: f"http://127.0.0.1:{silent.getsockname()[1]}/x"
        )
        monkeypatch.setattr(sources, "TIMEOUT_SECONDS", 0.2)
        with pytest.raises(InputError, match=r"timed out.*SHIFTSHOT_DATA"):
            omniglot.load_omniglot()


def test_corrupted_omniglot_works_as_a_dataset_and_as_episodes(served):
    from torch.utils.data import DataLoader

    dataset = CorruptedOmniglot(classes="test", domains="test")
    assert len(dataset) == 6 * 3 * 4 and dataset.classes[0] == "Keble/character01"
    images, classes, domains = next(iter(DataLoader(dataset, batch_size=13)))
    assert images.shape == (13, 1, 28, 28) and images[:12].min() == pytest.approx(0.5, abs=0.01)
    assert (classes[-2:].tolist(), domains[-2:].tolist()) == ([2, 0], [0, 1])

    episodes = list(
        CorruptedOmniglot("train", ["fog", "zigzag"]).episodes(way=3, queries=2, per_domain=2)
    )
    assert [episode.domain for episode in episodes] == ["fog", "fog", "zigzag", "zigzag"]
    assert episodes[0].queries.shape == (6, 1, 28, 28) and episodes[0].support_labels.tolist() == [
        0,
        1,
        2,
    ]
    with pytest.raises(InputError, match="'mist' is not one of"):
        CorruptedOmniglot(domains=["mist"])


def test_real_omniglot_has_the_vinyals_split(real_data):
    clean = omniglot.load_omniglot()
    assert clean.images.shape == (32_460, 1, 28, 28)
    assert clean.images.mean() / 255 == pytest.approx(0.084, abs=0.001)
    assert Counter(clean.classes.values()) == omniglot.CLASSES
    gurmukhi = Counter(
        split for name, split in clean.classes.items() if name.startswith("Gurmukhi")
    )
    assert gurmukhi == {"train": 41, "test": 4}
    if (listed := real_data / "omniglot" / "vinyals_split.csv").exists():
        rows = (line.split(",") for line in listed.read_text().splitlines()[1:])
        assert clean.classes == {
            f"{alphabet}/{character}": split for split, alphabet, character in rows
        }
