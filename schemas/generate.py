"""Write the JSON Schemas in this folder from the models that rcsub validates with."""

import json
from pathlib import Path

from rcsub._devices.states import StateAttributes
from rcsub._store.records import RunRecord, StudyRecord
from rcsub._study.study_file import StudyFile

MODELS = {
    "study-file": StudyFile,
    "state-dataset": StateAttributes,
    "run-record": RunRecord,
    "study-record": StudyRecord,
}


def schemas() -> dict[Path, str]:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        Path(__file__).with_name(f"{name}.schema.json"): json.dumps(
            dialect | model.model_json_schema(), indent=2
        )
        + "\n"
        for name, model in MODELS.items()
    }


if __name__ == "__main__":
    for file, content in schemas().items():
        file.write_text(content)
