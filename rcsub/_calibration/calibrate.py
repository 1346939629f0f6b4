"""`calibrate`: a wide search for a model's parameters, then least squares from its best points."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from rcsub._base.arrays import Floats, Indices
from rcsub._base.errors import DivergenceError, UsageError, must
from rcsub._base.paths import PathLike
from rcsub._base.seeds import require_seed, stream
from rcsub._base.threads import one_blas_thread
from rcsub._calibration.result import Calibration
from rcsub._calibration.uncertainty import BLOCKS, Uncertainty, uncertainty
from rcsub._calibration.unknowns import Unknown, Vary, unknowns_of
from rcsub._devices.drive import Drive
from rcsub._devices.response import respond
from rcsub._devices.substrate import Substrate
from rcsub._readout.columns import each_unit, interval_of, require_units
from rcsub._readout.fitting import solve
from rcsub._registry.saved import save_substrate
from rcsub._registry.specs import SubstrateLike
from rcsub._report.wording import listed, number
from rcsub._sources.parting import parted
from rcsub._sources.resolve import substrate_of
from rcsub._twins.model import windows

_POINTS_AN_UNKNOWN, _DESCENTS, _SEARCHED_ROWS = 100, 6, 200
_STEP = 1e-4
"""Of a coordinate, for derivatives. It must stand well above a solver's round-off."""
_FAR = 1e3
"""The residual, in standard deviations, of a model that is refused or diverges."""
_UNEXPLAINED, _SYSTEMATIC, _WIDE = 0.8, 0.1, 0.05


def calibrate(
    substrate: SubstrateLike,
    recording: xr.Dataset | PathLike,
    vary: Vary,
    *,
    gains: bool = False,
    split: Sequence[int] | None = None,
    seed: int = 0,
    out: PathLike | None = None,
) -> Calibration:
    """Fit parameters of a model, so that it gives a recording's readings for its input.

    Args:
        substrate: The model. Its values are where the search starts.
        recording: A state dataset, or its path.
        vary: The parameters, as in "damping,force=0.01:0.5", or a mapping to their ranges.
        gains: Whether each reading also has an unknown gain and offset, as behind an amplifier.
        split: The washout, the rows to fit and the rows to hold out, as for a task.
        seed: Draws what is random in the model's device, such as its mask.
        out: A folder to save the calibrated substrate in.
    """
    require_seed(seed)
    model = substrate_of(substrate, "calibrated")
    unknowns = unknowns_of(model, vary)
    states, training, held_out = parted(recording, split)
    if not model.size_is_given():
        model = model.sized(states.sizes["node"], states.sizes["channel"])
    varies = np.ptp(states["states"].values[training], axis=0) > 0
    columns = _columns(model, states, seed, gains)[varies]
    if not varies.any():
        raise must("Some reading", "vary", "constant, as all are", "Check the columns")
    problem = _Problem(model, unknowns, states.isel(node=varies), columns, training, seed, gains)
    with one_blas_thread():
        found = _concluded(problem, *_optima(problem), held_out=held_out)
    if out is not None:
        save_substrate(found.substrate, out)
    return found


def _columns(model: Substrate, states: xr.Dataset, seed: int, gains: bool) -> Indices:
    """The model's reading for each recorded one: by name if all are there, and else by place."""
    device, names = (
        model.device(states.sizes["channel"], seed),
        list(map(str, states["node"].values)),
    )
    labels = list(device.labels)
    if not (named := {*names} <= {*labels}) and len(names) != len(labels):
        requirement = (
            f"be the {len(labels)} of {model.name}, or have their names, such as {labels[0]}"
        )
        remedy = "Give the model that size, or rename them"
        raise must("The recording's readings", requirement, f"{len(names)} others", remedy)
    columns = np.array([labels.index(name) for name in names]) if named else np.arange(len(names))
    if not gains:
        own = np.array(device.each_unit())[columns].tolist()
        given = dict(zip(names, each_unit(states), strict=True))
        require_units(
            given, dict(zip(names, own, strict=True)), f"{model.name}, unless --gains is given"
        )
    return columns


