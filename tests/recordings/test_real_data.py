"""Real recordings, each imported with one command, against results computed independently."""

import tarfile

import numpy as np
import pytest

import rcsub


def imported(cli, *arguments):
    printed = cli("import", *arguments)
    assert printed.code == 0, printed.err
    return rcsub.open_states("recording.zarr")


def median(cli, task, split, ridge):
    options = "--task", task, "--split", split, "--ridge", ridge, "--jobs", 1, "--json"
    return cli("compare", "recording.zarr", *options).json["rows"][0]["median"]


NANOWIRE = "--time", "Time[s]", "--input", "8_V[V]", "--states", "*_V[V]", "--exclude", "17_V[V]"


def test_nanowire(cli, data):
    assert imported(cli, *data.glob("nanowire/074*"), *NANOWIRE).sizes["node"] == 14
    memory = median(cli, "memory:max_delay=30,threshold=0", "100,2300,600", 1e-3)
    assert memory == pytest.approx(3.1547, abs=1e-4)
    assert median(cli, "narma2", "100,2300,600", 1e-3) == pytest.approx(0.1496, abs=1e-4)


def test_nanowire_with_a_smooth_drive(cli, data):
    assert imported(cli, *data.glob("nanowire/837*"), *NANOWIRE).sizes["time"] == 1500
    assert "correlated" in cli("compare", "recording.zarr", "--task", "memory").err


def test_skyrmion(cli, data):
    with tarfile.open(data / "skyrmion/skyrmion_full.tar.bz2") as archive:
        archive.extractall(filter="data")
    roles = "--input", "Field", "--states", "Spectra", "--labels", "Frequency", "--rows", "::16"
    target = "--target", data / "skyrmion/mackey_glass_t17.npy", "--target-offset", 10
    imported(cli, "skyrmion/scan_*", "--each", "step", *roles, *target)
    assert median(cli, "target", "0,350,140", 10) == pytest.approx(0.2496, abs=1e-4)


def test_diode_adds_nothing(cli, data):
    drive = "--input", data / "diode/mackey_glass_t17.npy", "--input-offset", 0
    imported(cli, data / "diode/scans", "--each", "node", "--states", "Voltage", *drive)
    assert median(cli, "forecast:horizon=10", "0,700,290", 1e-3) == pytest.approx(1.659, abs=1e-3)
    result = rcsub.compare("recording.zarr", "forecast:horizon=10", jobs=1, seeds=1)
    assert result.rows[0].versus_baseline == "worse"


def test_mycelium_follows_our_narma10(cli, data):
    roles = "--input", "input", "--states", "state", "--target", "target", "--target-offset", 1
    recording = imported(cli, *data.glob("mycelium/*.csv"), "--each", "trial", *roles)
    for _, trial in recording.groupby("trial"):  # the file starts its series ten steps in
        ours = rcsub.task("narma10").targets(trial["input"].values)
        np.testing.assert_allclose(ours[300:], trial["target"][300:, 0], atol=1e-6)


def test_spring_net(cli, data):
    roles = "--time", "time", "--input", "actuation_signals/0", "--states", "nodes/positions"
    recording = imported(cli, data / "spring-net/experiment.h5", *roles)
    assert recording.sizes["node"] == 32
    assert "positions[0,0]: a copy of the input" in " ".join(recording.notes)
    refused = cli("compare", "recording.zarr", "--task", "memory")
    assert refused.code == 2 and "correlated" in refused.err
    assert cli("diagnose", "recording.zarr", "--json").json["memory_capacity"] is None
