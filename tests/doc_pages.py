"""The code on the pages of docs/, as a reader would run it."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", (ROOT / page).read_text(encoding="utf-8"), re.S | re.M)


def commands(page):
    """The arguments of each command. All must be ours."""
    lines = [shlex.split(line) for block in blocks(page, "bash") for line in block.replace("\\\n", "").splitlines()]
    assert {program for program, *_ in lines} == {"graftbert"}
    return [arguments for _, *arguments in lines]
