"""A twin as a substrate."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rcsub._base.arrays import Floats, Indices
from rcsub._base.errors import must
from rcsub._devices.device import Device
from rcsub._devices.substrate import Substrate
from rcsub._model.parameters import ArrayParam, param

MARGIN = 0.1
"""How far a drive may go beyond what was fitted, where 1 is half of the input's range."""
_MOST_LEVERAGE, _CHECKED_ROWS = 100, 500
"""At a leverage h, the error of the fit has h times the variance of the noise."""


def windows(inputs: Floats, taps: int) -> Floats:
    """For each row that has `taps` inputs: a 1, then all channels at delay 0, 1 and so on."""
    latest = np.lib.stride_tricks.sliding_window_view(inputs, taps, axis=0)[..., ::-1]
    flat = latest.transpose(0, 2, 1).reshape(len(latest), -1)
    return np.column_stack([np.ones(len(flat)), flat])


def products(window: Floats, terms: Indices) -> Floats:
    """Each term is the product of three columns of the window."""
    return np.asarray(window[:, terms[:, 0]] * window[:, terms[:, 1]] * window[:, terms[:, 2]])


class Twin(Substrate):
    """A statistical model of one recorded device, which `rcsub twin` fits.

        x_t = b + p(s_t, s_t-1, ...) W + n_t,    n_t = n_t-1 A + e_t L

    where p are past inputs and their products, and e is white noise of unit variance.
    """

    name = "twin"

    labels: list[str] = param(..., "The names of the readings.")
    units: list[str] = param(..., "Their units.")
    terms: ArrayParam = param(..., "The three factors of each product; 0 stands for a 1.")
    weights: ArrayParam = param(..., "W, with b as its last row.")
    persistence: ArrayParam = param(..., "A.")
    mixing: ArrayParam = param(..., "L.")
    reach: ArrayParam = param(..., "Each channel's lowest and highest input, and largest change.")
    whitening: ArrayParam = param(
        ..., "Maps p and a 1 to a vector whose squared length is the leverage of that row."
    )
    levels: ArrayParam | None = param(None, "The input's values, if it took only a few.")
    recorded: ArrayParam = param(
        ..., "Each channel's -1 and 1 in its own unit, and the seconds a row."
    )

    def __str__(self) -> str:
        return self.name

    @property
    def n_readings(self) -> int:
        return len(self.labels)

    @property
    def interval(self) -> float | None:
        return float(self.recorded[2, 0]) or None

    @property
    def taps(self) -> int:
        return (int(self.terms.max()) - 1) // int(self.reach.shape[1]) + 1

    def table_notes(self) -> list[str]:
        return ["the readings come from a statistical model of a recording, with its noise"]

    def require_fitted(self, scaled: Floats) -> None:
        """Refuse inputs unlike any that it was fitted on, for which it would only guess."""
        if unlike := self.unlike(scaled):
            remedy = "Record the device under such a drive, and make a twin of that"
            raise must("The drive of a twin", *unlike, remedy)

    def unlike(self, scaled: Floats) -> tuple[str, str] | None:
        """What the inputs must do, and what they do instead; None if they are as fitted."""
        if scaled.shape[1] != (channels := self.reach.shape[1]):
            return f"have the {channels} channels of its recording", f"{scaled.shape[1]} wide"
        for values, (low, high, step), (first, last, _) in zip(
            scaled.T, self.reach.T, self.recorded.T, strict=True
        ):
            if not low - MARGIN <= values.min() <= values.max() <= high + MARGIN:
                ends = first + (np.array([low, high, values.min(), values.max()]) + 1) / 2 * (
                    last - first
                )
                return "stay from {:.3g} to {:.3g}, as recorded".format(
                    *ends
                ), "from {:.3g} to {:.3g}".format(*ends[2:])
            if (change := np.abs(np.diff(values)).max(initial=0)) > 1.25 * step + MARGIN / 2:
                requirement = (
                    f"change by at most {50 * step:.2g} % of its range in a step, as recorded"
                )
                return requirement, f"as fast as {50 * change:.3g} %"
        if (
            self.levels is not None
            and np.abs(scaled[..., None] - self.levels).min(-1).max() > MARGIN
        ):
            return f"keep to the {len(self.levels)} levels of its recording", "between them"
        if len(scaled) >= self.taps and self._leverage(scaled) > _MOST_LEVERAGE:
            return "be made of patterns that its recording holds", "made of others"
        return None

    def _leverage(self, scaled: Floats) -> float:
        """One sine, say, leaves the response to any other open, although range and rate agree."""
        window = windows(scaled, self.taps)
        some = products(window[:: 1 + len(window) // _CHECKED_ROWS], self.terms.astype(np.intp))
        return float(np.square(some @ self.whitening[:-1] + self.whitening[-1]).sum(axis=1).mean())

    def build(self, n_inputs: int, rng: np.random.Generator) -> Device:
        return _TwinDevice(
            labels=self.labels,
            units=self.units,
            duration=self.interval,
            twin=self,
            terms=self.terms.astype(np.intp),
            taps=self.taps,
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class _TwinDevice(Device):
    """The state is the noise n, then the last `taps` inputs."""

    twin: Twin
    terms: Indices
    taps: int

    def initial_state(self, rng: np.random.Generator) -> Floats:
        low, high, _ = self.twin.reach
        past = np.tile(rng.uniform(low, high), self.taps)
        return np.concatenate([np.zeros(len(self.labels)), past])

    def admits(self, inputs: Floats) -> bool:
        return self.twin.unlike(inputs[None]) is None

    def run(self, state: Floats, inputs: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        twin, width = self.twin, len(self.labels)
        twin.require_fitted(inputs)
        series = np.concatenate([state[width:].reshape(self.taps, -1), inputs])
        noise: Any = rng.standard_normal((len(inputs), len(twin.mixing))) @ twin.mixing
        for before, row in zip([state[:width], *noise], noise, strict=False):
            row += before @ twin.persistence
        response = products(windows(series[1:], self.taps), self.terms) @ twin.weights[:-1]
        return np.r_[noise[-1], series[-self.taps :].ravel()], response + twin.weights[-1] + noise
