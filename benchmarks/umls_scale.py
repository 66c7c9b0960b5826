"""Time and memory of `knowledge build` on a generated UMLS, at the paper's size and at a tenth of it.

    python benchmarks/umls_scale.py [--concepts 400000]

The real command reads the files, joins MeSH and SNOMED CT, gives each 256 columns by the default method, indexes the
terms and writes the result. A first run on 400 concepts gives the cost of starting up, which the last line leaves out.
"""

import argparse
import json
import os
import random
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

TERMS_PER_CONCEPT = 5
MESH_EVERY = 13  # the paper has 29,738 MeSH concepts beside 389,872 of SNOMED CT
WORDS = ["".join(syllables) for syllables in product(map("".join, product("bdfgklmnprst", "aeiou")), repeat=3)]


def invent_term(rng: random.Random) -> str:
    return " ".join(WORDS[int(len(WORDS) * rng.random() ** 3)] for _ in range(rng.randint(2, 7)))


def write_umls(folder: Path, size: int) -> None:
    """Invented RRF files. Parents are drawn mostly from the first concepts, which makes those hubs."""
    rng = random.Random(0)
    members: dict[str, list[str]] = {"SNOMEDCT_US": [], "MSH": []}
    with (
        (folder / "MRCONSO.RRF").open("w") as terms,
        (folder / "MRREL.RRF").open("w") as relations,
        (folder / "MRSTY.RRF").open("w") as types,
    ):
        for number in range(size):
            cui, kind = f"C{number:07}", rng.randrange(120)
            types.write(f"{cui}|T{kind:03}|A1.{kind}|Invented type {kind}|AT{number}||\n")
            vocabularies = ["SNOMEDCT_US", "MSH"] if number % MESH_EVERY == 0 else ["SNOMEDCT_US"]
            for rank in range(TERMS_PER_CONCEPT):
                term = invent_term(rng)
                source, atom = vocabularies[rank % len(vocabularies)], number * TERMS_PER_CONCEPT + rank
                status, term_type = ("P", "PT") if rank == 0 else ("S", "SY")
                ids = f"L{atom}|PF|S{atom}|Y|A{atom}||{number}|"
                terms.write(f"{cui}|ENG|{status}|{ids}|{source}|{term_type}|{number}|{term}|0|N||\n")
            for source in vocabularies:
                earlier = members[source]
                up, down = ("", "") if source == "MSH" else ("inverse_isa", "isa")
                for _ in range(rng.choice((1, 1, 2, 3)) if earlier else 0):
                    parent = earlier[int(len(earlier) * rng.random() ** 3)]
                    relations.write(f"{cui}|A1|SCUI|PAR|{parent}|A2|SCUI|{up}|R1||{source}|{source}|||N||\n")
                    relations.write(f"{parent}|A2|SCUI|CHD|{cui}|A1|SCUI|{down}|R2||{source}|{source}|||N||\n")
                earlier.append(cui)


def measure(size: int) -> tuple[float, float]:
    """Print a row, and return the command's CPU seconds and peak gigabytes."""
    with tempfile.TemporaryDirectory() as scratch:
        umls, output = Path(scratch, "umls"), Path(scratch, "kb")
        umls.mkdir()
        write_umls(umls, size)
        command = [str(Path(sys.executable).with_name("graftbert")), "knowledge", "build", str(umls)]
        command += ["--output_dir", str(output)]
        no_summary = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
        start = time.perf_counter()
        _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ, file_actions=no_summary), 0)
        wall = time.perf_counter() - start
        if status:
            sys.exit("the build failed")
        record = json.loads((output / "knowledge.json").read_text())
    seconds = usage.ru_utime + usage.ru_stime
    gigabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    edges = sum(sum(source["edges"].values()) for source in record["sources"])
    sizes = f"{record['concepts']:>9,} {record['terms']:>10,} {edges:>9,}"
    print(f"{sizes} {wall:>6.1f} {seconds:>6.1f} {gigabytes:>8.2f}", flush=True)
    return seconds, gigabytes


def main(size: int) -> None:
    print(f"{'concepts':>9} {'terms':>10} {'edges':>9} {'wall s':>6} {'CPU s':>6} {'peak GB':>8}")
    start_up, tenth, whole = measure(400), measure(size // 10), measure(size)
    cpu, memory = ((large - base) / (small - base) for base, small, large in zip(start_up, tenth, whole, strict=True))
    print(f"Ten times the size takes {cpu:.1f} times the CPU time and {memory:.1f} times the memory.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--concepts", type=int, default=400_000)
    main(parser.parse_args().concepts)
