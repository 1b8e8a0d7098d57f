"""The nearest class mean by cosine, as in SimpleShot (Wang et al., 2019).

Departure: SimpleShot first subtracts the mean of its training set, which a pretrained backbone
does not come with. Nothing is subtracted here.
"""

from torch import Tensor

from shiftshot.transfer.base import Head, class_means


class NearestMean(Head):
    sharpness = 25.0

    def fit(self, examples: Tensor, labels: Tensor) -> None:
        self.means = self.embed(class_means(self.embed(examples), labels))

    def scores(self, queries: Tensor) -> Tensor:
        return self.embed(queries) @ self.means.T
