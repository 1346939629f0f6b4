"""Multinomial logistic regression, from the state to the next symbol."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize
from scipy.special import log_softmax

from rcsub import Floats

_CURVATURE = 0.01
"""A typical p (1 - p) near the optimum. It only sets the speed of convergence."""


def fit_classifier(
    states: Floats, labels: NDArray[np.intp], count: int, penalty: float, iterations: int = 300
) -> Floats:
    """Minimise the summed cross-entropy plus penalty |W|² / 2, with a free intercept.

    Returns the weights (unit, symbol) with the intercept as a last row. L-BFGS works in whitened
    coordinates, since the faint directions of the state are the ones that tell its history. It
    has an iteration count and no loose tolerance, which could stop it at once.
    """
    mean, width = states.mean(axis=0), states.shape[1]
    centred = states - mean
    root = cholesky(_CURVATURE * (centred.T @ centred) + penalty * np.eye(width))
    basis = solve_triangular(root, np.eye(width))
    white, unit = centred @ basis, (_CURVATURE * len(states)) ** -0.5
    wanted, metric = np.eye(count)[labels].T, penalty * basis.T @ basis

    def loss(flat: Floats) -> tuple[float, Floats]:
        weights, intercept = np.split(flat.reshape(count, -1), [width], axis=1)
        log_odds = log_softmax(weights @ white.T + unit * intercept, axis=0)
        error, pull = np.exp(log_odds) - wanted, weights @ metric
        gradient = np.column_stack([error @ white + pull, unit * error.sum(axis=1)])
        return float((pull * weights).sum() / 2 - (wanted * log_odds).sum()), gradient.ravel()

    options = {"maxiter": iterations, "ftol": 1e-12, "maxcor": 30}
    best = minimize(
        loss, np.zeros(count * (width + 1)), jac=True, method="L-BFGS-B", options=options
    )
    solution = best.x.reshape(count, -1).T
    weights = basis @ solution[:-1]
    return np.vstack([weights, unit * solution[-1] - mean @ weights])
