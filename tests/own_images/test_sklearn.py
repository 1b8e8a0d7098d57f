"""scikit-learn's own estimator checks, and the parts of its contract that they leave out."""

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from photos import LABELS, photographs
from shiftshot import FewShotClassifier
from shiftshot.own_images import inputs

ANY_SIZE = "it wants an error for a table of another width, and images may be of any size"
NOT_FOR_IMAGES = dict.fromkeys(
    ("check_estimators_partial_fit_n_features", "check_transformer_general"), ANY_SIZE
)


def rows_as_images(table):
    """The checks give tables of numbers, so each row becomes a picture of that many grey bars."""
    if not hasattr(table, "toarray") and (values := np.asarray(table)).ndim == 2:
        shades = 128 + 127 * np.tanh(values.astype(float) / 3)
        return [np.tile(row.astype(np.uint8).repeat(8), (8, 1)) for row in shades]
    return inputs.listed(table)


@pytest.mark.filterwarnings("ignore::shiftshot.images.faults.ImageWarning")
@parametrize_with_checks(
    [FewShotClassifier("photos")],
    expected_failed_checks=lambda _: NOT_FOR_IMAGES,
    xfail_strict=True,
)
def test_scikit_learn_s_checks(estimator, check, as_default, monkeypatch):
    monkeypatch.setattr("shiftshot.own_images.classifier.listed", rows_as_images)
    monkeypatch.setenv("SHIFTSHOT_FEATURE_CACHE", "off")
    check(estimator)


def test_a_pipeline_gives_tables_and_takes_an_iterator(backbone):
    classifier = FewShotClassifier(backbone=backbone)
    pipeline = make_pipeline(classifier, StandardScaler()).set_output(transform="pandas")
    table = pipeline.fit_transform(iter(photographs()), LABELS)
    assert isinstance(table, pd.DataFrame) and len(table) == 12
    assert table.columns[0] == "fewshotclassifier0" and set(table.dtypes) == {np.dtype("float32")}
    assert classifier.__sklearn_tags__().transformer_tags.preserves_dtype == ["float32"]
