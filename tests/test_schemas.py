import json
import runpy
import tomllib
from pathlib import Path

import jsonschema
import pytest

from toys import Toy, quick, toy_recording

ROOT = Path(__file__).parents[1]


def validate(data, name):
    jsonschema.validate(data, json.loads((ROOT / f"schemas/{name}.schema.json").read_text()))


def test_the_schemas_are_current():
    for file, content in runpy.run_path(ROOT / "schemas/generate.py")["schemas"]().items():
        assert json.loads(file.read_text()) == json.loads(content), "run `make schemas`"


def test_what_is_written_follows_them():
    result = quick({"a": Toy(size=3)}, keep_states=True)
    validate(result.run("a", "narma2").attrs, "run-record")
    validate(result.store.attributes(f"studies/{result.id}"), "study-record")
    for states in (result.states("a", "narma2"), toy_recording()):
        validate(states.attrs, "state-dataset")
    for file in ROOT.glob("docs/examples/*.toml"):
        validate(tomllib.loads(file.read_text()), "study-file")
    with pytest.raises(jsonschema.ValidationError, match="sedes"):
        validate({"sedes": 3}, "study-file")
