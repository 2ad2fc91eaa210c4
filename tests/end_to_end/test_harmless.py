"""Programs that notice any disturbance run as they do alone."""

import os
import shutil
import signal
import subprocess
import sys
import time
import unittest
from pathlib import Path

from harness import (BUILD, NOBODY, PROGRAMS, PTRACE, SUBJECT, WHYSTALL, Case, has_run_for, needs_root, needs_timer, needs_x86, status_of,
                     wait_until)

STRICT = PROGRAMS / "strict"


@needs_timer
class WithTheTimer(Case):
    def check_calls(self, **how):
        strict = self.copy(STRICT)
        for seed, mode in enumerate(["calls", "calls-and-children"]):
            run = self.measure("-F", 10_000, "-I", 10, strict, mode, 0.7, seed, **how)
            self.assertEqual((run.status, run.stdout), (0, ""), mode)
            self.assertGreater(run.result["sampling"]["replays"] + run.result["sampling"]["bursts"], 0)

    def test_no_call_is_cut_short(self):
        self.check_calls()

    @needs_root
    def test_no_call_is_cut_short_for_an_ordinary_user(self):
        self.check_calls(user=NOBODY, group=NOBODY)

    @needs_x86
    def test_the_signal_of_a_hold_never_reaches_the_program(self):
        caught, blocked = (self.measure(STRICT, mode, 0.4) for mode in ("catch", "block"))
        self.assertEqual((caught.status, blocked.status), (0, 0))
        self.assertGreater(caught.result["sampling"]["replays"], 0)
        self.assertEqual(blocked.result["sampling"]["replays"], 0)

    @needs_x86
    def test_a_seccomp_filter_is_no_obstacle(self):
        run = self.measure(STRICT, "seccomp", 0.4)
        self.assertEqual((run.status, "untraced" in run.findings, run.result["sampling"]["replays"] > 0), (0, False, True))


class ByEitherSampler(Case):
    def test_a_replay_touches_no_page_that_is_not_there(self):
        if subprocess.run([STRICT, "userfaultfd", "0"]).returncode == 77:
            self.skipTest("userfaultfd is refused here")
        for options in [], PTRACE:
            self.assertEqual(self.measure(*options, STRICT, "userfaultfd", 0.3).status, 0)

    def test_a_stop_that_is_taken_back_at_once(self):
        for turn in range(12):
            # In a session of its own the job would be orphaned, and deaf to SIGTSTP.
            command = [WHYSTALL, *[[], PTRACE][turn % 2], "sh", "-c", f"echo $$; exec {SUBJECT} divide 60"]
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, preexec_fn=os.setpgrp) as process:
                try:
                    program = int(process.stdout.readline())
                    time.sleep(0.01 + 0.004 * turn)
                    os.killpg(process.pid, signal.SIGTSTP)
                    time.sleep(0.0003 * turn)
                    os.killpg(process.pid, signal.SIGCONT)
                    wait_until(lambda: has_run_for(program, 0.2) and status_of(process.pid)["State"][0] != "T")
                finally:
                    self.end_group(process.pid)

    def test_killing_either_process_changes_nothing(self):
        for turn in range(24):
            options, mode = [([], "calls 0.15 1"), (["-I", 10], "catch 0.15"), (PTRACE, "catch 0.15")][turn % 3]
            process = self.start(WHYSTALL, *options, "sh", "-c", f"echo $PPID; {STRICT} {mode}; echo $?")
            sampler = int(process.stdout.readline())
            time.sleep(0.005 * turn)
            os.kill([sampler, process.pid][turn % 2], signal.SIGKILL)
            self.assertEqual(process.stdout.read(), "0\n", (turn, mode))

    def test_time_that_nobody_waited_for_is_not_lost_in_silence(self):
        for options in [], PTRACE:
            run = self.measure(*options, STRICT, "unwaited", 0.6)
            self.assertTrue(run.result["time"]["cpu_s"] > 0.55 or "unsampled-time" in run.findings, run.report)


class ThroughPtrace(Case):
    def test_a_program_with_its_own_seccomp_filter_is_left_alone(self):
        run = self.measure(*PTRACE, STRICT, "seccomp", 0.3)
        self.assertEqual(run.status, 0)
        self.assertIn("seccomp filter", run.findings["untraced"]["cause"])

    def test_a_thread_that_makes_large_transfers_is_left_alone(self):
        for mode in "block", "read":
            # Nothing foretells a thread's very first transfer.
            run = self.measure(*PTRACE, "-D", 150, "-F", 5000, SUBJECT, mode, 0.6)
            self.assertEqual(run.status, 0, mode)
            self.assertIn("large transfers", run.findings["untraced"]["cause"])

    def test_names_outlast_the_first_thread(self):
        self.assertEqual(self.measure(*PTRACE, STRICT, "main-exits", 0.4).hottest("executing")["module"], str(STRICT))

    def test_a_library_at_a_closed_ones_address_has_its_own_name(self):
        copies = [str(shutil.copy(PROGRAMS / "libplugin.so", self.folder / name)) for name in ("a.so", "b.so")]
        spots = self.measure(*PTRACE, STRICT, "reload", 0.5, *copies).result["hotspots"]
        first, second = (sum(spot["seconds"] for spot in spots if spot["module"] == path) for path in copies)
        self.assertGreater(second, first / 2)


class OthersSuites(Case):
    def test_the_quick_set(self):
        script = Path(__file__).resolve().parents[2] / "bench/harmless.py"
        done = subprocess.run([sys.executable, "-B", script, BUILD, "--quick"], capture_output=True, text=True, timeout=600)
        if done.returncode == 77:
            raise unittest.SkipTest(done.stdout.strip())
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
