"""The regression with which both judges' weights are fitted."""

import numpy as np
from numpy.typing import NDArray

_STEPS = 150
_MOMENTUM = 0.85

Matrix = NDArray[np.float64]


def regress(x: Matrix, y: Matrix, penalties: Matrix | float) -> Matrix:
    """Multinomial logistic regression, with a ridge penalty for all of x's columns or for each."""
    ridge = np.eye(x.shape[1]) * penalties
    # The loss never curves more than this (Böhning 1992), so its inverse is a safe step in every direction.
    step = np.linalg.inv(x.T @ x / 2 + ridge)
    weights, velocity = np.zeros((2, x.shape[1], y.shape[1]))
    for _ in range(_STEPS):
        scores = x @ weights
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        gradient = x.T @ (odds / odds.sum(axis=1, keepdims=True) - y) + ridge @ weights
        velocity = _MOMENTUM * velocity - step @ gradient
        weights += velocity
    fitted: Matrix = weights
    return fitted
