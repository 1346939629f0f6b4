"""Closed-loop tasks: learn a signal under teacher forcing, then generate it alone."""

from abc import abstractmethod
from dataclasses import replace
from typing import ClassVar, Literal, Self

import numpy as np

from rcsub._base.arrays import Floats
from rcsub._base.errors import DivergenceError, UsageError, must
from rcsub._closed_loop.free_runs import Harness, fit_by_free_runs, log_error, spread_starts
from rcsub._closed_loop.phase import aligned_error
from rcsub._devices.states import Drive
from rcsub._model.model import param
from rcsub._readout.readout import solve
from rcsub._tasks.base import Baseline, Rig, Score, Task
from rcsub._tasks.metrics import Metric, nrmse

LORENZ_EXPONENT = 0.9056
_LORENZ_INTERVAL = 0.02
_LYAPUNOV_TIMES_A_STEP = LORENZ_EXPONENT * _LORENZ_INTERVAL
_VALID_ERROR = 0.4
_CYCLE_INTERVAL = 0.1
_CYCLE_WINDOW = 200


class _Generative(Task):
    closed_loop = True
    baseline = Baseline(
        description="the same closed loop on past outputs, their number chosen on validation rows",
        most_taps=30,
    )
    give_up: ClassVar[float] = np.inf
    """The error, in half-ranges, after which the rest of a free run no longer matters."""

    noise: float = param(0, "Noise on the teacher while training, in standard deviations.", ge=0)
    starts: int = param(5, "Free runs, from evenly spread test rows.", ge=1)

    @property
    @abstractmethod
    def horizon(self) -> int:
        """The steps of one free run."""

    @abstractmethod
    def series(self, samples: int, rng: np.random.Generator) -> Floats:
        """Draw the signal, (time, channel)."""

    @abstractmethod
    def judge(self, output: Floats, truth: Floats, scale: Floats) -> float:
        """Score one free run. `scale` is the standard deviation over the training rows."""

    def loss(self, output: Floats, truth: Floats, scale: Floats) -> float:
        """What the choice of a penalty, and tuning, minimise."""
        return log_error(output, truth, scale)

    def combine(self, scores: Floats) -> float:
        return float(scores.mean())

    def resolved(self, width: int, recorded: Drive | None = None) -> Self:
        if self.split.test < self.horizon:
            requirement = f"hold a free run of {self.horizon} steps"
            raise must(f"The test length of {self.name}", requirement, self.split.test, "Raise it")
        return super().resolved(width, recorded)

    def drive(self, rng: np.random.Generator) -> Drive:
        split = self.split
        signal_rng, noise_rng = rng.spawn(2)
        signal = self.series(split.rows + 1, signal_rng)
        clean = Drive.spanning(signal[:-1], split.training, target=signal[1:])
        noise = noise_rng.standard_normal(clean.input.shape) * signal[split.training].std(axis=0)
        return replace(clean, input=clean.input + self.noise * noise)

    def score(
        self, features: Floats, drive: Drive, ridge: float | None = None, rig: Rig | None = None
    ) -> Score:
        if rig is None:
            raise UsageError(f"{self.name} must have a live device to close its loop around.")
        split, following = self.split, self.answer(drive)
        clean = Drive(np.concatenate([drive.input[:1], following]), drive.low, drive.high)
        harness = Harness(rig.device, rig.sensor, clean, drive.n_channels, rig.seed)
        scale = following[split.training].std(axis=0)
        if ridge is None:
            readout = fit_by_free_runs(
                harness,
                features,
                split.training,
                self.horizon,
                lambda output, truth: self.loss(output, truth, scale),
                self.give_up,
            )
        else:
            readout = solve(features[split.training], following[split.training], ridge)
        # Tuning's stand-in for the test rows may be shorter than a whole free run.
        horizon = self.horizon if self.horizon <= split.test else 3 * split.test // 4
        loop, rows = harness.loop(readout), spread_starts(split.testing, horizon, self.starts)
        runs = [
            harness.free_run(loop, at, horizon, self.give_up) for at in harness.synchronise(rows)
        ]
        scores = np.array([self.judge(*run, scale) for run in runs])
        if escaped := int(np.sum(~np.isfinite(scores))):
            raise DivergenceError(f"The free run escaped from {escaped} of {len(runs)} starts.")
        return Score(
            self.combine(scores),
            metric=self.metric,
            by_target=scores,
            labels=[f"start {row}" for row in rows],
            readout=readout,
            prediction=runs[0][0],
            target=runs[0][1],
            split=split,
            loss=float(np.mean([self.loss(*run, scale) for run in runs])),
        )


