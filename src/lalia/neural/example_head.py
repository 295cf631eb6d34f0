"""Scores labels by a message's likeness to training examples: kernel ridge regression.

    cos(x, c) = (1 - w) · cos of their TF-IDF features + w · cos of their sentence vectors
    scores    = Σ_c cos(x, c)³ · alpha_c

It votes beside DIET's transformer. With few examples it is the better of the two, and unlike
the transformer's, its scores fall to zero far from everything that it was taught.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lalia.neural.lists import list_places
from lalia.neural.ops import NUMPY, Array, Weights

DEGREE = 3
_COMMON = 16  # a feature in more than one of this many examples gets a dense row
_SMALL = 1_000_000  # with no more features times examples than this, all do


class Likeness(NamedTuple):
    scores: Array  # [labels], about 1 for an example's own label
    nearest: float  # the cosine with the nearest example
    unknown: float  # the share of the sparse features, by weight, that no example has


def tf_idf(w: Weights, owners: Array, features: Array, counts: Array) -> Array:
    """A weight for each feature of each sentence, such that a sentence's have length 1. Each
    featurizer has a fixed share of that."""
    shares, kinds = w["examples.shares"], w["examples.kinds"][features]
    weights = (1 + np.log(counts)) * w["examples.rarity"][features]
    cells = owners * len(shares) + kinds
    size = (owners.max(initial=0) + 1) * len(shares)
    squares = np.bincount(cells, weights**2, size).reshape(-1, len(shares))
    present = ((squares > 0) * shares).sum(1, keepdims=True)
    scales = np.sqrt(shares / np.maximum(squares * present, 1e-12))
    return (weights * scales.ravel()[cells]).astype(np.float32)


def sentence_vectors(w: Weights, vectors: Array) -> Array:
    return NUMPY.unit(NUMPY.unit(vectors) - w["examples.dense_offset"])


class ExampleHead:
    def __init__(self, w: Weights) -> None:
        self._w = w
        self._count = len(w["examples.alpha"])
        self._shares = w["examples.shares"].tolist()
        self._top_square = w["examples.top_rarity"].item() ** 2
        # Which examples have each feature is stored as lists, laid end to end.
        self._starts, self._sizes = w["examples.starts"][:-1], np.diff(w["examples.starts"])
        is_small = len(self._sizes) * self._count <= _SMALL
        is_common = (self._sizes * _COMMON > self._count) | is_small
        self._rows = np.where(is_common, np.cumsum(is_common) - 1, -1)
        places, rows = list_places(self._starts[is_common], self._sizes[is_common])
        self._common = np.zeros((is_common.sum(), self._count), np.float32)
        self._common[rows, w["examples.owners"][places]] = w["examples.weights"][places]

    def read(
        self, features: Array, counts: Array, unknown: Sequence[int], vector: Array | None
    ) -> Likeness:
        w = self._w
        weights, unknown_share = self.weigh(features, counts, unknown)
        cosines = self._cosines(features, weights)
        if vector is not None:
            by_meaning = w["examples.dense"] @ sentence_vectors(w, vector)
            cosines += w["examples.dense_share"] * (by_meaning - cosines)
        scores = (cosines * cosines * cosines).dot(w["examples.alpha"])
        return Likeness(scores, float(cosines[cosines.argmax()]), unknown_share)

    def weigh(self, features: Array, counts: Array, unknown: Sequence[int]) -> tuple[Array, float]:
        """`tf_idf` of one message. `unknown` counts, for each featurizer, what it has beyond the
        vocabulary; this takes its part of the share and matches nothing. Gives that part too."""
        kinds = self._w["examples.kinds"].take(features)
        weights = (1 + np.log(counts)) * self._w["examples.rarity"].take(features)
        known = np.bincount(kinds, weights * weights, len(self._shares)).tolist()
        scales, present, missed = [], 0.0, 0.0
        for share, square, count in zip(self._shares, known, unknown, strict=True):
            if total := square + count * self._top_square:
                present += share
                missed += share * (1 - square / total)
            scales.append(total and share / total)
        if not present:
            return weights, 0.0
        weights *= np.array([(scale / present) ** 0.5 for scale in scales], np.float32).take(kinds)
        return weights, missed / present

    def _cosines(self, features: Array, weights: Array) -> Array:
        if len(self._common) == len(self._rows):
            return weights.dot(self._common.take(features, 0))
        w, rows = self._w, self._rows.take(features)
        is_rare = rows < 0
        rare, is_common = features[is_rare], ~is_rare
        places, lists = list_places(self._starts.take(rare), self._sizes.take(rare))
        products = weights[is_rare].take(lists) * w["examples.weights"].take(places)
        cosines = weights[is_common].dot(self._common.take(rows[is_common], 0))
        cosines += np.bincount(w["examples.owners"].take(places), products, self._count)
        return cosines
