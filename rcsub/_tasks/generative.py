"""Closed-loop tasks: learn a signal under teacher forcing, then generate it alone."""

from abc import abstractmethod
from typing import Literal

import numpy as np

from rcsub._base.arrays import Floats
from rcsub._closed_loop.phase import aligned_error
from rcsub._devices.drive import Drive
from rcsub._model.parameters import param
from rcsub._tasks.base import Task
from rcsub._tasks.kinds import Generation, TaskKind
from rcsub._tasks.metrics import Metric, nrmse
from rcsub._tasks.yardsticks import Baseline

LORENZ_EXPONENT = 0.9056
_LORENZ_INTERVAL = 0.02
_LYAPUNOV_TIMES_A_STEP = LORENZ_EXPONENT * _LORENZ_INTERVAL
_VALID_ERROR = 0.4
_CYCLE_INTERVAL = 0.1
_CYCLE_WINDOW = 200


class _Generative(Task):
    baseline = Baseline(
        description="the same closed loop on past outputs, their number chosen on validation rows",
        most_taps=30,
    )

    noise: float = param(0, "Noise on the teacher while training, in standard deviations.", ge=0)
    starts: int = param(5, "Free runs, from evenly spread test rows.", ge=1)

    @abstractmethod
    def series(self, samples: int, rng: np.random.Generator) -> Floats:
        """Draw the signal, (time, channel)."""

    def drive(self, rng: np.random.Generator) -> Drive:
        signal_rng, noise_rng = rng.spawn(2)
        signal = self.series(self.split.rows + 1, signal_rng)
        return Generation.drive(signal, self.split, self.noise, noise_rng)


def _valid_time(output: Floats, truth: Floats, scale: Floats | None = None) -> Floats:
    scale = truth.std(axis=0) if scale is None else scale
    valid = np.sqrt(np.square((output - truth) / scale).mean(axis=1)) <= _VALID_ERROR
    return np.atleast_1d(np.cumprod(valid).sum() * _LYAPUNOV_TIMES_A_STEP)


class Lorenz(_Generative):
    """Generating the Lorenz attractor: how long a free run stays valid, in Lyapunov times.

    x' = 10 (y - x), y' = x (28 - z) - y, z' = x y - 8 z / 3, integrated to round-off and
    sampled every 0.02. A run is valid until the RMS over the three standardised coordinates of
    its error passes 0.4. A Lyapunov time is 1 / 0.9056. The score is the mean over the starts.
    """

    name = "lorenz"
    version = 2
    metric = Metric("valid time (Lyapunov times)", _valid_time, higher_is_better=True, worst=0)
    lengths = (500, 5000, 3000)

    lyapunov_times: float = param(30, "The length of a free run, and so the best score.", ge=1)

    @property
    def _horizon(self) -> int:
        return round(self.lyapunov_times / _LYAPUNOV_TIMES_A_STEP)

    def best_score(self, terms: int) -> float:
        return self._horizon * _LYAPUNOV_TIMES_A_STEP

    def task_kind(self) -> TaskKind:
        return Generation(
            self._horizon, self.starts, lambda *run: _valid_time(*run)[0], give_up=0.8
        )

    def series(self, samples: int, rng: np.random.Generator) -> Floats:
        from rcsub._tasks.attractors import lorenz_series

        return lorenz_series(_LORENZ_INTERVAL, samples, rng)


class MackeyGlassFree(_Generative):
    """Generating the Mackey-Glass series: the error at step 84 of a free run.

    dx/dt = 0.2 x(t-τ) / (1 + x(t-τ)^10) - 0.1 x, sampled at unit intervals. The score is the RMS
    over the starts of the error at that one step, over the series' standard deviation.
    """

    name = "mackey-glass-free"
    metric = Metric("NRMSE at the last step", nrmse)
    lengths = (1000, 4000, 2000)

    starts: int = param(20, "Free runs, from evenly spread test rows.", ge=1)
    steps: int = param(84, "The step of the free run that is scored.", ge=1)
    tau: int = param(17, "The delay τ; the series is chaotic from 17.", ge=2, le=1000)

    def task_kind(self) -> TaskKind:
        return Generation(
            self.steps,
            self.starts,
            judge=lambda output, truth, scale: np.abs(output[-1] - truth[-1])[0] / scale[0],
            combine=lambda errors: np.sqrt(np.mean(errors**2)),
        )

    def series(self, samples: int, rng: np.random.Generator) -> Floats:
        from rcsub._tasks.attractors import mackey_glass_series

        return mackey_glass_series(self.tau, samples, rng)[:, None]


class LimitCycle(_Generative):
    """Sustaining a limit cycle: the phase-aligned error at the end of a long free run.

    van-der-pol: x' = y, y' = -x + (1 - x²) y. quadratic: x' = x + y - 5 x R,
    y' = -2 x + y - y R, with R = x² + y². lissajous: (sin t, sin 2t). All are sampled every 0.1.
    The last 200 steps are compared with the stretch of the cycle that they match best.
    """

    name = "limit-cycle"
    metric = Metric("phase-aligned NRMSE", lambda *pair: np.atleast_1d(_cycle_error(*pair)))

    shape: Literal["van-der-pol", "quadratic", "lissajous"] = param("van-der-pol", "The cycle.")
    steps: int = param(1000, "The length of a free run.", ge=400)
    noise: float = param(0.01, "Noise on the teacher while training, in standard deviations.", ge=0)
    starts: int = param(2, "Free runs, from evenly spread test rows.", ge=1)

    def task_kind(self) -> TaskKind:
        def loss(output: Floats, truth: Floats, _: Floats) -> float:
            return float(np.log10(np.clip(_cycle_error(output, truth), 1e-16, 10)))

        return Generation(self.steps, self.starts, loss=loss)

    def series(self, samples: int, rng: np.random.Generator) -> Floats:
        if self.shape == "lissajous":
            t = rng.uniform(0, 2 * np.pi) + _CYCLE_INTERVAL * np.arange(samples)
            return np.column_stack([np.sin(t), np.sin(2 * t)])
        from rcsub._tasks.attractors import QUADRATIC, VAN_DER_POL, cycle_series

        system = QUADRATIC if self.shape == "quadratic" else VAN_DER_POL
        return cycle_series(system, _CYCLE_INTERVAL, samples, rng)


def _cycle_error(output: Floats, truth: Floats) -> float:
    window = min(_CYCLE_WINDOW, len(truth) // 2)
    return aligned_error(output[-window:], truth[-window - 100 :])
