"""WAV files, as frames of log-mel bands."""

import warnings
from pathlib import Path

import numpy as np

from rcsub._base.arrays import Floats
from rcsub._base.errors import must

_BANDS, _LOWEST_HZ, _HIGHEST_HZ = 16, 100.0, 3800.0
_WINDOW_S, _HOP_S = 0.025, 0.010
SILENCE_DB = -60.0


def mel_frames(sound: Floats, rate: float) -> Floats:
    """Power in 16 mel bands every 10 ms, in dB below the utterance's loudest, down to -60."""
    window, hop = round(_WINDOW_S * rate), round(_HOP_S * rate)
    padded = np.pad(sound - sound.mean(), (0, max(window - len(sound), 0)))
    frames = np.lib.stride_tricks.sliding_window_view(padded, window)[::hop] * np.hanning(window)
    mel = np.log1p(np.fft.rfftfreq(window, 1 / rate) / 700)
    edges = np.linspace(np.log1p(_LOWEST_HZ / 700), np.log1p(_HIGHEST_HZ / 700), _BANDS + 2)
    triangles = np.maximum(1 - np.abs(mel[:, None] - edges[1:-1]) / (edges[1] - edges[0]), 0)
    power = np.abs(np.fft.rfft(frames)) ** 2 @ triangles
    return np.asarray(10 * np.log10(np.maximum(power / power.max(), 10 ** (SILENCE_DB / 10))))


def listen(file: Path) -> Floats:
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
