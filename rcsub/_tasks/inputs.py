"""What a recorded input is like. A drive that can be guessed makes any device look good."""

import numpy as np
import scipy

from rcsub._base.arrays import Floats, Indices
from rcsub._base.errors import UsageError, must

_SAME = 0.98
"""Two stretches of an input whose correlation passes this count as one repeated."""
_IDENTICAL = 0.9999
_LEAST_OVERLAP = 50


def _lagged_sums(a: Floats, b: Floats) -> Floats:
    """Element k is Σ a(t + k) b(t); negative lags count from the end."""
    spectra = scipy.fft.rfft([a, b], 2 * len(a))
    return np.asarray(scipy.fft.irfft(spectra[0] * spectra[1].conj()))


def dependence(u: Floats, delays: int) -> tuple[float, int] | None:
    """The strongest correlation of an input, or of its square, with the input at another step, and
    that delay; None if chance explains it."""
    u = u - u.mean()
    lags = np.arange(1, min(delays, len(u) - 1) + 1)
    correlation = np.zeros(len(lags))
    for signal in (u, u**2 - np.mean(u**2)):
        sums = np.abs(_lagged_sums(signal, u)) / (np.linalg.norm(signal) * np.linalg.norm(u) or 1)
        correlation = np.max([correlation, sums[lags], sums[-lags]], axis=0)
    if correlation.max() <= max(5 / np.sqrt(len(u)), 0.05):
        return None
    return float(correlation.max()), int(lags[correlation.argmax()])


def _likeness(input: Floats) -> tuple[Indices, Floats]:
    """Lags, and how like itself the first channel is at each: 1 less the relative squared error."""
    u = input[:, 0] - input[:, 0].mean()
    lags = np.arange(1, len(u) - max(_LEAST_OVERLAP, len(u) // 20))
    energy = np.cumsum(u**2)
    both = energy[-1 - lags] + energy[-1] - energy[lags - 1]
    return lags, 2 * _lagged_sums(u, u)[lags] / np.where(both > 0, both, np.inf)


def repeat_length(input: Floats) -> int | None:
    """After how many steps the first channel starts over, or nearly so, if it does."""
    u, (lags, likeness) = input[:, 0], _likeness(input)
    # A smooth input resembles itself at short lags too, so it must first have moved away.
    again = np.flatnonzero((likeness > _SAME) & (np.minimum.accumulate(likeness) < 0.5))
    if len(again) and _is_smooth(u):
        # Chaos comes close to its own past too, but does not stay with it for a whole period.
        whole = 2 * lags[again] <= len(u)
        again = again[whole | (likeness[again] > _IDENTICAL)]
    return int(lags[again[0]]) if len(again) else None


def repeats_exactly(input: Floats, length: int) -> bool:
    """Whether it does so within round-off or a little noise, after about `length` steps."""
    lags, likeness = _likeness(input)
    return bool(likeness[(lags >= length) & (lags <= 1.2 * length + 1)].max() > _IDENTICAL)


def _is_smooth(u: Floats) -> bool:
    return bool(np.diff(u).var() < u.var())


def _held_rows(u: Floats) -> tuple[int, int] | None:
    """For a drive that only changes every few rows, their number and the first such row."""
    changes = np.flatnonzero(np.abs(np.diff(u)) > 0.1 * np.ptp(u)) + 1
    rows = int(np.gcd.reduce(np.diff(changes))) if len(changes) > 10 else 1
    return (rows, int(changes[0]) % rows) if rows > 1 else None


def require_one_channel(input: Floats, thing: str) -> None:
    if input.shape[1] != 1:
        found = f"{input.shape[1]} channels wide"
        raise must(f"The input of {thing}", "have one channel", found, "Drive with one input")


def require_fresh(input: Floats, thing: str) -> None:
    """Refuse a random input that is played in a loop, such as a short PRBS."""
    if (length := repeat_length(input)) and not _is_smooth(input[:, 0]):
        raise UsageError(
            f"The input of {thing} must not repeat, but it does after {length} steps, so the "
            "test rows are copies of training rows. Drive with a longer sequence, or keep to one "
            "pass with --split."
        )


def require_independent(input: Floats, delays: int, thing: str) -> None:
    """Refuse an input whose past can be guessed from its present."""
    require_one_channel(input, thing)
    if not np.ptp(input):
        raise must(f"The input of {thing}", "vary", "constant", "Check its column")
    require_fresh(input, thing)
    if found := dependence(input[:, 0], delays):
        remedy = "Use a random drive, or another task"
        if held := _held_rows(input[:, 0]):
            offset = f" --fold-offset {held[1]}" if held[1] else ""
            remedy = (
                f"Each value is held for {held[0]} rows, so import it with --fold {held[0]}{offset}"
            )
        raise UsageError(
            f"The input of {thing} must be independent from step to step, but it is correlated: "
            f"{found[0]:.2f} at a delay of {found[1]}. Such a drive gives away its own past, so a "
            f"device without memory would score. {remedy}."
        )
