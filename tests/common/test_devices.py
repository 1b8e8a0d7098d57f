"""What is decided for a device that is not at hand: its path, its precision and its memory."""

from types import SimpleNamespace

import pytest
import torch
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

from conftest import ROOT, tiny_model
from shiftshot import InputError
from shiftshot.common.hardware import Hardware
from shiftshot.data.episodes import Draw, ImageStore, TaskShape, fixed_episodes
from shiftshot.nn.norms import task_moments
from shiftshot.nn.pooling import max_pool
from shiftshot.pipeline.params import ParamReader, read_params
from shiftshot.pipeline.runner.cluster import share_machine
from shiftshot.training.evaluation import in_batches, score
from shiftshot.training.loop import seeded

PARAMS = read_params(ROOT / "params.yaml")


class Spy(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.largest, self.convolution_precisions = 0, set()

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        result = operation(*arguments, **options or {})
        if "convolution" in str(operation):
            self.largest = max(self.largest, result[0].nbytes * len(result))
            self.convolution_precisions.add(torch.backends.cudnn.conv.fp32_precision)
        return result


@pytest.mark.parametrize(("device", "keeps_input"), [("cpu", False), ("meta", True)])
def test_the_pooling_shortcut_is_taken_only_where_it_is_proven(device, keeps_input):
    x, saved = torch.zeros(2, 8, 8, 3, device=device, requires_grad=True), []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t) or t, lambda t: t):
        max_pool(x, (2, 2))
    assert any(tensor.numel() == x.numel() for tensor in saved) == keeps_input


def test_moments_in_bfloat16_are_within_one_percent():
    with seeded(0):
        x = (6 + torch.randn(4, 30, 1, 1, 128)).bfloat16()
    variance, mean = torch.var_mean(x.double(), (1, 2, 3), correction=0)
    assert_close(tuple(task_moments(x)), (mean.float(), variance.float()), rtol=0.01, atol=0)


def test_evaluation_on_a_gpu_is_bounded_by_pixels():
    def largest_activation(size):
        trunk = PARAMS["profiles"]["thesis"]["trunk"]
        model = tiny_model(trunk=trunk, size=size, channels=3).to("meta").eval()
        rows = torch.zeros(30, 20, 16, dtype=torch.long)
        store = SimpleNamespace(device=torch.device("meta"), size=size)
        batch, *_ = in_batches(Draw(rows, 1, rows[:, 0, 0], rows[..., 0]), store)
        images = torch.empty(len(batch.rows), 320, 3, size, size, device="meta")
        with torch.no_grad(), Spy() as spy:
            model.embedder(images[:, 20:], model.embedder.adapt(images[:, :20])[1])
        return spy.largest

    assert 1 << 28 < largest_activation(28) <= 1 << 30 and largest_activation(128) <= 1 << 30


def test_jobs_fit_the_gpu_s_memory(monkeypatch):
    def jobs(gigabytes, size):
        memory = SimpleNamespace(total_memory=gigabytes << 30)
        monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: memory)
        data = {"source": "folder", "size": size}
        return len(share_machine(ParamReader(PARAMS | {"data": data}), None, None))

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(16), raising=False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    assert jobs(800, 28) == 16 > jobs(24, 28) > jobs(24, 128) == 1


def test_evaluation_is_in_true_float32(benchmark):
    torch.backends.cudnn.allow_tf32 = True  # As it is by default.
    model, images = tiny_model().eval(), torch.rand(2, 1, 28, 28)
    episodes = fixed_episodes(benchmark, "val", 0, TaskShape(way=2, shot=1, queries=1), 1)
    with Spy() as spy:
        score(model, ImageStore(benchmark), episodes)
        model.predict(model.adapt(images, torch.arange(2)), images)
    assert spy.convolution_precisions == {"ieee"}
    assert torch.backends.cudnn.conv.fp32_precision == "tf32"


def test_a_gpu_that_is_too_old_is_named_with_the_remedy(monkeypatch):
    facts = {"is_available": True, "get_arch_list": ["sm_75", "sm_90a"]}
    for name, value in (facts | {"get_device_capability": (6, 1), "get_device_name": "P4"}).items():
        monkeypatch.setattr(torch.cuda, name, lambda value=value: value)
    with pytest.raises(InputError, match=r"P4 has compute capability 6\.1.*7\.5.*older CUDA"):
        Hardware(device="cuda").torch_device()
    with pytest.warns(UserWarning, match="computing on the CPU"):
        assert Hardware().torch_device().type == "cpu"
