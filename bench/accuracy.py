#!/usr/bin/env python3
"""Scores the sampled method against twin workloads. docs/accuracy.md explains the score."""

import argparse
import statistics
import subprocess
import sys
from pathlib import Path

from common import Measured, measure, report

# A pair that lacks one of these causes must be estimated to lack it.
STALLS = ["memory", "branch", "fetch", "sync"]
ROUTES: dict[str, list[str]] = {"default": [], "ptrace": ["--sampler", "ptrace"], "bursts": ["--no-replay"]}


def measure_twin(build: Path, options: list[str], command: list[str]) -> Measured:
    delay_ms = 300
    while True:
        run = measure(build, [*options, "-D", str(delay_ms)], [*command, str(delay_ms + 30)])
        setup_ms = int(run.stdout.split()[1])
        if setup_ms < delay_ms:
            return run
        delay_ms = 2 * setup_ms


def error_of(run: Measured, truths: dict[str, list[float]]) -> float:
    """The largest distance of an estimate from the span of its cause's truths."""
    distances = [0.0]
    for cause, values in truths.items():
        estimate = run.percent(cause)
        distances += [100.0] if estimate is None else [min(values) - estimate, estimate - max(values)]
    return max(distances)


def score(build: Path, program: str, options: list[str], verbose: bool) -> tuple[list[float], list[bool]]:
    """The error of each run, and for each hard one, whether the margin of its own cause reaches the truth."""
    errors = []
    held = []
    for line in subprocess.check_output([program], text=True).splitlines():
        name, cause, *unscored = line.split()
        saved = [float(subprocess.check_output([program, name]))]
        runs = {way: measure_twin(build, options, [program, name, way]) for way in ("hard", "easy")}
        saved.append(float(subprocess.check_output([program, name])))
        for way, run in runs.items():
            truths = {stall: [0.0] for stall in STALLS if stall not in unscored}
            truths[cause] = [max(value, 0.0) for value in saved] if way == "hard" else [0.0]
            errors.append(error_of(run, truths))
            if way == "hard":
                held.append(error_of(run, {cause: truths[cause]}) <= run.margin(cause))
            if verbose:
                print(f"  {name:16} {way} {cause:10} true {min(truths[cause]):3.0f} to {max(truths[cause]):3.0f}, "
                      f"estimated {run.percent(cause) or 0:3.0f} ±{run.margin(cause):2.0f}, error {errors[-1]:4.1f}", flush=True)
    return errors, held


def prefetch_gap(build: Path) -> float:
    """By how much the fall in `memory` seconds differs from the time that prefetching saves, in percent of that."""
    gaps: list[float] = []
    for _ in range(5):
        plain, prefetched = (measure(build, ["-D", "450"], [str(build / "bench/workloads"), "probe", "10", distance])
                             for distance in ("0", "12"))
        before, after = (run.document["time"]["user_s"] * (run.percent("memory") or 0) / 100 for run in (plain, prefetched))
        gaps.append(100 * abs((before - after) / (float(plain.stdout) - float(prefetched.stdout)) - 1))
    return statistics.median(gaps)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--sets", nargs="*", default=["held_out", "held_out_native", "tuning"])
    parser.add_argument("--routes", nargs="*", choices=list(ROUTES), default=list(ROUTES))
    parser.add_argument("-v", "--verbose", action="store_true", help="show each run")
    arguments = parser.parse_args()

    met = [report("prefetching: fall in memory seconds against time saved", prefetch_gap(arguments.build), "% off", 25)]
    for name in arguments.sets:
        for route in arguments.routes:
            errors, held = score(arguments.build, str(arguments.build / f"bench/twins_{name}"), ROUTES[route], arguments.verbose)
            has_target = route != "bursts"
            met.append(report(f"{name}, {route}: mean error", statistics.mean(errors), "points", 10 if has_target else None))
            met.append(report(f"{name}, {route}: worst error", max(errors), "points", 30 if has_target else None))
            report(f"{name}, {route}: margins that hold the truth", 100 * statistics.mean(held), "%", None)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