@dataclass(frozen=True, eq=False)
class _Problem:
    model: Substrate
    unknowns: Sequence[Unknown]
    states: xr.Dataset
    columns: Indices
    rows: Indices
    seed: int
    gains: bool

    @cached_property
    def drive(self) -> Drive:
        return Drive.of(self.states)

    @cached_property
    def recorded(self) -> Floats:
        return np.asarray(self.states["states"].values)

    def values(self, point: Any) -> dict[str, float]:
        return {one.key: one.value(x) for one, x in zip(self.unknowns, point, strict=True)}

    def readings(self, point: Any, count: int) -> Floats:
        """The model's first `count` rows, through the gains that suit the fitted rows best."""
        device = self.model.replace(**self.values(point)).device(self.drive.n_channels, self.seed)
        own = respond(device, self.drive.head(count), self.seed)[:, self.columns]
        if not self.gains:
            return own
        x, y = own - own[self.rows].mean(axis=0), self.recorded[self.rows]
        gain = (x[self.rows] * y).sum(axis=0) / (np.square(x[self.rows]).sum(axis=0) + 1e-300)
        return np.asarray(gain * x + y.mean(axis=0))

    def residuals(self, point: Any) -> Floats:
        """In each reading's standard deviations, so that no unit outweighs another."""
        recorded = self.recorded[self.rows]
        try:
            own = self.readings(point, self.rows[-1] + 1)[self.rows]
        except (UsageError, DivergenceError):
            return np.full(recorded.size, _FAR)
        return np.asarray(((own - recorded) / self._spread).clip(-_FAR, _FAR).ravel())

    def cost(self, point: Any) -> float:
        return float(np.square(self.residuals(point)).mean())

    def jacobian(self, point: Floats) -> Floats:
        """Central differences, which lean to one side at a bound."""
        low, high = self.bounds
        pairs = [np.clip([point - s, point + s], low, high) for s in _STEP * np.eye(len(point))]
        slopes = [(self.residuals(b) - self.residuals(a)) / (b - a).sum() for a, b in pairs]
        return np.column_stack(slopes)

    def descended(self, point: Floats, evaluations: int) -> Floats:
        from scipy.optimize import least_squares

        start = np.clip(point, *self.bounds)
        fit = least_squares(
            self.residuals,
            start,
            self.jacobian,
            self.bounds,
            max_nfev=evaluations,
            ftol=1e-7,
            x_scale=0.1,
        )
        return np.asarray(fit.x)

    @property
    def bounds(self) -> Floats:
        return np.array([(one.bounds[0] + 1e-9, one.bounds[1] - 1e-9) for one in self.unknowns]).T

    @cached_property
    def _spread(self) -> Floats:
        return np.asarray(self.recorded.std(axis=0))


def _optima(problem: _Problem) -> list[Floats]:
    """Local optima, the best first. A resonance has many, so one descent would not do."""
    from scipy.stats import qmc

    short, count = replace(problem, rows=problem.rows[:_SEARCHED_ROWS]), len(problem.unknowns)
    start = np.array([one.start for one in problem.unknowns])
    low, high = np.array([one.searched for one in problem.unknowns]).T
    spread = qmc.Halton(count, rng=stream(0, "calibration")).random(_POINTS_AN_UNKNOWN * count)
    points = sorted(low + (high - low) * spread, key=short.cost)[:_DESCENTS]
    found = sorted((short.descended(point, 30) for point in (start, *points)), key=problem.cost)
    return [problem.descended(found[0], 100), *found[1:]]


