#!/usr/bin/env python3
"""Runs others' suites that are strict about system calls and signals, alone and under each sampler, and compares the outcomes."""

import argparse
import fcntl
import importlib.util
import os
import re
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

STRESSORS = "pipe fifo splice sendfile sock poll epoll futex signal sigq sigsuspend nanosleep getrandom urandom zero fork seccomp"
PYTHON_SUITES = "test_signal test_socket test_subprocess test_eintr test_threading"
SAMPLERS = {"timer": ["--sampler", "timer", "-I", "10"], "ptrace": ["--sampler", "ptrace"]}
SKIPPED = 77


def enter_own_network() -> None:
    """Starts this script again where there is only a loopback interface."""
    if "--inside" not in sys.argv:
        unshare = ["unshare", "--net", *([] if os.geteuid() == 0 else ["--map-root-user"])]
        if subprocess.run([*unshare, "true"], capture_output=True).returncode != 0:
            print("a network namespace is refused here")
            sys.exit(SKIPPED)
        os.execvp("unshare", [*unshare, sys.executable, "-B", *sys.argv, "--inside"])
    set_flags, is_up = 0x8914, 1
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, set_flags, struct.pack("16sH22x", b"lo", is_up))


def suites_of(folder: str, is_quick: bool) -> dict[str, list[str]]:
    subprocess.run(["go", "build", "-o", f"{folder}/signals", Path(__file__).with_name("signals.go")], check=True,
                   env={**os.environ, "GOCACHE": f"{folder}/cache", "GOPROXY": "off", "GOFLAGS": "-buildvcs=false"})
    suites = {"go": [f"{folder}/signals"]}
    for name in STRESSORS.split()[:2 if is_quick else None]:
        suites[f"stress-ng {name}"] = ["stress-ng", f"--{name}", "1", "--verify", "--seed", "1", "-t", "1" if is_quick else "2", "-q"]
    # Without --use, Python skips its slow tests, and so all of test_eintr.
    python = [sys.executable, "-m", "test", "-v", "--randseed", "1", "--use", "all,-network,-urlfetch"]
    # A network namespace does not confine VSOCK. On kernels without UDP-Lite, its tests fail differently each time.
    python += ["--ignore", "*VSOCK*", "--ignore", "*UDPLITE*"]
    if is_quick:
        return {**suites, "test_signal": [*python, "test_signal", "-m", "PosixTests", "-m", "WakeupSignalTests"]}
    return {**suites, **{name: [*python, name] for name in PYTHON_SUITES.split()}}


def outcome_of(command: list[str], name: str, folder: str) -> tuple[int, list[str]]:
    """The exit status, with the failed tests and the totals of a Python suite, or the output of anything else."""
    done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", timeout=1200)
    if name.startswith("test_"):
        return done.returncode, sorted(re.findall(r"^(?:FAIL|ERROR): .*|^Ran \d+|^OK.*|^FAILED.*", done.stdout, re.MULTILINE))
    return done.returncode, done.stdout.splitlines()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--quick", action="store_true", help="the few that CI runs")
    parser.add_argument("--only", default="", help="the suites whose names match this pattern")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if not (shutil.which("go") and shutil.which("stress-ng") and importlib.util.find_spec("test.test_signal")):
        print("Go, stress-ng or Python's test suite is not installed")
        return SKIPPED
    enter_own_network()
    whystall = [str(arguments.build.resolve() / "whystall"), "-o", "/dev/null", "-F", "50000"]
    differences = 0
    with tempfile.TemporaryDirectory() as folder:
        for name, command in suites_of(folder, arguments.quick).items():
            if not re.search(arguments.only, name):
                continue
            alone = outcome_of(command, name, folder)
            for sampler, options in SAMPLERS.items():
                measured = outcome_of([*whystall, *options, *command], name, folder)
                differences += measured != alone
                # The outcome is shown, since a suite that is broken alone agrees with itself and proves nothing.
                verdict = f"the same, {alone}" if measured == alone else f"DIFFERS: {measured}, and alone {alone}"
                print(f"{name}, {sampler}: {verdict}", flush=True)
    return 1 if differences else 0


if __name__ == "__main__":
    sys.exit(main())
