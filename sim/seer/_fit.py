"""From examples to weights.

Only sums in a fixed order, products and quotients are used, which IEEE 754 defines to the bit. A
library's solver would round differently on another processor, and the rounds would magnify that.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ...spec.seer import CLASSES, FEATURES, TABLE_WEIGHTS
from ._episodes import Query

_SWEEPS = 300
_SHRINKAGE = 1e-3
"""The penalty on a weight's square, where all the examples' losses add up to 1."""
_STATIC_SHRINKAGE = 3e-2
"""The same for the driver's features. A new program may have a class that no example had."""
_STATIC = ("tree", "size")


def fit(losses: Mapping[Query, Sequence[float]]) -> NDArray[np.int8]:
    """Minimize a squared hinge, weighed by what each query loses if called unsafe and safe.

    Each weight is the sum of a term of its own and one for its row. One more term for each distance
    goes into the table `running`. So a rare query is answered as those like it are.
    """
    queries = np.array(sorted(losses), np.int64)
    stakes = np.array([losses[query] for query in sorted(losses)])
    if_unsafe, if_safe = (stakes / np.cumsum(stakes)[-1]).T
    distance = queries[:, 0]
    groups = [(distance, _SHRINKAGE)]
    for feature, values in zip(FEATURES, queries.T[1:], strict=True):
        shrinkage = _STATIC_SHRINKAGE if feature in _STATIC else _SHRINKAGE
        groups += [(values, shrinkage), (values * CLASSES + distance, shrinkage)]

    terms, scores = np.zeros((len(groups), TABLE_WEIGHTS)), np.zeros(len(queries))
    for _ in range(_SWEEPS):
        for own, (index, shrinkage) in zip(terms, groups, strict=True):
            # A query has one term of a group, so all of those can take their steps at once.
            pull = if_unsafe * np.maximum(1 - scores, 0) - if_safe * np.maximum(1 + scores, 0)
            slope = np.bincount(index, pull, TABLE_WEIGHTS) - shrinkage * own
            step = slope / (np.bincount(index, if_unsafe + if_safe, TABLE_WEIGHTS) + shrinkage)
            own += step
            scores += step[index]

    tables = terms[2::2].reshape(-1, CLASSES, CLASSES) + terms[1::2, :CLASSES, None]
    tables[FEATURES.index("running")] += terms[0, :CLASSES]
    scale = np.iinfo(np.int8).max / (np.abs(tables).max() or 1)
    return np.asarray(np.rint(tables * scale), np.int8).ravel()
