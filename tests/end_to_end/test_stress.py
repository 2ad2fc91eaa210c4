"""Whatever the program or the machine does: no hang, no stopped orphan, no half-written file, no wrong number in silence."""

import json
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

from harness import FIXTURES, NOBODY, PTRACE, SUBJECT, WHYSTALL, Case, line_of, needs_root, place, status_of, wait_until

# Does what a profiler or a debugger does, and prints whether it saw every signal.
OWN_SIGNALS = """
import os, signal, time
seen = {signal.SIGPROF: 0, signal.SIGTRAP: 0}
for number in seen:
    signal.signal(number, lambda number, frame: seen.__setitem__(number, seen[number] + 1))
signal.setitimer(signal.ITIMER_PROF, 0.005, 0.005)
for _ in range(300):
    sum(range(50_000))
    os.kill(os.getpid(), signal.SIGTRAP)
signal.setitimer(signal.ITIMER_PROF, 0)
print(seen[signal.SIGTRAP], seen[signal.SIGPROF] > 5)
"""


def limit(what, value):
    return lambda: resource.setrlimit(what, (value, value))


class Programs(Case):
    def test_a_storm_of_short_processes(self):
        storm = ["sh", "-c", "i=0; while [ $i -lt 10000 ]; do /bin/true; i=$((i + 1)); done; echo $i"]
        run = self.measure(*storm)
        self.assertEqual((run.status, run.stdout), (0, "10000\n"), run.report)
        self.assertGreater(run.result["time"]["cpu_s"], 10_000 * 50e-6)  # no process starts faster, and the shell alone takes far less
        done = self.whystall("stat", "-x,", "-e", "page-faults", *storm)
        self.assertGreater(int(done.stderr.split(",")[0]), 10_000 * 20)

    def test_a_thousand_threads_with_few_descriptors(self):
        for options in [], PTRACE:
            run = self.measure(*options, SUBJECT, "many-threads", 0.6, preexec_fn=limit(resource.RLIMIT_NOFILE, 64))
            self.assertEqual((run.status, place(run.hottest("branch"))), (0, line_of("coin")), run.report)

    def test_its_own_sigprof_and_sigtrap(self):
        for options in [], PTRACE, [*PTRACE, "--no-replay"]:
            run = self.measure(*options, sys.executable, "-c", OWN_SIGNALS)
            self.assertEqual((run.status, run.stdout), (0, "300 True\n"), run.report)

    @needs_root
    def test_a_setuid_program_keeps_its_rights(self):
        program = Path(self.copy(shutil.which("id")))
        program.chmod(0o4755)
        if subprocess.check_output([program, "-u"], user=NOBODY) != b"0\n":
            self.skipTest("setuid has no effect in the temporary folder")
        for options in [], PTRACE:
            done = self.whystall(*options, "sh", "-c", f"for i in $(seq 200); do {program} -u; done", user=NOBODY)
            self.assertEqual((done.returncode, done.stdout), (0, "0\n" * 200), done.stderr)


