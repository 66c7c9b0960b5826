"""Call a script's `main` in two new processes: one where GraftBERT cannot be imported, and one that has imported it.

Remote code changes the Auto classes for good, so neither may run in a test's process. The two are forked from one
process, which pays for importing transformers once.
"""

import json
import os
import runpy
import subprocess
import sys
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path

WAYS = ("without the package", "with the package")


def run_both_ways(script, request, folder):
    """What `main(request)` returns each way. Each works in a folder of that way's name."""
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_MODULES_CACHE": str(folder / "modules")}
    command = [sys.executable, __file__, script, json.dumps(request)]
    done = subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-4000:]
    return {way: json.loads((folder / way / "result.json").read_bytes()) for way in WAYS}


def _run(way, script, request):
    Path(way).mkdir(exist_ok=True)
    os.chdir(way)
    if way == "with the package":
        import_module("graftbert.modeling"), import_module("graftbert.pipelines")
    else:
        sys.modules.update(dict.fromkeys(["graftbert", "gensim", "seqeval", "evaluate", "defusedxml"]))
    Path("result.json").write_text(json.dumps(runpy.run_path(script)["main"](request)))


if __name__ == "__main__":
    import_module("transformers.pipelines"), import_module("transformers.models.bert.modeling_bert")
    for way in WAYS:
        process = get_context("fork").Process(target=_run, args=(way, sys.argv[1], json.loads(sys.argv[2])))
        process.start()
        process.join()
        if process.exitcode:
            sys.exit(f"It failed {way}.")
