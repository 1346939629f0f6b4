"""The experiment `body-oscillator`."""

from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

import rcsub
from rcsub import Finding, Floats
from rcsub_mass_spring._bodies import body_seeds, draw_body, median_body
from rcsub_mass_spring._substrate import MassSpring

if TYPE_CHECKING:
    from matplotlib.figure import Figure

WASHOUT, TEACHING, PUSH = 30.0, 80.0, 1.0  # s
PERIOD = 6.6633  # s, of the Van der Pol cycle
BEFORE, AFTER = 5, 10  # periods of free running on either side of the push
SAMPLE = 0.01  # s, between the outputs that are scored and kept
NOISE = 0.2  # on the teacher, in its own units
ON_CYCLE = 0.1  # the phase-aligned NRMSE below which a period counts as right

_ROWS = round(PERIOD / SAMPLE)


class BodyOscillator(rcsub.Experiment):
    """A mass-spring body sustains the Van der Pol cycle by itself, and recovers from a push.

    After Hauser et al. (2012). Two linear readouts of the spring extensions are fed back as forces.
    They are fitted while a noisy teacher takes their place; the control is taught without noise.
    """

    name = "body-oscillator"

    def run(self, setup: rcsub.Setup) -> rcsub.Outcome:
        count, hold = (15, 0.001) if setup.full else (7, SAMPLE)
        # The preset's 10 N is for a unit of the teacher, whose amplitude of 2 is scaled to 1.
        body = MassSpring(preset="hauser2012", force=20, hold=hold)
        teacher = van_der_pol(np.arange(0, TEACHING, hold, dtype=np.float64))
        seeds, outputs = body_seeds(setup.seed, count), []
        with rcsub.progress("Bodies", count) as advance:
            for seed in seeds:
                outputs.append([_perform(body, teacher, noise, seed) for noise in (NOISE, 0.0)])
                advance()
        cycle = van_der_pol(SAMPLE * np.arange(2 * _ROWS + 2, dtype=np.float64))
        periods = np.reshape(outputs, (-1, _ROWS, 2))
        errors = np.reshape([rcsub.aligned_error(p, cycle) for p in periods], (count, 2, -1))
        found = xr.Dataset(
            {
                "output": (("body", "noise", "time", "channel"), np.array(outputs)),
                "error": (("body", "noise", "period"), errors),
                "cycle": (("phase", "channel"), cycle[: _ROWS + 2]),
            },
            coords={
                "body": seeds,
                "noise": [NOISE, 0.0],
                "time": (
                    "time",
                    SAMPLE * np.arange(-BEFORE * _ROWS, AFTER * _ROWS),
                    {"units": "s"},
                ),
                "period": np.arange(-BEFORE, AFTER),  # the push begins period 0
            },
        )
        return rcsub.Outcome(findings(found), {"free-runs": found}, {self.name: _draw(found, body)})


def van_der_pol(time: Floats) -> Floats:
    """The cycle of x' = y, y' = -x + (1 - x²) y, as (time, 2)."""
    from scipy.integrate import solve_ivp

    settled = 30 + time
    path = solve_ivp(
        lambda _, z: (z[1], -z[0] + (1 - z[0] ** 2) * z[1]),
        (0, settled[-1]),
        (2, 0),
        "DOP853",
        settled,
        rtol=1e-10,
        atol=1e-10,
    )
    return np.asarray(path.y.T)


def _perform(body: MassSpring, teacher: Floats, noise: float, seed: int) -> Floats:
    """Teach one body and let it run. A third input channel, silent until then, gives the push."""
    generator = rcsub.teach(
        body,
        teacher,
        np.zeros(len(teacher)),
        washout=round(WASHOUT / body.hold),
        noise=noise / float(teacher.std()),
        ridge=0,
        seed=seed,
    )
    stride = round(SAMPLE / body.hold)
    push = np.zeros((BEFORE + AFTER) * _ROWS * stride)
    push[BEFORE * _ROWS * stride :][: round(PUSH / body.hold)] = 1
    return generator.run(len(push), push).output[::stride]


def findings(found: xr.Dataset) -> list[Finding]:
    """Medians over the bodies. One that escaped has an infinite error, and is never left out."""
    errors, control = (found["error"].sel(noise=noise).values for noise in (NOISE, 0.0))
    before, pushed, last = (float(np.median(errors[:, k])) for k in (BEFORE - 1, BEFORE, -1))
    # A body has recovered from the period after which it never again leaves the cycle.
    stays = np.logical_and.accumulate(errors[:, BEFORE:][:, ::-1] < ON_CYCLE, axis=1).sum(axis=1)
    recovery = float(np.median(np.where(stays, AFTER - stays, np.inf)))
    share, untaught = (float(np.mean(e[:, -1] < ON_CYCLE)) for e in (errors, control))
    below, above = f"below {ON_CYCLE}", f"above {ON_CYCLE}"
    return [
        Finding("error before the push", before, before < ON_CYCLE, below),
        Finding("error during the push", pushed, pushed > ON_CYCLE, above),
        Finding("error at the end", last, last < ON_CYCLE, below),
        Finding("periods to recover", recovery, recovery <= 5, "at most 5"),
        Finding("share of bodies that end on the cycle", share, share > 0.5, "above 0.5"),
        Finding("the same, taught without noise", untaught, untaught < share, "lower"),
    ]


def _draw(found: xr.Dataset, body: MassSpring) -> "Figure":
    taught = found.sel(noise=NOISE)
    shown = taught.isel(body=median_body(taught["error"].values[:, -1]))
    figure, axes = rcsub.new_figure(2, 3, size=(9.6, 5.6), height_ratios=(3, 2))
    picture, portrait, errors = axes[0]
    for axis in axes[1, 1:]:
        axis.remove()
    trace = axes[1, 0]
    trace.set_subplotspec(trace.get_gridspec()[1, :])
    channels = {"fed back": slice(2), "pushed": slice(2, 3)}
    draw_body(picture, body.device(3, int(shown["body"])), channels)

    portrait.plot(*shown["cycle"].values.T, color="lightgrey", linewidth=5)
    portrait.plot(*shown["output"].values.T, linewidth=0.7)
    portrait.set(xlabel="x", ylabel="y")
    portrait.set_title("Output on the target cycle", loc="left", fontsize=10)

    for noise, colour, label in (
        (0.0, "darkgrey", "no noise"),
        (NOISE, rcsub.COLOURS[0], "noisy teacher"),
    ):
        curves = found["error"].sel(noise=noise).values.T.clip(max=10)
        errors.semilogy(found["period"], curves, color=colour, linewidth=0.8)[0].set_label(label)
    errors.axhline(ON_CYCLE, color="black", linestyle=":", linewidth=1)
    errors.set(xlabel="periods since the push", ylabel="phase-aligned NRMSE")
    errors.legend(frameon=False, fontsize=8, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))

    trace.plot(shown["time"], shown["output"], linewidth=1, label=["x", "y"])
    trace.axvspan(0, PUSH, color="lightgrey", label="push")
    trace.set(xlabel="time since the push (s)", ylabel="output", xlim=shown["time"].values[[0, -1]])
    trace.legend(frameon=False, fontsize=8, ncols=3, loc="lower right", bbox_to_anchor=(1, 1))
    return figure
