import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from shiftshot import InputError
from shiftshot.data.benchmark import Benchmark, Index, Source
from shiftshot.data.build import build_corrupted
from shiftshot.data.episodes import ImageStore, Sampler, TaskShape, fixed_episodes

SHAPE = TaskShape(way=5, shot=2, queries=3)


def ragged(counts):
    """A benchmark whose three pixels spell out each image's domain, class and drawing."""
    index = Index(
        source=Source(name="test", split="", digest=""),
        domains={f"d{d}": "train" for d in range(len(counts))},
        classes={f"c{c}": "train" for c in range(len(counts[0]))},
        counts=counts,
    )
    cells = [
        (d, c, i)
        for d, row in enumerate(counts)
        for c, count in enumerate(row)
        for i in range(count)
    ]
    return Benchmark(index, np.array(cells, np.uint8).reshape(-1, 1, 1, 3))


def decode(images):
    return (images[..., 0, 0, :] * 255).round().long().unbind(-1)


@st.composite
def samplers(draw):
    shape = TaskShape(
        way=draw(st.integers(1, 4)), shot=draw(st.integers(1, 3)), queries=draw(st.integers(1, 4))
    )
    enough = st.integers(shape.shot + shape.queries, 12)
    row = st.tuples(*[enough] * shape.way, *[enough | st.just(0)] * 3).map(list)
    benchmark = ragged(draw(st.lists(row, min_size=1, max_size=5)))
    sampler = Sampler(benchmark, benchmark.classes("train"), benchmark.domains("train"), shape)
    return sampler, ImageStore(benchmark), torch.Generator().manual_seed(draw(st.integers(0, 99)))


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(samplers())
def test_a_class_task_has_one_domain_distinct_classes_and_no_image_twice(case):
    sampler, store, generator = case
    tasks = sampler.class_tasks(sampler.random_domains(3, generator), generator).load(store)
    domains, classes, drawings = decode(torch.cat([tasks.support.images, tasks.queries], 1))
    labels = torch.cat([tasks.support.labels, tasks.query_labels], 1)
    assert (domains == tasks.domains[:, None]).all()
    assert torch.equal(classes, tasks.classes.gather(1, labels))
    for t in range(3):
        assert (
            len(set(zip(classes[t].tolist(), drawings[t].tolist(), strict=True)))
            == sampler.shape.images
        )
        assert (
            tasks.support.labels[t].bincount().tolist() == [sampler.shape.shot] * sampler.shape.way
        )


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(samplers())
def test_a_domain_task_has_one_class_and_no_drawing_in_both_support_and_query(case):
    sampler, store, generator = case
    tasks = sampler.domain_tasks(3, generator).load(store)
    assert tasks.support.ways == min(sampler.shape.way, sampler.domain_count)
    support, queries = decode(tasks.support.images), decode(tasks.queries)
    for (domains, classes, _), labels in (
        (support, tasks.support.labels),
        (queries, tasks.query_labels),
    ):
        assert (classes == tasks.classes[:, None]).all()
        assert torch.equal(domains, tasks.domains.gather(1, labels))
    for t in range(3):
        assert len(tasks.domains[t].unique()) == tasks.support.ways
        assert not set(support[2][t].tolist()) & set(queries[2][t].tolist())


def test_every_image_is_equally_likely():
    benchmark, generator = ragged([[6] * 8]), torch.Generator().manual_seed(0)
    draw = Sampler(benchmark, range(8), [0], SHAPE).class_tasks(
        torch.zeros(4000, dtype=int), generator
    )
    assert draw.rows[..., 0].flatten().bincount().numpy() == pytest.approx(4000 * 5 / 48, rel=0.2)


@pytest.mark.parametrize("rotations", [False, True])
def test_no_class_crosses_the_split_in_sampled_episodes(glyphs, rotations, tmp_path):
    clean = glyphs.with_rotations() if rotations else glyphs
    benchmark = build_corrupted(clean, tmp_path, domains={"identity": "train", "stripe": "test"})
    assert ("rotated" in benchmark.index.source.split) == rotations
    for split in ("train", "val", "test"):
        for domain in (0, 1):
            rows = fixed_episodes(benchmark, split, domain, SHAPE, 20).rows.flatten().numpy()
            domains, classes = np.unravel_index(rows // 10, benchmark.counts.shape)
            assert set(domains) == {domain}
            assert all(benchmark.class_names[c].startswith(split) for c in classes)


def test_evaluation_episodes_are_pinned_and_ignore_the_global_seed(benchmark):
    torch.manual_seed(123)
    few = fixed_episodes(benchmark, "test", 12, SHAPE, 2).rows
    assert few[0, 0].tolist() == [34739, 34735, 34738, 34734, 34733]
    assert torch.equal(fixed_episodes(benchmark, "test", 12, SHAPE, 5).rows[:2], few)


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        (
            [[9, 9, 4, 9, 9]],
            r"class 'c2' has 4 images in domain 'd0', but 2 shot \+ 3 queries need 5",
        ),
        ([[9, 9, 0, 9, 9]], "domain 'd0' has 4 classes, but 5-way tasks need 5"),
    ],
)
def test_too_little_data_is_named_with_both_counts(counts, message):
    with pytest.raises(InputError, match=message):
        Sampler(ragged(counts), range(5), [0], SHAPE)
