#!/usr/bin/env python3
"""How often `compare` is wrong: on the machine as it is, and then with little time while other programs crowd every CPU."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from common import report
from programs import real_programs

NOISE = """import random, time
while True:
    end = time.monotonic() + random.uniform(0, 0.05)
    while time.monotonic() < end:
        pass
    time.sleep(random.uniform(0, 0.05))
"""


@contextmanager
def crowd() -> Iterator[None]:
    noise = [subprocess.Popen([sys.executable, "-c", NOISE]) for _ in os.sched_getaffinity(0)]
    try:
        yield
    finally:
        for process in noise:
            process.kill()


def score(build: Path, trials: int, commands: list[str], key: str, *options: str) -> tuple[float, float]:
    """The percent of false alarms, and of true changes found. The two series run at once, and so disturb each other."""
    def significant_ratios(second: str) -> list[float]:
        command = [str(build / "whystall"), "compare", "--json", "-q", "--no-causes", *options, commands[0], second]
        ratios = (json.loads(subprocess.check_output(command))[key] for _ in range(trials))
        return [ratio["ratio"] for ratio in ratios if ratio["significant"]]

    with ThreadPoolExecutor() as pool:
        same, longer = pool.map(significant_ratios, commands)
    return 100 * len(same) / trials, 100 * sum(ratio > 1 for ratio in longer) / trials


def by_time(build: Path, trials: int) -> list[bool]:
    commands = [f"{build}/bench/probes work {size}" for size in (10, 11)]
    alarms, found = score(build, trials, commands, "time")
    met = [report("compare: a command called different from itself", alarms, "%", 10),
           report("compare: 10% more work found", found, "%", None, 90)]
    with crowd():
        alarms, found = score(build, trials, commands, "time", "--time", "2")
    met.append(report("  crowded, with --time 2: called different from itself", alarms, "%", 10))
    report("  crowded, with --time 2: found", found, "%", None)
    return met


def by_instructions(build: Path, trials: int) -> list[bool]:
    met = []
    with tempfile.TemporaryDirectory() as folder:
        real_programs(Path(folder))
        text = Path(folder, "text").read_bytes()
        for size in 10, 11:
            Path(folder, str(size)).write_bytes(text[:size * 1_200_000])
        cases = [("a loop, 10% more", [f"{build}/bench/probes work {size}" for size in (1000, 1100)], "--instructions"),
                 ("gzip, 10% more", [f"gzip -c {folder}/{size}" for size in (10, 11)], "--instructions"),
                 ("a loop, 0.5% more", [f"{build}/bench/probes work {size}" for size in (200, 201)], "--exact")]
        for name, commands, option in cases:
            with crowd():
                alarms, found = score(build, trials, commands, "instructions", option)
            met += [report(f"crowded, {option}, {name}: false alarms", alarms, "%", 10),
                    report(f"crowded, {option}, {name}: found", found, "%", None, 90)]
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--time-trials", type=int, default=100)
    parser.add_argument("--instruction-trials", type=int, default=20)
    arguments = parser.parse_args()
    kinds = (by_time, arguments.time_trials), (by_instructions, arguments.instruction_trials)
    return 0 if all([met for kind, trials in kinds if trials for met in kind(arguments.build.resolve(), trials)]) else 1


if __name__ == "__main__":
    sys.exit(main())
