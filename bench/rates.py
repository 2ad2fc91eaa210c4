#!/usr/bin/env python3
"""Scores the estimated instructions against Valgrind's count, and the IPC against loops where it is known."""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import measure, report
from programs import real_programs

# Valgrind hides AVX-512, so the C library must be kept from picking other routines without it.
ALIKE = {**os.environ, "LC_ALL": "C", "PYTHONHASHSEED": "1", "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX512VL,-AVX512F,-AVX512BW"}
ROUTES = {"run": ["run", "--method", "sampled"], "stat --estimate": ["stat", "--estimate"]}


def instructions(build: Path, options: list[str], command: list[str], folder: Path) -> tuple[float, float]:
    """The count and its margin."""
    subprocess.run([build / "whystall", *options, "-o", "/dev/null", "--save", "result.json", "--", *command],
                   cwd=folder, env=ALIKE, stdout=subprocess.DEVNULL, check=True)
    rows = json.loads((folder / "result.json").read_text())["counts"]
    return next(((row["value"] or 0, row.get("margin", 0)) for row in rows if row["event"] == "instructions"), (0, 0))


def counted(command: list[str], folder: Path) -> int:
    done = subprocess.run(["valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null", *command],
                          cwd=folder, env=ALIKE, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=True)
    return int(re.findall(r"I +refs: +([\d,]+)", done.stderr)[0].replace(",", ""))


def score_programs(build: Path, rounds: int) -> list[bool]:
    errors: dict[str, list[float]] = {route: [] for route in ROUTES}
    held: dict[str, list[bool]] = {route: [] for route in ROUTES}
    with tempfile.TemporaryDirectory() as folder:
        programs = real_programs(Path(folder))
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            counts = list(pool.map(lambda command: counted(command, Path(folder)), programs.values()))
        for (name, command), exact in zip(programs.items(), counts):
            for route, options in ROUTES.items():
                runs = [instructions(build, options, command, Path(folder)) for _ in range(rounds)]
                errors[route] += [100 * abs(value / exact - 1) for value, _ in runs]
                held[route] += [abs(value - exact) <= margin for value, margin in runs]
                cells = (f"{value / exact - 1:+4.0%} ±{margin / exact:<4.0%}" for value, margin in runs)
                print(f"  {name:10} {route:16}", *cells, flush=True)
    return [met for route in ROUTES for met in (
        report(f"instructions, {route}: median error", statistics.median(errors[route]), "%", 7),
        report(f"instructions, {route}: worst error", max(errors[route]), "%", 20),
        report(f"instructions, {route}: margins that hold the truth", 100 * statistics.mean(held[route]), "%", None, 90))]


def score_loops(build: Path, rounds: int) -> bool:
    program = str(build / "bench/known_loops")
    errors = [0.0]
    for name, known in map(str.split, subprocess.check_output([program], text=True).splitlines()):
        ratios = [measure(build, [], [program, name]).document["functions"][0]["ipc"] / float(known) for _ in range(rounds)]
        print(f"  {name:27}", *(f"{ratio - 1:+6.1%}" for ratio in ratios), flush=True)
        errors += [100 * abs(ratio - 1) for ratio in ratios]
    return report("IPC of known loops: worst error", max(errors), "%", 10)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    return 0 if all([score_loops(build, arguments.rounds), *score_programs(build, arguments.rounds)]) else 1


if __name__ == "__main__":
    sys.exit(main())
