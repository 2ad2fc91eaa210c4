#!/usr/bin/env python3
"""Measures what whystall costs. docs/accuracy.md explains each figure."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import report
from programs import COMPILED


def run(command: list[str]) -> tuple[float, float]:
    """The seconds that a command takes, and the MiB that its largest process needs."""
    start = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{' '.join(command)} failed")
    return time.monotonic() - start, usage.ru_maxrss / 1024


def median_ratio(command: list[str], baseline: list[str], rounds: int) -> float:
    return statistics.median(run(command)[0] / run(baseline)[0] for _ in range(rounds))


def chain_of(build: Path, seconds: float) -> list[str]:
    """A loop that waits only for itself, and so takes the same time whatever the neighbours do."""
    chain = [str(build / "bench/workloads"), "chain"]
    return [*chain, str(round(200 * seconds / run([*chain, "200"])[0]))]


def own_time(command: list[str]) -> float:
    return float(subprocess.check_output(command, stderr=subprocess.DEVNULL))


def slowdown(whystall: list[str], command: list[str], rounds: int) -> float:
    """In percent, by the program's own clock."""
    return 100 * (statistics.median(own_time([*whystall, *command]) / own_time(command) for _ in range(rounds)) - 1)


def recording_mib(whystall: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "big.cpp").write_text(COMPILED)
        run([whystall, "--record", f"{folder}/run.whystall", "g++", "-O2", "-g", "-c", f"{folder}/big.cpp", "-o", "/dev/null"])
        return Path(folder, "run.whystall").stat().st_size / 2**20


def report_on_compiler(whystall: str) -> tuple[float, float]:
    """The seconds from cc1plus's exit to the end of the report, and the MiB that whystall needed for it."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "big.cpp").write_text(COMPILED)
        # The compiler is larger than whystall, so ask the sampling process, the shell's parent, for its own peak.
        script = "g++ -O2 -g -c big.cpp && date +%s.%N && echo $PPID"
        with subprocess.Popen([whystall, "-o", "/dev/null", "sh", "-c", script], cwd=folder, stdout=subprocess.PIPE, text=True) as process:
            assert process.stdout
            exited, sampler = float(process.stdout.readline()), int(process.stdout.readline())
            peak_mib = 0.0
            while process.poll() is None:
                peak_mib = max(peak_mib, peak_of(sampler))
                time.sleep(0.002)
        return time.time() - exited, peak_mib


def report_on_large_dwarf(whystall: str) -> float:
    """The seconds from the exit of a program with 500 MB of DWARF to the end of its report. Its hot unit comes last."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "big.cpp").write_text(COMPILED)
        subprocess.run(["g++", "-O2", "-g", "-Dmain=unused", "-w", "-c", "big.cpp"], cwd=folder, check=True)
        shapes = Path(__file__).resolve().parents[1] / "tests/programs/data/shapes.c"
        subprocess.run(["gcc", "-O2", "-g", "-c", shapes], cwd=folder, check=True)
        sections = subprocess.check_output(["size", "-A", "big.o"], cwd=folder, text=True).splitlines()
        # The linker keeps only one copy of the strings.
        unit_bytes = sum(int(line.split()[1]) for line in sections if line.startswith(".debug") and "str" not in line)
        copies = [Path(folder, f"{number}.o") for number in range(500_000_000 // unit_bytes + 1)]
        for copy in copies:
            copy.hardlink_to(Path(folder, "big.o"))
        subprocess.run(["g++", "-Wl,-z,muldefs", *copies, "shapes.o"], cwd=folder, check=True)
        done = subprocess.run([whystall, "sh", "-c", "./a.out global && date +%s.%N"], cwd=folder, capture_output=True, text=True)
        delay_s = time.time() - float(done.stdout)
        if "accounts (account): balance" not in done.stderr:
            sys.exit(f"the data has no name:\n{done.stderr}")
        return delay_s


def peak_of(pid: int) -> float:
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except OSError:
        return 0.0
    return next((int(line.split()[1]) / 1024 for line in lines if line.startswith("VmHWM")), 0.0)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    whystall = str(arguments.build.resolve() / "whystall")

    five_seconds = chain_of(arguments.build, 5)
    routes: list[tuple[str, list[str], float]] = [("default", [], 1.5), ("ptrace", ["--sampler", "ptrace"], 6)]
    met = [report(f"slowdown of a 5 s run, {name}", slowdown([whystall, *options], five_seconds, arguments.rounds), "%", most)
           for name, options, most in routes]
    workloads = str(arguments.build / "bench/workloads")
    for name, options, _ in routes:
        gaps = [own_time([whystall, *options, workloads, "gaps", "0.5"]) for _ in range(4 * arguments.rounds + 1)]
        met.append(report(f"longest pause of a thread, {name}", 1000 * statistics.median(gaps), "ms", 2))
        later = slowdown([whystall, *options], [workloads, "serve", "3"], arguments.rounds)
        print(f"99th percentile of a loopback server's latency, {name}: {later:+.0f}%")
    if shutil.which("perf"):
        met.append(report("whystall true, over perf stat true", median_ratio([whystall, "true"], ["perf", "stat", "true"], 51), "times", 2))
    else:
        print("perf is not installed, so start-up is not compared")
    delay_s, peak_mib = report_on_compiler(whystall)
    met.append(report("report after cc1plus exits", delay_s, "s", 1))
    met.append(report("memory while measuring cc1plus", peak_mib, "MiB", 150))
    met.append(report("report after a program with 500 MB of DWARF exits", report_on_large_dwarf(whystall), "s", 3))
    met.append(report("recording of cc1plus", recording_mib(whystall), "MiB", 20))
    short, long = (run([whystall, *chain_of(arguments.build, seconds)])[1] for seconds in (25, 75))
    met.append(report("memory in a 75 s run", long, "MiB", 150))
    met.append(report("memory in a 75 s run, over that in a 25 s run", long / short, "times", 1.1))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