class Machines(Case):
    def test_any_limit_on_descriptors_gives_a_result_or_names_the_limit(self):
        for most in range(5, 17):
            for command in ["run", "--save", self.saved], ["stat", "--save", self.saved]:
                with self.subTest(most=most, command=command[0]):
                    self.saved.unlink(missing_ok=True)
                    done = self.whystall(*command, SUBJECT, "branch", 0.15, preexec_fn=limit(resource.RLIMIT_NOFILE, most))
                    self.assertIn(done.returncode, (0, 2, 125, 126), done.stderr)
                    is_whole = done.returncode == 0 and (command[0] == "stat" or "subject::mispredict" in self.saved.read_text())
                    if not is_whole:
                        self.assertRegex(" ".join(done.stderr.split()), "open files|ulimit -n")

    @needs_root
    def test_no_locked_memory(self):
        subject = self.copy(SUBJECT)
        runs = [self.start(self.copy(WHYSTALL) if number == 0 else self.folder / "whystall", subject, "branch", 0.7, user=NOBODY,
                           preexec_fn=limit(resource.RLIMIT_MEMLOCK, 0)) for number in range(4)]
        for process in runs:
            self.assertRegex(process.communicate(timeout=120)[1], "subject::mispredict|perf_event_mlock_kb")
            self.assertEqual(process.returncode, 0)

    def test_a_file_that_cannot_be_finished_leaves_the_old_one(self):
        self.saved = self.folder / "page.html"
        for command in (["run", "--save", self.saved, "true"], ["run", "--html", self.saved, "true"], ["doctor", "--dump", self.saved],
                        ["run", "--record", self.saved, "true"],
                        ["report", "--html", self.saved, FIXTURES / "results/schema-1-sampled.json"]):
            with self.subTest(command):
                self.saved.write_text("old")
                done = self.whystall(*command, preexec_fn=limit(resource.RLIMIT_FSIZE, 200))
                self.assertEqual((done.returncode, self.saved.read_text()), (125, "old"), done.stderr)
                self.assertIn("too large", done.stderr)
                self.assertEqual(list(self.folder.iterdir()), [self.saved])

    def test_a_closed_pipe(self):
        reading, writing = os.pipe()
        os.close(reading)
        self.addCleanup(os.close, writing)
        for command in ["list"], ["doctor"], ["report", FIXTURES / "results/schema-1-sampled.json"]:
            done = subprocess.run([WHYSTALL, *command], stdout=writing, stderr=subprocess.PIPE, timeout=60)
            self.assertIn(done.returncode, (-signal.SIGPIPE, 125), done.stderr)
        # The report is lost, and the result is not.
        for command in ["run"], ["stat", "-I", "20"]:
            self.saved.unlink(missing_ok=True)
            subprocess.run([WHYSTALL, *command, "--save", self.saved, SUBJECT, "branch", "0.1"], stderr=writing, timeout=60)
            self.assertEqual(json.loads(self.saved.read_text())["exit_status"], 0)

    def test_sigkill_at_any_moment(self):
        generator = random.Random(1)
        for turn in range(40):
            self.saved.unlink(missing_ok=True)
            options = [[], PTRACE, [*PTRACE, "--no-replay"], ["--no-replay"]][turn % 4]
            process = self.start(WHYSTALL, *options, "--save", self.saved, "sh", "-c", f"echo $$; exec {SUBJECT} threads 0.1")
            program = int(process.stdout.readline())
            victim = process.pid if turn % 8 < 4 else int(status_of(program)["PPid"])
            time.sleep(generator.uniform(0, 0.2))
            subprocess.run(["kill", "-KILL", str(victim)], capture_output=True)
            wait_until(lambda: self.has_ended(program))
            process.communicate(timeout=60)
            self.assertLessEqual(set(self.folder.iterdir()), {self.saved})
            if self.saved.exists():
                self.assertEqual(json.loads(self.saved.read_text())["exit_status"], 0)

    @staticmethod
    def has_ended(pid):
        try:
            return status_of(pid)["State"].startswith("Z")
        except (FileNotFoundError, ProcessLookupError):
            return True


class Limits(Case):
    def refused(self, *arguments):
        done = self.whystall(*arguments, preexec_fn=limit(resource.RLIMIT_AS, 300 << 20))
        self.assertEqual(done.returncode, 2, done.stderr)
        return " ".join(done.stderr.split())

    def test_huge_files_are_refused_unread(self):
        with open(self.saved, "wb") as file:
            file.truncate(8 << 30)
        for command in ["explain"], ["report"], ["compare", self.saved], ["doctor", "--machine"]:
            with self.subTest(command):
                self.assertRegex(self.refused(*command, self.saved), r"\d+ [MG]iB")

    def test_deep_nesting_is_refused(self):
        self.saved.write_text('{"schema": 1, "a": ' + "[" * 500_000 + "]" * 500_000 + "}")
        self.assertRegex(self.refused("report", self.saved), "deep|nest")
        self.assertRegex(self.refused("stat", "-e", "{" * 50_000 + "cycles" + "}" * 50_000, "true"), "group|long")

    def test_too_little_memory_is_said(self):
        self.saved.write_text("     1.000100000,1500,,cycles,999,100.00,,\n" * 2_000_000)
        done = self.whystall("explain", self.saved, preexec_fn=limit(resource.RLIMIT_AS, 70 << 20))
        self.assertEqual((done.returncode, "memory" in done.stderr), (125, True), done.stderr)
