"""A message's sparse features as arrays, which all networks that read the same ones share."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from lalia.neural.ops import Array
from lalia.nlu.message import SparseFeatures


class Counts(NamedTuple):
    features: Array  # [K], those that occur, numbered across the featurizers
    table: Array  # [1 + tokens, K], how often: in the whole message, then in each token
    unknown: list[int]  # for each featurizer, how many features were not seen in training


def count_features(sparse: Sequence[SparseFeatures], length: int) -> Counts:
    """Of the first `length` tokens."""
    bags, offsets, offset = [], [], 0
    for features in sparse:
        bags += features.bags[:length]
        offsets += [offset] * length
        offset += features.size
    rows = [*range(1, length + 1)] * len(sparse)
    numbers, places = np.array([offsets, rows], np.intp).repeat([len(bag) for bag in bags], 1)
    numbers += np.fromiter(chain.from_iterable(bags), np.intp, len(numbers))
    distinct, columns = np.unique(numbers, return_inverse=True)
    width = len(distinct)
    cells = np.concatenate([columns, places * width + columns])
    table = np.bincount(cells, None, (1 + length) * width).reshape(1 + length, width)
    return Counts(distinct, table.astype(np.float32), [f.unknown for f in sparse] or [0])
