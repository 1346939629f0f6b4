"""Work past a stated limit is refused before it starts."""

import resource
from pathlib import Path

import pytest

from rcsub._base import resources

ROWS = """
[[contenders]]
name = "esn"
grid = {{ leak = {values}, bias = {values} }}
[[tasks]]
name = "narma2"
grid = {{ train = {lengths}, test = {lengths} }}
"""


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("compare esn -t memory:max_delay=100000,train=300000", "memory"),
        ("compare esn --tune 1 --searches 100000000", "100"),
        ("compare esn --tune 10000 --searches 100", "at most 2000000"),
        ("sweep esn --vary leak=0.1:1:100000", "10000"),
        ("sweep esn --vary leak=0.1:1:1000 --vary bias=0:1:1000", "10000"),
    ],
)
def test_a_command(cli, command, message):
    refused = cli(*command.split())
    assert refused.code == 2 and message in refused.err and not Path("study.zarr").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ROWS.format(values=[i / 99 for i in range(99)], lengths=[*range(50, 149)]), "rows"),
        ('contenders = ["esn"]\ntasks = ["narma2"]\nsplit = [9, 10000000000, 99]', "memory"),
        ("title = " + "[" * 5000 + "]" * 5000, "nested more than 50"),
        ("a." * 900 + "a = 1", "nested more than 50"),
    ],
    ids=["rows of tables", "rows of data", "arrays", "keys"],
)
def test_a_study_file(cli, content, message):
    Path("study.toml").write_text(content)
    refused = cli("run", "study.toml", "--dry-run")
    assert refused.code == 2 and message in refused.err


@pytest.mark.parametrize(
    ("membership", "top", "name", "unlimited"),
    [
        ("0::/slurm/job/step", ".", "memory.max", "max"),
        ("3:cpu:/\n4:memory:/slurm/job/step", "memory", "memory.limit_in_bytes", str(2**63)),
    ],
)
def test_the_limit_of_a_control_group_above_this_one(
    tmp_path, monkeypatch, membership, top, name, unlimited
):
    (step := tmp_path / top / "slurm/job/step").mkdir(parents=True)
    (step / name).write_text(unlimited)
    (step.parent / name).write_text("1000000\n")
    (tmp_path / "cgroup").write_text(membership)
    monkeypatch.setattr(resources, "_MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(resources, "_CGROUPS", tmp_path)
    assert resources.memory_limit() == 1_000_000


def test_a_ulimit(monkeypatch):
    monkeypatch.setattr(resource, "getrlimit", lambda _: (2_000_000, resource.RLIM_INFINITY))
    assert resources.memory_limit() == 2_000_000