def _valid_time(output: Floats, truth: Floats, scale: Floats | None = None) -> Floats:
    scale = truth.std(axis=0) if scale is None else scale
    valid = np.sqrt(np.square((output - truth) / scale).mean(axis=1)) <= _VALID_ERROR
    return np.atleast_1d(np.cumprod(valid).sum() * _LYAPUNOV_TIMES_A_STEP)


class Lorenz(_Generative):
    """Generating the Lorenz attractor: how long a free run stays valid, in Lyapunov times.

    x' = 10 (y - x), y' = x (28 - z) - y, z' = x y - 8 z / 3, integrated in steps of 0.002 and
    sampled every 0.02. A run is valid until the RMS over the three standardised coordinates of
    its error passes 0.4. A Lyapunov time is 1 / 0.9056. The score is the mean over the starts.
    """

    name = "lorenz"
    metric = Metric("valid time (Lyapunov times)", _valid_time, higher_is_better=True, worst=0)
    lengths = (500, 5000, 3000)
    give_up = 0.8

    lyapunov_times: float = param(30, "The length of a free run, and so the best score.", ge=1)

    @property
    def horizon(self) -> int:
        return round(self.lyapunov_times / _LYAPUNOV_TIMES_A_STEP)

    def series(self, samples: int, rng: np.random.Generator) -> Floats:
        from rcsub._tasks.attractors import LORENZ, flow_series

        return flow_series(LORENZ, _LORENZ_INTERVAL, samples, rng)

    def judge(self, output: Floats, truth: Floats, scale: Floats) -> float:
        return float(_valid_time(output, truth, scale)[0])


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

    @property
    def horizon(self) -> int:
        return self.steps

    def series(self, samples: int, rng: np.random.Generator) -> Floats:
        from rcsub._tasks.attractors import mackey_glass_series

        return mackey_glass_series(self.tau, samples, rng)[:, None]

    def judge(self, output: Floats, truth: Floats, scale: Floats) -> float:
        return float(np.abs(output[-1] - truth[-1])[0] / scale[0])

    def combine(self, scores: Floats) -> float:
        return float(np.sqrt(np.mean(scores**2)))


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

    @property
    def horizon(self) -> int:
        return self.steps

    def series(self, samples: int, rng: np.random.Generator) -> Floats:
        if self.shape == "lissajous":
            t = rng.uniform(0, 2 * np.pi) + _CYCLE_INTERVAL * np.arange(samples)
            return np.column_stack([np.sin(t), np.sin(2 * t)])
        from rcsub._tasks.attractors import QUADRATIC, VAN_DER_POL, flow_series

        system = QUADRATIC if self.shape == "quadratic" else VAN_DER_POL
        return flow_series(system, _CYCLE_INTERVAL, samples, rng)[:, :2]

    def judge(self, output: Floats, truth: Floats, scale: Floats) -> float:
        return _cycle_error(output, truth)

    def loss(self, output: Floats, truth: Floats, scale: Floats) -> float:
        return float(np.log10(np.clip(_cycle_error(output, truth), 1e-16, 10)))


def _cycle_error(output: Floats, truth: Floats) -> float:
    window = min(_CYCLE_WINDOW, len(truth) // 2)
    return aligned_error(output[-window:], truth[-window - 100 :])
