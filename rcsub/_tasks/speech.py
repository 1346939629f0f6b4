"""Spoken digits: one label for each sequence, and sequences of unequal length."""

import re
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator

from rcsub._base.arrays import Floats
from rcsub._base.errors import UsageError, must
from rcsub._devices.drive import Drive
from rcsub._model.parameters import ArrayParam, param
from rcsub._tasks.base import Task
from rcsub._tasks.kinds import Classification, TaskKind
from rcsub._tasks.metrics import ERROR_RATE
from rcsub._tasks.split import Split
from rcsub._tasks.yardsticks import Baseline

_FILE_NAME = re.compile(r"(?P<digit>\d)_(?P<speaker>.+)_(?P<take>\d+)\.wav", re.IGNORECASE)
_TEST_TAKES = 5
_BANDS, _LOWEST_HZ, _HIGHEST_HZ = 16, 100.0, 3800.0
_WINDOW_S, _HOP_S = 0.025, 0.010
_FLOOR_DB = -60.0


def mel_frames(sound: Floats, rate: float) -> Floats:
    """Power in 16 mel bands every 10 ms, in dB below the utterance's loudest, down to -60."""
    window, hop = round(_WINDOW_S * rate), round(_HOP_S * rate)
    padded = np.pad(sound - sound.mean(), (0, max(window - len(sound), 0)))
    frames = np.lib.stride_tricks.sliding_window_view(padded, window)[::hop] * np.hanning(window)
    mel = np.log1p(np.fft.rfftfreq(window, 1 / rate) / 700)
    edges = np.linspace(np.log1p(_LOWEST_HZ / 700), np.log1p(_HIGHEST_HZ / 700), _BANDS + 2)
    triangles = np.maximum(1 - np.abs(mel[:, None] - edges[1:-1]) / (edges[1] - edges[0]), 0)
    power = np.abs(np.fft.rfft(frames)) ** 2 @ triangles
    return np.asarray(10 * np.log10(np.maximum(power / power.max(), 10 ** (_FLOOR_DB / 10))))


def _listen(file: Path) -> Floats:
    from scipy.io import wavfile

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", wavfile.WavFileWarning)
            warnings.filterwarnings("error", "Reached EOF|Incomplete chunk", wavfile.WavFileWarning)
            rate, samples = wavfile.read(file)
    except Exception as error:  # the reader raises whatever its parsing trips over
        raise must(str(file), "be a whole WAV file", f"not ({error})", "Replace it") from None
    sound = np.atleast_2d(samples.T).mean(axis=0, dtype=np.float64)
    if rate < 2 * _HIGHEST_HZ:
        raise must(f"The rate of {file}", "be 8000 Hz or more", f"{rate} Hz", "Record it again")
    if sound.size == 0 or np.ptp(sound) == 0:
        raise must(str(file), "hold a sound", "silent", "Remove it")
    return mel_frames(sound, rate)


def _read_corpus(folder: Path) -> dict[str, Floats]:
    """Frames, and each utterance's (frames, digit, take), with the test takes last."""
    files = [file for file in folder.glob("[!.]*") if file.suffix.lower() == ".wav"]
    if not files:
        found = "without any" if folder.is_dir() else "not a folder"
        raise must(str(folder), "be a folder of WAV files", found, "Check the path")
    named = []
    for file in files:
        if not (match := _FILE_NAME.fullmatch(file.name)):
            raise must("A file's name", "be DIGIT_SPEAKER_TAKE.wav", file.name, "Rename or move it")
        take = int(match["take"])
        named.append(
            (take < _TEST_TAKES, take, match["speaker"].lower(), int(match["digit"]), file)
        )
    heard = [(_listen(file), digit, take) for _, take, _, digit, file in sorted(named)]
    return {
        "frames": np.concatenate([frames for frames, _, _ in heard]),
        "utterances": np.array(
            [(len(frames), digit, take) for frames, digit, take in heard], float
        ),
    }


class SpokenDigits(Task):
    """Recognising spoken digits: the share of utterances named wrongly.

    Each file DIGIT_SPEAKER_TAKE.wav becomes frames of 16 log-mel bands. The device starts every
    utterance from rest, and its readings are pooled over the utterance. Takes 0 to 4 are the test
    set; `train` and `test` count utterances. The baseline is the audio front end alone.
    """

    name = "spoken-digits"
    metric = replace(ERROR_RATE, name="word error rate")
    baseline = Baseline(description="the same readout on the audio front end alone", most_taps=1)
    lengths = None

    path: str = param(..., "The folder of WAV files.", identity=False)
    pool: Literal["mean", "last"] = param("mean", "How an utterance's readings become one row.")
    frames: ArrayParam = param(None, "All frames; read from the folder.", unit="dB")
    utterances: ArrayParam = param(None, "Frames, digit and take of each; read from the folder.")

    @model_validator(mode="before")
    @classmethod
    def _read(cls, given: dict[str, Any]) -> dict[str, Any]:
        if "path" not in given or "frames" in given:
            return given
        return given | {"path": str(given["path"])} | _read_corpus(Path(given["path"]).expanduser())

    @property
    def split(self) -> Split:
        test = int(np.sum(self.utterances[:, 2] < _TEST_TAKES))
        return Split(0, self.train or len(self.utterances) - test, self.test or test)

    def replace(self, **changes: Any) -> Self:
        if "path" in changes:  # the frames belong to the old folder
            settings: dict[str, Any] = {"pool": self.pool, **changes}
            return type(self)(**settings)
        return super().replace(**changes)

    def resolved(self, width: int, rows: int | None = None) -> Self:
        own = self.replace(washout=None, train=None, test=None).split
        if self.washout or self.split != own:
            raise must(
                "The split of spoken-digits",
                f"be its own, by take: {own.train} and {own.test} utterances",
                "given",
                "Leave out --split, washout, train and test",
            )
        if min(own.train, own.test) < 10:
            raise UsageError(
                "spoken-digits must have at least 10 utterances both in takes 0-4 (the test) and "
                f"in later takes, but it has {own.test} and {own.train}. Add recordings."
            )
        return self.replace(**own._asdict())

    def drive(self, rng: np.random.Generator) -> Drive:
        lengths, digits, _ = self.utterances.astype(np.intp).T
        trial = np.repeat(np.arange(len(lengths)), lengths)
        target = np.equal.outer(digits[trial], np.unique(digits)).astype(np.float64)
        return Drive(self.frames, _FLOOR_DB, 0, target=target, trial=trial, lead_in=500)

    def task_kind(self) -> TaskKind:
        return Classification(pool=self.pool)
