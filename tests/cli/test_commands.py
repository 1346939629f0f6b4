import re

import numpy as np
import pytest
import typer.main
import xarray as xr

import rcsub
from rcsub._cli import app
from toys import install, python

SHORT = "--split", "50,300,150", "--seeds", 2, "--jobs", 1


def loaded_by(*arguments):
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))\n"
    ran = python("-c", script + "from rcsub._cli import main; main()", *arguments)
    assert ran.returncode == 0
    return set(ran.stderr.split())


def test_help_loads_neither_numpy_nor_a_plugin():
    modules = loaded_by("--help")
    assert not modules & {"numpy", "pydantic", "pluggy"}
    assert not any(module.startswith("rcsub_") for module in modules)


def test_help_lists_every_command_once(cli):
    listed = re.findall(r"^  ([a-z]+)  ", cli("--help").out, re.M)
    assert sorted(listed) == sorted(typer.main.get_command(app).commands)


def test_list_loads_no_heavy_library():
    assert not loaded_by("list") & {"numba", "qutip", "jax", "matplotlib"}


def test_a_stored_study_loads_nothing_that_only_computing_needs(cli):
    cli("compare", "esn", *SHORT)
    assert not loaded_by("compare", "esn", *SHORT) & {"numba", "scipy.linalg", "scipy.fft"}


def test_bare_compare_runs_the_five_and_then_nothing(cli):
    first = cli("compare", *SHORT, "--json").json
    names = {"esn", "mass-spring", "photonic", "spin-torque", "quantum", "linear"}
    pairs = {(row["contender"], row["task"]) for row in first["rows"]}
    assert pairs == {(name, task) for name in names for task in ("narma10", "memory")} | {
        ("polynomial", "narma10")
    }
    for row in first["rows"]:
        assert (row["features"], row["failed"], len(row["scores"])) == (100, 0, 2)
        assert row["low"] <= row["median"] == np.median(row["scores"]) <= row["high"]
    again = cli("compare", *SHORT)
    assert "0 runs computed and 26 reused" in again.err
    assert cli("show").out == again.out
    assert cli("show", "--json").json["rows"] == first["rows"]