def _concluded(problem: _Problem, best: Floats, *others: Floats, held_out: Indices) -> Calibration:
    states, keys = problem.states, [one.key for one in problem.unknowns]
    own, recorded = (
        problem.readings(best, len(problem.recorded))[held_out],
        problem.recorded[held_out],
    )
    errors = np.square(own - recorded).mean(axis=0) / (recorded.var(axis=0) + 1e-300)
    if np.median(errors) > _UNEXPLAINED:
        raise must(
            f"The held-out NMSE of {problem.model.name}",
            f"be below {_UNEXPLAINED} for its parameters to mean anything",
            f"{number(float(np.median(errors)))} at best",
            "Give ranges as in KEY=LOW:HIGH, vary others, add --gains, or check the model's --seed",
        )
    residuals = problem.residuals(best).reshape(len(problem.rows), -1)
    known = uncertainty(problem.jacobian(best).reshape(*residuals.shape, -1), residuals)
    widths, notes = known.half_width.copy(), [*_confusions(keys, known)]
    for rival in _rivals(problem, best, others, widths):
        values = ", ".join(f"{key}={value:.4g}" for key, value in problem.values(rival).items())
        notes.append(f"{values} fits as well, so the data cannot choose")
        widths[np.abs(rival - best) > np.maximum(2 * widths, _WIDE)] = np.inf
        break
    low, high = problem.bounds
    at_bound = np.minimum(best - low, high - best) < _STEP
    notes += [f"{key} lies at the end of its range" for key in np.array(keys)[at_bound]]
    # The truth may lie beyond a range that was only typed, and then outside any interval in it.
    widths[at_bound & [one.searched == one.bounds for one in problem.unknowns]] = np.inf
    if unexplained := list(map(str, states["node"].values[errors > _UNEXPLAINED])):
        names = listed(unexplained) if len(unexplained) <= 5 else f"{len(unexplained)} readings"
        notes.append(
            f"the model does not explain {names}; a dead or miswired reading pulls the values out "
            "of their intervals, so import the recording without it"
        )
    notes += _misfits(problem, best, residuals)
    lower, upper = (problem.values(np.clip(best + s * widths, low, high)) for s in (-1, 1))
    return Calibration(
        problem.model.replace(**problem.values(best)),
        problem.values([one.start for one in problem.unknowns]),
        problem.values(best),
        {k: (lower[k], upper[k]) if w < 2 else None for k, w in zip(keys, widths, strict=True)},
        xr.Dataset(
            {
                "recorded": (("time", "node"), recorded),
                "model": (("time", "node"), own),
                "error": ("node", errors),
            },
            {
                "time": states["time"].values[held_out],
                "node": states["node"].values,
                "units": ("node", each_unit(states)),
            },
        ),
        notes,
    )


def _confusions(keys: Sequence[str], known: Uncertainty) -> Iterator[str]:
    """A parameter is confused with others if it would be fixed far better with those known."""
    idle = np.isinf(known.alone)
    yield from (f"{key} has no effect on these readings" for key in np.array(keys)[idle])
    confused = ~idle & (known.half_width > np.maximum(5 * known.alone, _WIDE))
    groups = (np.array(keys)[~idle & (np.abs(row) > 0.9)] for row in known.correlation[confused])
    for group in dict.fromkeys(tuple(group) for group in groups):
        names = listed(group) if len(group) > 1 else f"{group[0]} and the others"
        yield f"the data cannot tell {names} apart; fix one from another measurement"


def _rivals(
    problem: _Problem, best: Floats, others: Sequence[Floats], widths: Floats
) -> Iterator[Floats]:
    """Other optima, outside the intervals, that blocks of rows do not show to be worse."""

    def by_block(point: Floats) -> Floats:
        return np.array([b.mean() for b in np.array_split(problem.residuals(point) ** 2, BLOCKS)])

    least = by_block(best)
    for point in others:
        if (np.abs(point - best) > np.maximum(2 * widths, _WIDE)).any():
            worse = by_block(point) - least
            if (
                worse.mean() <= max(2 * worse.std(ddof=1) / BLOCKS**0.5, 1e-9)
                and worse.mean() <= 0.1 * least.mean() + 1e-9
            ):
                yield point


def _misfits(problem: _Problem, best: Floats, residuals: Floats) -> Iterator[str]:
    """Noise does not follow from the input, so whatever does is the model's fault."""
    scaled, cut = problem.drive.scale(problem.drive.input), 2 * len(residuals) // 3
    past = windows(np.pad(scaled, ((9, 0), (0, 0)), "edge"), 10)[problem.rows, 1:]
    features = np.column_stack([past, past**2])
    left = (solve(features[:cut], residuals[:cut])(features) - residuals)[cut:]
    total = residuals[cut:].var(axis=0).sum()
    if total > 1e-8 and (share := 1 - left.var(axis=0).sum() / total) > _SYSTEMATIC:
        yield (
            f"{100 * share:.0f} % of what the model misses follows from the input, so the model is "
            "not the device, and the values may be off by more than their intervals"
        )
    model = problem.model.replace(**problem.values(best))
    own, recorded = (
        model.device(scaled.shape[1], problem.seed).duration,
        interval_of(problem.states),
    )
    if own and recorded and abs(own / recorded - 1) > 0.05:
        yield f"an input lasts {own:.3g} s in the model, but {recorded:.3g} s in the recording"
