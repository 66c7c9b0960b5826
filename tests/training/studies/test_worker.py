"""The worker's pipe to its study."""

import json
import subprocess
import sys

from graftbert.training.studies.worker import Request

# In place of a job: is standard input, as a library or a child process would find it, the null device?
WORKER = """
import os
from graftbert.training.studies import worker

worker._attempt = lambda request: f"{request.command} {os.path.samestat(os.fstat(0), os.stat(os.devnull))}"
worker.serve()
"""


def test_jobs_never_meet_the_pipe_that_is_being_read_and_its_end_ends_the_worker():
    """On Windows, importing numpy hangs while a thread reads a pipe that is standard input."""
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", WORKER], stdin=pipe, stdout=pipe, text=True) as worker:
        for number in range(2):
            print(json.dumps(Request(str(number), {}, "", "", False)), file=worker.stdin, flush=True)
            assert worker.stdout.readline() == f"{number} True\n"
    assert worker.returncode == 0