def test_rows_are_named_as_typed(cli):
    rows = cli("compare", "esn:size=020", "-t", "memory:max-delay=9", *SHORT, "--json").json["rows"]
    assert (rows[0]["contender"], rows[0]["task"]) == ("esn:size=020", "memory:max-delay=9")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("compare ens", "Did you mean 'esn'"),
        ("compare esn -t narma1", "Did you mean 'narma10'"),
        ("compare esn:leak=2", "leak must be less than or equal to 1, but it is '2'"),
        ("compare quantum:qubits=20", "memory"),
        ("compare esn esn", "draw=1"),
        ("compare esn:size=50 --features 100", "at least the 100"),
        ("compare esn:input_weights=two.csv", "must be 1, one for each input channel"),
        ("compare missing.zarr", "not there"),
        ("compare two.csv", "rcsub import"),
        ("compare esn --split 1,2", "WASHOUT,TRAIN,TEST"),
        ("compare esn -t forecast:path=two.csv --split 100,10,10", "washout"),
        ("compare esn -t forecast", "must be given"),
        ("compare esn --snr nan", "snr must be"),
        ("compare esn --jobs 2 --scheduler x", "Only one"),
        ("simulate esn --input holed.csv", "(NaN) at row 1"),
        ("simulate esn", "Give exactly one"),
        ("show nothing.zarr", "not there"),
        ("report . -o a.html", "rcsub store"),
        ("describe photonics", "Did you mean 'photonic'"),
        ("run nothing.toml", "not there"),
        ("reproduce forse", "Did you mean 'force'"),
        ("plugin new ../x", "lower-case"),
        ("plugin new esn", "already"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_nothing(cli, tmp_path, command, message):
    np.savetxt("two.csv", np.random.default_rng(0).normal(size=(30, 2)), delimiter=",")
    np.savetxt("holed.csv", [0.5, np.nan, 0.1])
    printed = cli(*command.split())
    assert (printed.code, printed.out, printed.err.count("\n")) == (2, "", 1)
    assert message in printed.err
    assert len(list(tmp_path.iterdir())) == 2


def test_simulate_a_file_and_a_task(cli):
    u = np.random.default_rng(0).uniform(0, 255, (40, 2))
    np.save("u.npy", u)
    assert "--input-range" in cli("simulate", "esn:size=5", "--input", "u.npy").err
    cli("simulate", "esn:size=5", "--input", "u.npy", "--input-range", "0,255", "--seed", 4)
    expected = rcsub.simulate("esn:size=5", u, input_range=(0, 255), seed=4)
    np.testing.assert_array_equal(xr.open_zarr("states.zarr")["states"], expected["states"])
    cli("simulate", "esn:size=5", "--task", "sine-square")
    rows = cli(
        "compare", "states.zarr", "-t", "sine-square", "-t", "target", *SHORT, "--json"
    ).json["rows"]
    assert [row["features"] for row in rows] == [5] * 6


def test_describe(cli):
    for entries in cli("list", "--json").json.values():
        for entry in entries:
            assert entry["summary"] in cli("describe", entry["name"]).out
    found = cli("describe", "photonic:preset=paquot2012", "--json").json
    assert found["readings"] == 50 and "appeltant2011" in found["presets"]


def test_diagnose_and_sweep_store_and_draw(cli, tmp_path):
    found = cli("diagnose", "esn:size=10", "--steps", 3000, "--delays", "10,4", "--json").json
    assert found.keys() >= {"memory_capacity", "ipc", "echo_state", "lyapunov", "rank"}
    assert sum(found["ipc"]["by_degree"].values()) == pytest.approx(found["ipc"]["total"])
    swept = cli("sweep", "esn:size=10", "--vary", "leak=0.5:1:2", "--seeds", 1, "--jobs", 1)
    assert swept.code == 0 and len(list(tmp_path.glob("figures/*.png"))) == 2
    assert cli("report").code == cli("verify").code == 0
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "esn:size=10 over leak" in page and "Lyapunov exponent" in page


EXPERIMENT = '''
import rcsub, xarray

class Coin(rcsub.Experiment):
    """Toss a coin."""
    name = "coin"

    def run(self, setup):
        figure, _ = rcsub.new_figure()
        findings = [rcsub.Finding("heads", setup.seed + setup.full, True, published=0.5)]
        return rcsub.Outcome(findings, {"tosses": xarray.Dataset({"n": 3})}, {"coin": figure})

@rcsub.hookimpl
def rcsub_experiments():
    return [Coin]
'''


def test_reproduce(cli, site, tmp_path):
    install(site, "coins", EXPERIMENT)
    assert "Toss a coin." in cli("reproduce").out
    [row] = cli("reproduce", "coin", "--seed", 2, "--full", "--json").json["rows"]
    assert (row["quantity"], row["measured"], row["published"], row["passed"]) == (
        "heads",
        3,
        0.5,
        None,  # it has no criterion
    )
    assert "yes" not in cli("reproduce", "coin", "--seed", 2, "--full").out
    assert xr.open_zarr("study.zarr/coin/tosses")["n"] == 3
    cli("reproduce", "coin")
    assert {file.name for file in tmp_path.glob("figures/*.png")} == {
        "coin.png",
        "coin-full-seed2.png",
    }
    [earlier] = tmp_path.glob("study.zarr/coin/earlier/*/findings")
    assert xr.open_zarr(earlier)["measured"] == 3 and cli("report").code == 0


def test_a_new_plugin_passes_its_own_tests(cli, tmp_path):
    assert cli("plugin", "new", "my-device").code == 0
    assert cli("plugin", "new", "my-device").code == 2
    folder = tmp_path / "my-device"
    tested = python("-m", "pytest", "-q", site=[folder / "src"], cwd=folder)
    assert tested.returncode == 0 and "skipped" not in tested.stdout, tested.stdout
    assert cli("plugin", "check", "esn:input_scale=0").code == 1


def test_describe_marks_a_parameter_without_effect(cli):
    assert "no effect with topology=ring" in cli("describe", "esn:topology=ring").out
    assert "no effect" not in cli("describe", "esn").out
