"""One run: simulate, measure, fit, score. This is all that a worker does."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from rcsub._base.arrays import Floats, Indices, digest
from rcsub._base.errors import DivergenceError
from rcsub._base.seeds import stream
from rcsub._devices.states import Drive
from rcsub._devices.substrate import Device, Substrate, respond
from rcsub._diagnostics.echo import distance_after
from rcsub._readout.measurement import REFERENCE_SNR, Sensor, subset
from rcsub._sources.baseline import DelayLine
from rcsub._sources.recording import Recorded
from rcsub._store.records import Protocol
from rcsub._tasks.base import Rig, Score, Task

TUNING_SEEDS = 3
"""On how many seeds a trial is scored. With one, a search can fit that seed's luck."""
BLOCKS = 10
"""Into how many blocks a recording's test rows are cut for its interval."""


@dataclass(frozen=True, eq=False)
class Run:
    """Everything that determines one score.

    Attributes:
        substrate: None if `recorded` holds the readings.
        subject: Hashes the substrate and the code behind it.
        tuning: Whether to score validation rows in place of the test rows.
        keep_states: Whether to hand back the whole state dataset too.
    """

    id: str
    substrate: Substrate | None
    subject: str
    source: str
    task: Task
    seed: int
    features: int
    protocol: Protocol
    recorded: Recorded | None = None
    tuning: bool = False
    keep_states: bool = False

    @property
    def group(self) -> str:
        return f"{'trials' if self.tuning else 'runs'}/{self.id}"

    def drive(self) -> Drive:
        drive = self.recorded.drive if self.recorded else self.task.drive(stream(self.seed, "data"))
        return self.without_test_rows(drive) if self.tuning else drive

    def without_test_rows(self, drive: Drive) -> Drive:
        return drive.head(self.task.row_split(drive).training.stop + self.task.lookahead)


@dataclass(frozen=True, eq=False)
class Response:
    """What a device, or a recording, gave for a drive."""

    readings: Floats
    labels: Sequence[str]
    device: Device | None = None
    simulation: str | None = None


@dataclass(frozen=True, eq=False)
class Assessment:
    """A score, and the features that it came from."""

    score: Score
    keep: Indices
    features: Floats


class Bench:
    """Simulates for runs of one substrate and one seed, once for each distinct drive."""

    def __init__(self) -> None:
        self._latest: Response | None = None

    def response(self, run: Run, drive: Drive) -> Response:
        if run.substrate is None:
            assert run.recorded is not None and run.recorded.readings is not None
            return Response(run.recorded.readings, run.recorded.labels)
        simulation = digest([run.subject, run.seed, drive.fingerprint()])
        if self._latest is None or self._latest.simulation != simulation:
            self._latest = None  # frees its readings first
            device = run.substrate.device(drive.n_channels, run.seed)
            readings = respond(device, drive, run.seed)
            self._latest = Response(readings, device.labels, device, simulation)
        return self._latest


def assess(run: Run, drive: Drive, response: Response, keep: Indices | None = None) -> Assessment:
    """Measure the readings as the run's protocol says, and score them."""
    task, protocol = run.task.for_tuning() if run.tuning else run.task, run.protocol
    if keep is None:
        keep = _kept_readings(run, drive, response)
    sensor = Sensor.calibrated(
        response.readings[task.row_split(drive).training],
        keep,
        snr=protocol.snr,
        bits=protocol.bits,
        include_input=protocol.include_input,
    )
    features = sensor(response.readings, drive.scale(drive.input), stream(run.seed, "measurement"))
    rig = Rig(response.device, sensor, run.seed) if response.device else None
    return Assessment(task.score(features, drive, protocol.ridge, rig), keep, features)


def assess_noisy(run: Run, drive: Drive, response: Response, ideal: Assessment) -> Score | None:
    """The score at 40 dB, refitted; None if only that diverges."""
    if run.protocol.snr == REFERENCE_SNR:
        return ideal.score
    noisy = replace(run, protocol=run.protocol.model_copy(update={"snr": REFERENCE_SNR}))
    keep = None if isinstance(run.substrate, DelayLine) else ideal.keep
    with suppress(DivergenceError):
        return assess(noisy, drive, response, keep).score
    return None


def _kept_readings(run: Run, drive: Drive, response: Response) -> Indices:
    if not isinstance(run.substrate, DelayLine):
        if len(response.labels) < run.features:
            raise RuntimeError(
                f"its device must have the {run.features} readings that n_readings promises, but "
                f"it has {len(response.labels)}. Mend the plugin."
            )
        return subset(len(response.labels), run.features, run.seed)

    known = drive if run.tuning else run.without_test_rows(drive)
    seen = replace(response, readings=response.readings[: len(known.input)])

    def loss(keep: Indices) -> float:
        with suppress(DivergenceError):
            return assess(replace(run, tuning=True), known, seen, keep).score.loss
        return math.inf

    taps = run.substrate.tap_choices(drive.n_channels)
    choices = [np.arange(count * drive.n_channels) for count in taps]
    return choices[0] if len(choices) == 1 else min(choices, key=loss)


def echo_distance(run: Run, drive: Drive, response: Response) -> float | None:
    if response.device is None or isinstance(run.substrate, DelayLine):
        return None
    washout = run.task.row_split(drive).washout
    return distance_after(response.device, drive, response.readings, washout, run.seed)


def without_each_block(task: Task, score: Score) -> list[float | None]:
    """The score with each block of test rows left out in turn: a jackknife's ingredients."""
    block = np.arange(len(score.target)) * BLOCKS // len(score.target)
    with np.errstate(all="ignore"):
        values = [
            task.metric.total(task.measure(score.prediction[block != b], score.target[block != b]))
            for b in range(BLOCKS)
        ]
    return [value if math.isfinite(value) else None for value in values]
