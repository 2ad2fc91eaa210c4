"""record.py BUILD [NAME...]: records the fixtures in this folder again. README.md says when."""

import gzip
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
SUBJECT = "tests/programs/subject"
STORM = "i=0; while [ $i -lt 3000 ]; do /bin/true; i=$((i + 1)); done"
TWINS = ["load-and-work hard", "load-and-work easy", "memchr hard", "memchr easy", "scatter hard", "interpreter hard", "interpreter easy",
         "sqrt hard", "fence hard"]
# The cases of bench/clinic, by the programs that bench/diagnoses.py builds of them.
CLINIC = {
    "g++-O2": "ledger, stock-map, debtors, cache-keys, cache-keys fixed, shared-handles, metrics-lock, csv-export, tone-curve, "
              "event-queue, tax-bands, frame-planes, rule-engine, decoy-unit-price, hot-fields, message-ring, one-tariff",
    "gcc-O2": "user-scores, audio-tracks, connection-pool, pen-trail, short-header, scrambler, wavetable, "
              "level-meters, ascii-check, padded-records, thread-sums",
    "gcc-O0": "edit-distance",
    "gfortran-O2": "row-order, ocean-layers, assumed-shape",
    "rustc-O2": "cash-flows, window-copies",
}
# The programs of tests/programs/data: how each is built, and its cases.
DATA = {
    "shapes": ("gcc -g shapes.c", "three moving rings cleared"),
    "stripped": ("gcc -s shapes.c", "moving"),
    "threads": ("g++ -g threads.cpp", "mutex spin read-only in-turn processes"),
}
# The arguments of `whystall run`, with paths from the build folder.
RUNS = {
    **{mode: [SUBJECT, mode, "0.6"] for mode in "chase branch compare divide contend memcpy read faults sleep many-threads".split()},
    "branch-by-bursts": ["--no-replay", SUBJECT, "branch", "0.6"],
    "branch-by-ptrace": ["--sampler", "ptrace", SUBJECT, "branch", "0.6"],
    "many-threads-by-ptrace": ["--sampler", "ptrace", SUBJECT, "many-threads", "0.6"],
    "phases": ["-I", "200", SUBJECT, "phases", "0.7"],
    "threads": ["--per-thread", SUBJECT, "threads", "0.8"],
    "pooled": ["-r", "20", SUBJECT, "divide", "0.02"],
    "neighbours": [SUBJECT, "neighbours", "0.6"],
    "column": [SUBJECT, "column", "0.6"],
    "multiply": [SUBJECT, "multiply", "300"],
    "storm": ["sh", "-c", STORM],
    **{"twin-" + twin.replace(" ", "-"): ["-D", "400", "bench/twins_tuning", *twin.split(), "420"] for twin in TWINS},
    **{"clinic-" + case.replace(" ", "-"): ["-D", "400", "clinic/" + program, *f"{case} slow".split()[:2], "0.5", "430"]
       for program, cases in CLINIC.items() for case in cases.split(", ")},
    **{f"data-{program}-{case}": ["./data-" + program, case] for program, (_, cases) in DATA.items() for case in cases.split()},
}


def record(build: Path, name: str) -> None:
    if name.startswith("data-"):
        *compiler, source = DATA[name.split("-")[1]][0].split()
        subprocess.run([*compiler, "-O2", HERE.parent / "programs/data" / source, "-o", build / RUNS[name][0]], check=True)
    with tempfile.TemporaryDirectory() as folder:
        whole = Path(folder, "run.whystall")
        subprocess.run(["./whystall", "run", "--method", "sampled", "--record", whole, *RUNS[name]], cwd=build, check=True,
                       env={**os.environ, "XDG_CACHE_HOME": folder})
        text = gzip.decompress(whole.read_bytes()).decode()
    recording = json.loads(text.replace(str(build), "/build").replace(str(HERE.parents[1]), "/source"))
    recording["host"] = "host"
    (HERE / f"{name}.whystall").write_bytes(gzip.compress(json.dumps(recording, separators=(",", ":")).encode(), mtime=0))


if __name__ == "__main__":
    for each in sys.argv[2:] or RUNS:
        record(Path(sys.argv[1]).resolve(), each)
