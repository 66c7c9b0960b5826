"""Checkpoints with the code that their release shipped in them, for a user who has today's package or none."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest
from both_ways import run_both_ways
from test_stored_formats import VERSIONS, nearly


@pytest.mark.parametrize("stored", VERSIONS, ids=lambda folder: folder.name)
def test_stored_checkpoints_give_their_outputs_as_remote_code(stored, tmp_path):
    folder = shutil.copytree(stored, tmp_path / "stored")
    checkpoints = [config.parent for config in folder.glob("*/config.json")]
    for archive in folder.glob("code*.tar.gz"):  # kept once, not in each checkpoint
        with tarfile.open(archive) as files:
            code = {member.name: files.extractfile(member).read() for member in files}
        for checkpoint in checkpoints:
            for name, content in code.items():
                (checkpoint / name).write_bytes(content)
    predictions, expected = (json.loads((folder / f"{n}.json").read_bytes()) for n in ("predictions", "expected"))

    results = run_both_ways(Path(__file__).with_name("shipped_code.py"), str(folder), tmp_path)
    for way, found in results.items():
        for name, case in predictions["predict"].items():
            answers = [output.get("entities", output.get("relations", output)) for output in case["outputs"]]
            assert found["predict"][name] == nearly(answers), (way, name)
        assert found["fill-mask"] == nearly({name: case["output"] for name, case in predictions["fill-mask"].items()})
        assert found["emissions"] == nearly(expected["emissions"]), way
        package = "graftbert" if way == "with the package" else "transformers_modules"  # never one of each
        assert found["packages"] == {checkpoint.name: [package, package] for checkpoint in checkpoints}
