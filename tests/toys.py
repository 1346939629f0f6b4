"""Small substrates with known behaviour, and helpers that many tests share."""

import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.io import wavfile
from scipy.signal import lfilter

import rcsub
from rcsub import Range, param

SHORT = (50, 300, 150)


@dataclass(frozen=True, kw_only=True, eq=False)
class Filters(rcsub.Device):
    poles: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray
    noise: float = 0.0

    def initial_state(self, rng):
        return rng.normal(size=len(self.poles))

    def run(self, state, inputs, rng):
        drive = inputs @ self.weights + self.noise * rng.normal(size=(len(inputs), len(state)))
        columns = [
            lfilter([1], [1, -pole], column, zi=[pole * start])[0]
            for pole, column, start in zip(self.poles, drive.T, state, strict=True)
        ]
        x = np.column_stack(columns)
        return x[-1].copy(), np.where(np.isfinite(x), np.tanh(x + self.offsets), np.nan)


class Toy(rcsub.Substrate):
    """First-order filters, read through tanh."""

    name = "toy"
    size_parameters = ("size",)
    presets = {"paper": {"size": 7, "gain": 0.2}, "gentle": {"gain": 0.1}}  # noqa: RUF012

    size: int = param(12, "Filters.", ge=1)
    pole: float = param(0.7, "Largest pole.", ge=0, search=Range(0.05, 0.9))
    gain: float = param(0.5, "Input gain.", unit="V", gt=0, search=Range(0.01, 3, log=True))
    noise: float = param(0, "Noise.", ge=0)

    @property
    def n_readings(self):
        return self.size

    def working_bytes(self):
        return 8 * self.size

    def build(self, n_inputs, rng):
        return Filters(
            labels=[f"x{i}" for i in range(self.size)],
            units="V",
            duration=1e-3,
            poles=self.pole * rng.uniform(-1, 1, self.size),
            offsets=rng.uniform(-1, 1, self.size),
            weights=self.gain * rng.uniform(-1, 1, (n_inputs, self.size)),
            noise=self.noise,
        )


class Killer(Toy):
    """Ends its worker when it builds seed 1's device, as long as it has lives left."""

    name = "killer"
    log: str = param(..., "A file that counts the deaths.", identity=False)
    lives: int = param(1, "How many workers to end.")

    def build(self, n_inputs, rng):
        log = Path(self.log)
        doomed = rng.bit_generator.state == rcsub.stream(1, "device", 0).bit_generator.state
        if doomed and len(log.read_text()) < self.lives:
            log.write_text(log.read_text() + "x")
            os._exit(9)
        return super().build(n_inputs, rng)


def quick(contenders, tasks="narma2", **settings):
    """A short comparison in this process."""
    defaults = {"seeds": 2, "split": SHORT, "jobs": 1, "show_progress": False}
    return rcsub.compare(contenders, tasks, **defaults | settings)


def toy_recording(steps=900, seed=0, **keywords):
    rng = np.random.default_rng(seed)
    u = rng.uniform(2, 3, steps)
    readings = rcsub.simulate(Toy(), u, input_range=(2, 3))["states"].values
    return rcsub.recording(readings + 1e-3 * rng.normal(size=readings.shape), u, **keywords)


def write_sweeps(folder, noise=0.05):
    """Rising and falling sweeps: the same bands on average, told apart only by their order."""
    rng = np.random.default_rng
    for take in range(30):
        for digit, pitches in enumerate([(400, 2000), (2000, 400)]):
            t = np.arange(rng(take).integers(600, 1200)) / 8000
            sound = np.concatenate([np.sin(2 * np.pi * pitch * t) for pitch in pitches])
            sound += noise * rng(2 * take + digit).normal(size=len(sound))
            samples = 30_000 * sound / np.abs(sound).max()
            wavfile.write(folder / f"{digit}_a_{take}.wav", 8000, samples.astype(np.int16))
    return folder


PLUGIN = '''
import rcsub
from toys import Toy
GAIN = {gain}

class Mine(Toy):
    """My device."""
    name = "{name}"

    def build(self, n_inputs, rng):
        return Toy.build(self.replace(gain=GAIN), n_inputs, rng)

@rcsub.hookimpl
def rcsub_substrates():
    return [Mine]
'''


def install(site, module, source):
    """Lay out a distribution in the folder `site`, as pip would."""
    info = site / f"{module}-1.0.dist-info"
    info.mkdir(parents=True, exist_ok=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {module}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[rcsub]\n{module} = {module}\n")
    (site / f"{module}.py").write_text(textwrap.dedent(source))


def environment(*folders):
    paths = [*map(str, folders), str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")]
    return os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))}


def python(*arguments, site=(), **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(
        command, env=environment(*site), capture_output=True, text=True, **options
    )


def ramps(count=60, seed=0, noise=0.3, channels=1):
    """Rising, falling and arched sequences with one mean, sorted by class, and their labels."""
    rng, shapes = (
        np.random.default_rng(seed),
        {"arch": [-1.5, 0, 0.5], "down": [-1, 0], "up": [1, 0]},
    )
    labels = np.repeat(list(shapes), count // 3)
    lines = (np.polyval(shapes[name], np.linspace(-1, 1, rng.integers(8, 16))) for name in labels)
    return [x[:, None] + noise * rng.normal(size=(len(x), channels)) for x in lines], labels


def ts_text(sequences, labels):
    lines = (
        ":".join([*(",".join(map(repr, channel.tolist())) for channel in each.T), label])
        for each, label in zip(sequences, labels, strict=True)
    )
    head = f"# Ramps\n@problemName r\n@classLabel true {' '.join(dict.fromkeys(labels))}\n@data\n"
    return head + "\n".join(lines) + "\n"
