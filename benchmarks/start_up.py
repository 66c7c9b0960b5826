"""How long `graftbert --help` takes, beside an empty Python program."""

import sys
from pathlib import Path

from timing import in_turn, measured

commands = {
    "graftbert --help": [Path(sys.executable).with_name("graftbert"), "--help"],
    "python": [sys.executable, "-c", ""],
}
for name, seconds in in_turn({name: lambda c=command: measured(c) for name, command in commands.items()}, 10).items():
    print(f"{name}: {seconds:.3f} s")
