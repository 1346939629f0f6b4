"""Scores that only a change of protocol may move. Run this file as a script to pin them anew."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pytest

import rcsub
from toys import Toy, quick, toy_recording, write_sweeps

PINNED = Path(__file__).with_name("pinned-scores.json")
KEYS = "contender", "scores", "low", "high", "tuned", "versus_baseline"
# Noise of 80 dB, or few readings, keep a fit so well conditioned that any BLAS gives these digits.
CORE = {"features": 20, "snr": 80}
GENERATOR = "esn:size=40,input_scale=0.5,leak=0.5,spectral_radius=0.7"
CYCLE = "mackey-glass-free:steps=30,starts=4,washout=100,train=1000,test=400"


def digits():
    with tempfile.TemporaryDirectory() as folder:
        task = {"digits": rcsub.task("spoken-digits", path=write_sweeps(Path(folder), noise=8))}
    return quick(["esn:size=8", "photonic"], task, split=None, snr=20)


def lab(**keywords):
    return {"lab": toy_recording(1200, **keywords), "model": Toy()}


STUDIES = {
    **{
        name: lambda name=name: quick(name, ["narma10", "memory"], **CORE)
        for name in ("esn", "mass-spring", "photonic", "quantum", "spin-torque")
    },
    "ideal readings": lambda: quick(Toy(size=6), ["narma2", "parity", "channel"], snr="ideal"),
    "recording": lambda: quick(lab(), ["narma2", "memory"], split=None, seeds=7, features=6),
    "lab effects": lambda: quick(Toy(size=6), mismatch=0.02, drift=0.01, floor=50),
    "own noise": lambda: quick(["quantum", "photonic"], features=20, own_noise=True),
    "trials": lambda: quick(lab(trial=np.arange(1200) // 400), split=None, features=6, tune=3),
    "spoken digits": digits,
    "closed loop": lambda: quick(GENERATOR, CYCLE, split=None, snr=50),
    "tuned": lambda: quick("esn", tune=10, searches=2, bits=12, include_input=True, **CORE),
}


def figures(name):
    return [{key: row[key] for key in KEYS} for row in STUDIES[name]().to_dict()["rows"]]


@pytest.mark.parametrize("name", STUDIES)
def test_scores_are_the_pinned_ones(name):
    for row, pinned in zip(figures(name), json.loads(PINNED.read_text())[name], strict=True):
        for key in ("contender", "tuned", "versus_baseline"):
            assert row[key] == pinned[key]
        numbers = ([*r["scores"], r["low"], r["high"]] for r in (row, pinned))
        np.testing.assert_allclose(*(np.array(n, float) for n in numbers), rtol=1e-9)


if __name__ == "__main__":
    studies = (f"{json.dumps(name)}: {json.dumps(figures(name))}" for name in STUDIES)
    PINNED.write_text("{\n" + ",\n".join(studies) + "\n}\n")
