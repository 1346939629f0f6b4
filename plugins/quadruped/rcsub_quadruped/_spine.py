"""The experiment `spine`."""

import math

import numpy as np
import xarray as xr

import rcsub
from rcsub import Finding, param
from rcsub_quadruped._gait import (
    LEAST_SPEED,
    STRIDE,
    centre,
    in_gait,
    strides,
    strides_to_recover,
    teach,
    walk,
)
from rcsub_quadruped._substrate import Quadruped

QUICK_STRIDES, FULL_STRIDES, AFTER = 50, 500, 24
"""Strides before the push, and after it."""
UNITS = {"speed": "m/s", "error": "1", "upright": "1"}


class Spine(rcsub.Experiment):
    """A quadruped keeps up its gait by the sensors of its own spine, and regains it after a push.

    After Zhao and others' robot with a silicone spine. A linear readout of the stretch sensors
    learns the next value of a sine that bends the spine, and then drives the motors alone. The
    controls shuffle the readout's weights, or disconnect it from the sensors.
    """

    name = "spine"

    bodies: int = param(10, "How many bodies are drawn.", ge=1)
    push: float = param(1, "The speed that the push adds to the trunk.", unit="m/s", ge=0, le=3)
    floor: float = param(60, "The sensors' noise, below their full scale.", unit="dB", ge=0)

    def run(self, setup: rcsub.Setup) -> rcsub.Outcome:
        from rcsub_quadruped._figures import animate, draw

        seeds = range(self.bodies * setup.seed, self.bodies * (setup.seed + 1))
        walks = self._walks(seeds, FULL_STRIDES if setup.full else QUICK_STRIDES)
        return rcsub.Outcome(
            _findings(walks), {"walks": walks}, {self.name: draw(walks), "walk": animate(walks)}
        )

    def _walks(self, seeds: range, before: int) -> xr.Dataset:
        quadruped, steps = Quadruped(preset="gait"), range(-before * STRIDE, AFTER * STRIDE)
        noise, runs, shown = quadruped.full_scale * 10 ** (-self.floor / 20), [], None
        with rcsub.progress("Bodies", len(seeds)) as advance:
            for seed in seeds:
                body = quadruped.device(1, seed)
                controllers, *start = teach(body, noise, rcsub.stream(seed, "lesson"))
                for controller in controllers.values():
                    rng = rcsub.stream(seed, "walk")
                    commands, places = walk(
                        body, controller, *start, steps=steps, push=self.push, noise=noise, rng=rng
                    )
                    judged = strides(commands, places, quadruped.hold)
                    runs.append({"command": commands, "centre": centre(places[1:]), **judged})
                    shown = places[1:] if shown is None else shown
                advance()

        def gathered(key: str) -> rcsub.Floats:
            values = np.array([run[key] for run in runs])
            return values.reshape(len(seeds), -1, *values.shape[1:])

        each = ("seed", "readout")
        return xr.Dataset(
            {
                "command": ((*each, "step"), gathered("command")),
                "centre": ((*each, "step", "axis"), gathered("centre"), {"units": "m"}),
                "places": (("step", "mass", "axis"), shown, {"units": "m", "seed": seeds[0]}),
                **{k: ((*each, "stride"), gathered(k), {"units": u}) for k, u in UNITS.items()},
            },
            coords={
                "seed": seeds,
                "readout": np.array(list(controllers), dtype=object),
                "step": steps,  # the push comes at the start of step 0, and of stride 0
                "stride": range(-before, AFTER),
            },
            attrs={"hold": quadruped.hold},
        )


def _findings(walks: xr.Dataset) -> list[Finding]:
    good = xr.apply_ufunc(in_gait, walks["speed"], walks["error"], walks["upright"])
    before, after = {"stride": slice(None, -1)}, {"stride": slice(0, None)}
    bodies, speed = walks.sizes["seed"], walks["speed"].sel(before).mean("stride")
    needed, trained = math.ceil(7 * bodies / 10), good.sel(readout="trained")

    def most(quantity: str, which: np.ndarray) -> Finding:
        count = int(which.sum())
        return Finding(quantity, count, count >= needed, f"at least {needed} of {bodies}")

    kept = trained.sel(before).all("stride").values
    lost = np.array([strides_to_recover(each) for each in trained.sel(after).values])
    pace = float(speed.sel(readout="trained").median())
    rows = [
        most("bodies that keep the gait in every stride", kept),
        Finding("median speed in m/s", pace, pace >= LEAST_SPEED, f"at least {LEAST_SPEED}"),
        most("bodies that the push throws out of it", kept & (lost > 0)),
        most(
            f"bodies that regain it within {AFTER // 2} strides",
            kept & (lost > 0) & np.isfinite(lost),
        ),
        Finding("median strides to regain it", float(np.median(lost))),
    ]
    for control in walks["readout"].values[1:]:
        settled = good.sel(readout=control, stride=slice(-10, -1)).any("stride")
        count, moving = int(settled.sum()), int((speed.sel(readout=control) >= LEAST_SPEED).sum())
        rows += [
            Finding(
                f"{control}: bodies still in the gait before the push", count, not count, "none"
            ),
            Finding(f"{control}: bodies that reach {LEAST_SPEED} m/s in any way", moving),
        ]
    return rows
