"""The regression with which the suggester and the semantic judge are fitted."""

import numpy as np
from numpy.typing import NDArray

_STEPS = 150
_MOMENTUM = 0.85

Matrix = NDArray[np.float64]


def regress(x: Matrix, y: Matrix, penalties: Matrix, counts: Matrix | None = None) -> Matrix:
    """Multinomial logistic regression, with a ridge penalty for each column and a count for each row."""
    counted = x.T if counts is None else x.T * counts
    ridge = np.eye(x.shape[1]) * penalties
    # The loss never curves more than this (Böhning 1992), so its inverse is a safe step in every direction.
    step = np.linalg.inv(counted @ x / 2 + ridge)
    weights, velocity = np.zeros((2, x.shape[1], y.shape[1]))
    for _ in range(_STEPS):
        scores = x @ weights
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        gradient = counted @ (odds / odds.sum(axis=1, keepdims=True) - y) + ridge @ weights
        velocity = _MOMENTUM * velocity - step @ gradient
        weights += velocity
    fitted: Matrix = weights
    return fitted
