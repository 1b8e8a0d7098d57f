"""Linear probes: how much a representation tells about a label."""

import warnings

import numpy as np
from threadpoolctl import threadpool_limits


def probe(values: np.ndarray, labels: np.ndarray, train: np.ndarray) -> np.ndarray:
    """Fit on the `train` rows, and return which of the other rows are then labelled correctly."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    if len(np.unique(labels[train])) == 1:
        return np.asarray(labels[~train] == labels[train][0])
    classifier = make_pipeline(StandardScaler(), LogisticRegression(max_iter=200))
    # One thread, so that the result does not depend on how the stage was launched.
    with (
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        classifier.fit(values[train], labels[train])
        return np.asarray(classifier.predict(values[~train]) == labels[~train])
