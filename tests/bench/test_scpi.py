"""An instrument's TOML file, against a mock server on loopback and nothing else."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import rcsub
from mock_bench import LIMITS, REST

SHORT = "--task", "narma2", "--split", "20,100,80", "--seeds", "3", "--jobs", "1"


def stored(out="study.zarr"):
    return sorted(Path(out).glob("measurements/*/seed*"))


def require_safe(log, ramp=None):
    assert log[-1] == REST and all(REST <= volts <= LIMITS[1] for volts in log)
    last = np.flatnonzero(np.diff(log) > 0)[-1] + 1
    if ramp:
        assert np.diff(log[last:])[-5:].min() >= -ramp - 1e-12
    else:
        assert all(volts == REST or volts >= LIMITS[0] for volts in log)


def test_a_study_from_the_command_line(cli, serve):
    server = serve()
    more = 'setup = ["OUTP:ON"]\nteardown = ["OUTP:OFF"]\nerrors = "SYST:ERR?"\nidentity = "mock"\n'
    server.file(Path("bench.toml"), more + '[knobs.bias]\nset = "BIAS {value}"\nlimits = [0, 2]')
    dry = cli("compare", "bench.toml:bias=0.7", *SHORT, "--dry-run")
    assert "600 steps" in dry.out and not server.connections and not Path("study.zarr").exists()
    printed = cli("compare", "bench.toml:bias=0.7", "esn", *SHORT)
    assert printed.code == 0 and "bench.toml:bias=0.7 (instrument)" in printed.out
    require_safe(server.settled())
    assert server.commands[:5] == ["*IDN?", "SOUR:VOLT", "OUTP:ON", "SOUR:VOLT", "BIAS"]
    assert server.commands[-4:] == ["SYST:ERR?", "SOUR:VOLT", "OUTP:OFF", "*IDN?"]
    states = rcsub.open_states(stored()[0])
    assert states.attrs["instrument"] == {
        "name": "bench",
        "identity": "rcsub,mock,0,1",
        "knobs": {"bias": 0.7},
    }
    assert (np.diff(states["clock"]) > 0).all()
    for words in (["show"], ["report"], ["verify", "--rerun"], ["pack", "s.zip"]):
        assert cli(words[0], "study.zarr", *words[1:]).code == 0
    assert cli("best", "bench.toml:bias=0.7").code == 2 and server.connections == 3


def test_a_study_file_may_lay_a_grid_over_a_knob(cli, serve):
    server = serve()
    server.file(Path("bench.toml"), '[knobs.bias]\nset = "BIAS {value}"\nlimits = [0, 2]')
    Path("study.toml").write_text(
        'tasks = ["narma2"]\nseeds = 1\nsplit = [20, 100, 80]\n'
        '[[contenders]]\nname = "bench.toml"\ngrid.bias = [0.5, 1.5]'
    )
    assert "400 steps" in cli("run", "study.toml", "--dry-run").out and not server.connections
    assert cli("run", "study.toml", "--jobs", "1").code == 0 and server.device.biases == [0.5, 1.5]
    assert "rcsub run" in cli("compare", "study.toml").err


def test_with_an_interval_each_row_is_read_after_its_own_input(cli, serve):
    server = serve()
    server.device.read = lambda: np.full(12, server.device.log[-1])
    server.file(Path("bench.toml"), "interval = 0.03")
    assert cli("compare", "bench.toml", *SHORT, "--seeds", "1", "--split", "0,40,10").code == 0
    states = rcsub.open_states(stored()[0])
    assert states["states"].values[:, 0].tolist() == states["input"].values[:, 0].tolist()
    assert np.diff(states["clock"]).min() >= 0.03


def voltmeter(server, more=""):
    """One reading, which is the input, so that any stray number would pass for a row."""
    server.device.read = lambda: np.array(server.device.log[-1:])
    file = Path(server.file(Path("bench.toml"), more))
    file.write_text(file.read_text().replace("readings = 12", "readings = 1"))


def test_a_query_in_the_setup_or_a_knob_shifts_no_row(cli, serve):
    knob = '[knobs.bias]\nset = "BIAS {value};*OPC?"\nlimits = [0, 2]'
    voltmeter(serve(), f'setup = ["*OPC?"]\n{knob}')
    assert cli("compare", "bench.toml", *SHORT, "--seeds", "1").code == 0
    states = rcsub.open_states(stored()[0])
    assert states["states"].values.tolist() == states["input"].values.tolist()


def test_a_line_too_many_is_no_result(cli, serve):
    voltmeter(server := serve({7: "1.5\n1.5"}))
    printed = cli("compare", "bench.toml", *SHORT)
    assert printed.code == 1 and "may be shifted" in printed.err and not stored()
    assert "MAY NOT" not in printed.err
    require_safe(server.settled())


def test_an_interval_that_cannot_be_kept_is_no_result(cli, serve):
    serve(pause=0.01).file(Path("bench.toml"), "interval = 0.001")
    printed = cli("compare", "bench.toml", *SHORT, "--split", "0,40,10")
    assert printed.code == 1 and "Lengthen the interval" in printed.err and not stored()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("late", "at step 49 it did not"),
        ("drop", "at step 49 it did not"),
        ("silent", "MAY NOT BE AT REST"),
        ("OVLD", "at step 49 it is 'OVLD'"),
        ("1,2", "shape"),
        (",".join(["9.9E37"] * 12), "overloaded at step 49"),
    ],
    ids=lambda text: text[:8],
)
def test_a_fault_stops_the_study_at_rest_with_nothing_sent_twice(cli, serve, fault, cause):
    server = serve({250: fault})
    server.file(Path("bench.toml"), "ramp = 0.1", timeout=1)
    printed = cli("compare", "bench.toml", *SHORT)
    assert printed.code == 1 and cause in printed.err and len(stored()) == 1
    require_safe(server.settled(), ramp=0.1)
    assert server.queries == (400 if "," in fault else 250)
    server.silent, before = False, server.queries
    server.file(Path("bench.toml"))
    assert cli("compare", "bench.toml", *SHORT).code == 0 and server.queries == before + 400


@pytest.mark.parametrize("ramp", ["", "ramp = 0.1"])
def test_a_connection_lost_on_the_way_to_rest_is_made_again(cli, serve, ramp):
    server = serve()
    apply = server.device.set

    def dropping(volts):
        if server.queries and volts < LIMITS[0] and server.connections == 1:
            raise ConnectionResetError
        apply(volts)

    server.device.set = dropping
    server.file(Path("bench.toml"), ramp, timeout=1)
    assert cli("compare", "bench.toml", *SHORT, "--seeds", "1").code == 0
    assert server.settled()[-1] == REST and server.connections == 2 and len(stored()) == 1


def test_with_an_interval_the_ramp_begins_at_the_level_that_was_set_last(cli, serve):
    server = serve({5: "OVLD"})
    server.file(Path("bench.toml"), "interval = 0.001\nramp = 0.05")
    assert cli("compare", "bench.toml", *SHORT).code == 1
    assert np.abs(np.diff(server.settled()[6:])).max() <= 0.05 + 1e-12


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda n: n.name)
def test_a_signal_ends_at_rest_with_finished_measurements_stored(tmp_path, serve, number):
    server = serve(pause=0.004)
    server.file(tmp_path / "bench.toml", "ramp = 0.1")
    heeding = "import signal as s; s.signal(s.SIGINT, s.default_int_handler)"
    script = f"{heeding}; from rcsub._cli import main; main()"
    command = [sys.executable, "-c", script, "compare", "bench.toml", *SHORT, "--seeds", "50"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
        while server.queries < 250 and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(number)
    assert process.returncode == 128 + number
    require_safe(server.settled(), ramp=0.1)
    assert len(stored(tmp_path / "study.zarr")) == server.queries // 200


def test_the_output_is_turned_on_at_rest_even_after_a_reset(cli, serve):
    (server := serve()).file(Path("bench.toml"), 'setup = ["*RST", "OUTP:ON"]')
    assert cli("compare", "bench.toml", *SHORT, "--seeds", "1").code == 0
    assert server.commands[2:5] == ["*RST", "SOUR:VOLT", "OUTP:ON"]
    assert server.settled()[:3] == [REST] * 3


def test_one_at_another_address_is_measured_itself(cli, serve):
    for server in (serve(), serve()):
        server.file(Path("bench.toml"))
        assert cli("compare", "bench.toml", *SHORT, "--reuse-measurements").code == 0
        assert server.queries == 600


def test_another_instrument_at_the_address_gets_no_write(cli, serve):
    server = serve()
    server.file(Path("bench.toml"), 'identity = "Keithley"')
    assert "rcsub,mock" in cli("compare", "bench.toml", *SHORT).err
    assert server.settled() == [] and server.commands == ["*IDN?"]


def test_a_command_that_the_instrument_refused_is_no_result(cli, serve):
    serve().file(Path("bench.toml"), 'setup = ["OOPS"]\nerrors = "SYST:ERR?"')
    assert "Undefined header" in cli("compare", "bench.toml", *SHORT).err and not stored()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("limits", "# limits", "limits must be given"),
        ("rest", "# rest", "rest must be given"),
        ("limits", "limit", "Did you mean 'limits'"),
        ("{input}", "1.0", "must hold {input}"),
        ("{input}", "{input};*OPC?", "must hold no query"),
        ("[0.5, 2.5]", '["0.5", "2.5"]', "limits must"),
        ("[0.5, 2.5]", "[[0, 0], [1, 1]]", "each of the 2 channels"),
        ("SOCKET", "?*", "never searches"),
        ("rest = 0.0", "rest = nan", "rest must"),
        ("rest = 0.0", "rest = 0,0", "be TOML"),
    ],
)
def test_a_faulty_file_is_refused_before_any_contact(cli, serve, old, new, cause):
    server = serve()
    file = Path(server.file(Path("bench.toml")))
    file.write_text(file.read_text().replace(old, new))
    printed = cli("compare", file, *SHORT)
    assert printed.code == 2 and cause in printed.err and not server.connections
