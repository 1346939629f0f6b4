"""The task that `chaotic-flows` sets for each system."""

import numpy as np

import rcsub
from rcsub import Floats, param

ROWS_A_PERIOD, CONTEXT, HORIZON = 30, 512, 300
_WASHOUT, _VALID_SMAPE = 40, 30


def valid_periods(output: Floats, truth: Floats, _: Floats | None = None) -> float:
    """The mean over coordinates of the time until the running mean of sMAPE passes 30.

    sMAPE = 200 |a - b| / (|a| + |b|), and 200 once a run has escaped.
    """
    smape = 200 * np.abs(output - truth) / np.maximum(np.abs(output) + np.abs(truth), 1e-300)
    running = np.fmin(smape, 200).cumsum(axis=0) / np.arange(1, len(truth) + 1)[:, None]
    return float(np.cumprod(running <= _VALID_SMAPE, axis=0).sum(axis=0).mean() / ROWS_A_PERIOD)


class Window(rcsub.Task):
    """Going on with a flow for ten periods, from a context of seventeen."""

    name = "flow-window"
    metric = rcsub.Metric(
        "valid time (periods)",
        lambda *run: np.atleast_1d(valid_periods(*run)),
        higher_is_better=True,
        worst=0,
    )
    baseline = rcsub.Baseline(description="the same closed loop on past outputs", most_taps=30)
    lengths = (_WASHOUT, CONTEXT - 1 - _WASHOUT, HORIZON)

    signal: rcsub.ArrayParam = param(..., "The context, and the rows that follow it.")

    def drive(self, rng: np.random.Generator) -> rcsub.Drive:
        return rcsub.Generation.drive(self.signal, self.split, 0, rng)

    def yardsticks(self) -> list[rcsub.Yardstick]:
        return [rcsub.Parroting(window=5, each_channel=True), *super().yardsticks()]

    def task_kind(self) -> rcsub.TaskKind:
        """A running mean stays valid for a while after a run has strayed, so a test goes on."""
        tested = self.split.test == HORIZON
        return rcsub.Generation(
            HORIZON, 1 if tested else 3, valid_periods, give_up=np.inf if tested else 0.8
        )
