"""The experiment `octopus`."""

import math

import numpy as np
import xarray as xr

import rcsub
from rcsub import Finding
from rcsub_soft_arm._motor import (
    AFTER,
    HELD,
    PERIOD,
    PUSHING,
    Servo,
    mean_period,
    perform,
    recovery,
    wrong_bits,
)
from rcsub_soft_arm._substrate import TICK, SoftArm

QUICK_HOLDS = (2, 5, 10, 20)
FULL_HOLDS = (2, 3, 5, 7, 10, 14, 20, 30)
QUICK_ARMS, FULL_ARMS = 3, 10
PUSH_FORCE = 0.2  # N
TASKS = ("binary-memory", "parity")


class Octopus(rcsub.Experiment):
    """A silicone arm remembers, computes parity, and keeps a motor program in its own motion.

    After Nakajima et al. (2014). Random bits turn the base, each held for `tau_state`. Then a
    thresholded readout of the ten sensors gives the next command, and must sustain a square wave
    and regain it after a push. The controls close the same loop without the arm.
    """

    name = "octopus"

    def run(self, setup: rcsub.Setup) -> rcsub.Outcome:
        from rcsub_soft_arm._figures import animate, draw

        first = FULL_ARMS * setup.seed
        seeds = range(first, first + (FULL_ARMS if setup.full else QUICK_ARMS))
        arm = SoftArm(tau_state=1, samples=1, force=PUSH_FORCE)
        capacities, loops = _capacities(setup, seeds), _loops(arm, seeds)
        return rcsub.Outcome(
            _capacity_findings(capacities) + _loop_findings(loops),
            {"capacities": capacities, "square-wave": loops},
            {self.name: draw(capacities, loops, arm), "arm": animate(loops, arm)},
        )


def _capacities(setup: rcsub.Setup, seeds: range) -> xr.Dataset:
    holds = FULL_HOLDS if setup.full else QUICK_HOLDS
    arms = [f"soft-arm:tau_state={hold}" for hold in holds]
    study = rcsub.compare(arms, TASKS, seeds=seeds, out=setup.store.path, jobs=setup.jobs)
    cubes = {"capacity": study.scores, "capacity_ideal": study.scores_ideal}
    return xr.Dataset(
        {  # a run that diverged has no capacity
            key: (("tau_state", "task", "seed"), cube.sel(contender=arms).fillna(0).values)
            for key, cube in cubes.items()
        },
        coords={"tau_state": list(holds), "task": np.array(TASKS, dtype=object), "seed": seeds},
    )


def _loops(arm: SoftArm, seeds: range) -> xr.Dataset:
    controls = {
        "servo angle": Servo(labels=["angle"], decay=math.exp(-TICK / arm.lag)),
        "command": Servo(labels=["command"], decay=0),
    }
    runs = [
        [perform(device, seed) for device in (arm.device(2, seed), *controls.values())]
        for seed in seeds
    ]
    return xr.Dataset(
        {
            "command": (("seed", "reads", "step"), np.array([[c for c, _ in run] for run in runs])),
            "centre_line": (
                ("step", "axis", "node"),
                np.array([arm.centre_line(state) for state in runs[0][0][1]]),
                {"units": "m", "seed": seeds[0]},
            ),
        },
        coords={
            "seed": seeds,
            "reads": np.array(["arm", *controls], dtype=object),
            "step": np.arange(-HELD * PERIOD, AFTER * PERIOD),  # the push begins at 0
        },
    )


def _capacity_findings(found: xr.Dataset) -> list[Finding]:
    medians = found["capacity"].median("seed")
    memory, parity = (
        medians.sel(task=task, tau_state=[2, 5, 20]).values.tolist() for task in TASKS
    )
    gain = parity[2] - parity[0]
    return [
        Finding("memory capacity at tau_state 5", memory[1], memory[1] > 2, "above 2"),
        Finding("parity capacity at tau_state 5", parity[1], parity[1] > 1, "above 1"),
        Finding("parity gained from tau_state 2 to 20", gain, gain > 0, "above 0"),
    ]


def _loop_findings(found: xr.Dataset) -> list[Finding]:
    """The worst of the arms, and the best of each control."""
    commands = found["command"].sel(reads="arm").values
    held, pushed = np.split(commands, [HELD * PERIOD], axis=1)
    period = max(map(mean_period, held), key=lambda steps: abs(steps - PERIOD))
    wrong = max(map(wrong_bits, held))
    upset = min(map(wrong_bits, pushed[:, : 5 * PERIOD]))
    back = max(map(recovery, pushed[:, PUSHING:]))
    rows = [
        Finding("period in steps", period, abs(period - PERIOD) < 0.1, "within 0.1", PERIOD),
        Finding(f"wrong bits in {HELD} periods", wrong, wrong < 0.02, "below 0.02"),
        Finding("wrong bits in 5 periods from the push", upset, upset > 0.02, "above 0.02"),
        Finding("periods to recover after it", back, back <= 20, "at most 20"),
    ]
    for control in found["reads"].values[1:]:
        error = min(map(wrong_bits, found["command"].sel(reads=control).values[:, : HELD * PERIOD]))
        rows.append(
            Finding(f"wrong bits from the {control} alone", error, error > 0.2, "above 0.2")
        )
    return rows
