"""The kinds of program that people have."""

import os
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

from harness import (NOBODY, PROGRAMS, PTRACE, SOURCES, SUBJECT, WHYSTALL, Case, has_run_for, line_of, needs_root, needs_timer,
                     place, refusing, status_of, wait_until)


class Shapes(Case):
    def test_children_pipelines_and_plugins(self):
        cases = {"fork": ("coin", [SUBJECT, "fork", 0.4]),
                 "exec": ("coin", ["env", SUBJECT, "branch", 0.4]),
                 "pipeline": ("division", ["sh", "-c", f"echo | {SUBJECT} divide 0.4 | cat"]),
                 "static": ("division", [PROGRAMS / "subject-static", "divide", 0.4]),
                 "dlopen": ("plugin", [SUBJECT, "plugin", 0.4, PROGRAMS / "libplugin.so"]),
                 "1,000 threads": ("coin", [SUBJECT, "many-threads", 0.8])}
        for options in [], PTRACE:
            for name, (tag, command) in cases.items():
                with self.subTest(name, options=options):
                    run = self.measure(*options, *command)
                    spot = next(s for s in run.result["hotspots"] if s["cause"] not in ("waiting", "kernel"))
                    self.assertIn(line_of(tag), map(place, spot["frames"]), run.report)

    @needs_timer
    def test_an_orphans_time_counts(self):
        time = self.measure("sh", "-c", f"({SUBJECT} divide 0.4 &) | cat").result["time"]
        self.assertAlmostEqual(time["cpu_s"], 0.4, delta=0.06)

    def test_static_memcpy_names_its_caller(self):
        spot = self.measure(PROGRAMS / "subject-static", "memcpy", 0.5).hottest("memory")
        self.assertEqual(place(spot["callers"][0]), line_of("memcpy"))

    def test_stripped_then_with_a_debug_file(self):
        program = self.copy(SUBJECT)
        subprocess.run(["objcopy", "--only-keep-debug", program, f"{program}.debug"], check=True)
        subprocess.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={program}.debug", program], check=True)
        self.assertEqual(place(self.measure(program, "divide", 0.3).hottest("arithmetic")), line_of("division"))

        shutil.copy(PROGRAMS / "subject-static", f"{program}.debug")  # another build's
        run = self.measure(program, "divide", 0.3)
        spot = run.hottest("arithmetic")
        self.assertEqual((spot["function"], spot["line"], spot["module"]), (None, None, program))
        self.assertIn("div", spot["instruction"])
        self.assertIn(f"subject+{spot['address']}", run.report)
        self.assertIn("no-debug-info", run.findings)

    def test_split_and_compressed_debug_information(self):
        source = self.folder / "a.cpp"
        source.write_text(f'#include "{SOURCES}/work.hpp"\nint main() {{ subject::chase(64, 0.3); }}\n')
        subprocess.run(["g++", "-std=c++20", "-O2", "-g", "-gsplit-dwarf", source, "-o", "split"], cwd=self.folder, check=True)
        self.assertEqual(self.measure(self.folder / "split").hottest("l1")["function"], "subject::follow")
        next(self.folder.glob("*.dwo")).unlink()
        self.assertIn(".dwo", self.measure(self.folder / "split").findings["no-debug-info"]["cause"])
        packed = self.copy(SUBJECT)
        if subprocess.run(["objcopy", "--compress-debug-sections=zstd", packed], capture_output=True).returncode != 0:
            self.skipTest("objcopy has no zstd")
        self.assertEqual(place(self.measure(packed, "divide", 0.3).hottest("arithmetic")), line_of("division"))

    def test_generated_code(self):
        run = self.measure(SUBJECT, "jit", 0.4, "named")
        os.unlink(f"/tmp/perf-{run.stdout.strip()}.map")
        self.assert_share(run, "l1", 50)
        self.assertEqual(run.hottest("l1")["function"], "JS:*walk list")
        self.assertIn("unnamed-jit-code", self.measure(SUBJECT, "jit", 0.4).findings)

    @unittest.skipUnless(shutil.which("node"), "node is not installed")
    def test_node(self):
        script = ("function toss(){let x=1,n=0;for(let i=0;i<1e6;i++){x=(Math.imul(x,1664525)+1013904223)|0;n+=x>>>9}return n}"
                  "for(const end=process.cpuUsage().user+8e5;process.cpuUsage().user<end;)toss();console.log(process.pid)")
        run = self.measure("node", "--perf-basic-prof", "-e", script, cwd=self.folder)
        os.unlink(f"/tmp/perf-{run.stdout.strip()}.map")
        self.assertIn("toss", run.hottest("executing")["function"])

    def test_deleted_binary_still_has_names(self):
        self.assertEqual(place(self.measure(self.copy(SUBJECT), "vanish", 0.4).hottest("branch")), line_of("coin"))

    def test_corrupt_binary_is_named_and_still_judged(self):
        program = Path(self.copy(SUBJECT))
        program.write_bytes(program.read_bytes()[:-1000])  # cuts into the section table
        run = self.measure(program, "divide", 0.3)
        self.assert_share(run, "arithmetic", 60)
        self.assertIn(str(program), run.findings["unreadable-binary"]["what"])

    def test_odd_names_stay_text(self):
        program = self.folder / 'a "b"\x1b[31m\udcff'
        shutil.copy(PROGRAMS / "subject-static", program)
        run = self.measure("--per-thread", program, "divide", 0.3)
        self.assertNotIn("\x1b", run.report)
        self.assertTrue(run.hottest()["module"].endswith('a "b"\x1b[31m\ufffd'))

    @needs_timer
    def test_lost_samples_are_reported(self):
        # The program stops the sampler, which is its parent, so that the buffer overflows.
        run = self.measure("sh", "-c", f"kill -STOP $PPID; {SUBJECT} divide 0.5; kill -CONT $PPID; {SUBJECT} divide 0.4")
        self.assertGreater(run.result["sampling"]["lost"], 100)
        self.assertIn("lost-samples", run.findings)
        self.assertGreater(run.percent["arithmetic"], 50)


class Rights(Case):
    def test_sanitized_program_runs_untraced(self):
        run = self.measure(*PTRACE, PROGRAMS / "subject-sanitized", "divide", 0.3)
        self.assertEqual((run.status, run.result["sampling"]["samples"]), (0, 0))
        self.assertIn("sanitizer", run.findings["untraced"]["cause"])
        self.assertNotIn("too-short", run.findings)

    @needs_root
    def test_setuid_program_keeps_its_rights(self):
        if os.statvfs(self.folder).f_flag & os.ST_NOSUID:
            self.skipTest("the temporary folder is mounted nosuid")
        program = self.copy(shutil.which("id"))
        os.chown(program, NOBODY - 1, -1)
        os.chmod(program, 0o4755)
        run = self.measure(*PTRACE, program, "-u", user=NOBODY)
        self.assertEqual(run.stdout, f"{NOBODY - 1}\n")
        self.assertIn("setuid", run.findings["untraced"]["cause"])
        nested = self.measure(*PTRACE, "sh", "-c", f"for i in $(seq 200); do {program} -u; done", user=NOBODY)
        self.assertEqual(set(nested.stdout.split()), {str(NOBODY - 1)})

    def test_times_remain_when_everything_is_refused(self):
        run = self.measure(SUBJECT, "divide", 0.3, wrapper=refusing("both"))
        self.assertEqual((run.status, run.result["sampling"]["sampler"], run.percent["memory"]), (0, "none", None))
        self.assertAlmostEqual(run.result["time"]["cpu_s"], 0.3, delta=0.05)
        self.assertEqual([f["id"] for f in run.result["findings"] if f["remedy"]][:2], ["denied", "denied"])

    @needs_timer
    def test_bursts_stand_in_when_only_ptrace_is_refused(self):
        run = self.measure(SUBJECT, "branch", 0.5, wrapper=refusing("ptrace"))
        self.assert_share(run, "branch", 45)
        self.assertIn("ptrace", run.findings["denied"]["what"])


class Attaching(Case):
    def busy_process(self):
        process = self.start(SUBJECT, "divide", 60)
        wait_until(lambda: has_run_for(process.pid, 0.05))
        return process

    def assert_left_running(self, process):
        status = status_of(process.pid)
        self.assertEqual((status["State"][0], status["TracerPid"]), ("R", "0"))

    def test_for_the_length_of_a_command(self):
        process = self.busy_process()
        for options in [], PTRACE + ["--no-replay"]:
            with self.subTest(options):
                run = self.measure(*options, "-p", process.pid, "--", "sleep", 1)
                self.assert_left_running(process)
                if run.result["sampling"]["sampler"] == "none":
                    self.assertIn("ptrace_scope", run.report)
                    continue
                self.assertEqual(place(run.hottest("arithmetic")), line_of("division"))
                self.assertLess(run.result["time"]["cpu_s"], run.result["time"]["elapsed_s"] + 0.03)
                if options:
                    self.assertEqual(run.result["sampling"]["bursts"], 0)

    def test_until_interrupted(self):
        process = self.busy_process()
        watcher = self.start(WHYSTALL, "--method", "sampled", "--save", self.saved, "-p", process.pid)
        wait_until(lambda: has_run_for(process.pid, 0.7))
        watcher.send_signal(signal.SIGINT)
        run = self.finish(watcher)
        self.assertEqual(run.status, 0)
        self.assertGreater(run.result["time"]["cpu_s"], 0.2)
        self.assert_left_running(process)

    def test_the_clock_stops_when_the_processes_have_ended(self):
        first, second = (self.start(SUBJECT, "divide", seconds) for seconds in (0.4, 0.8))
        time = self.measure("-p", f"{first.pid},{second.pid}", "--", "sleep", 4).result["time"]
        self.assertLess(time["elapsed_s"], 3.5)
        self.assertGreater(time["cpu_s"], 0.9)

    def test_until_the_process_ends(self):
        process = self.start(SUBJECT, "divide", 0.6)
        self.assertGreater(self.measure("-p", process.pid).result["time"]["cpu_s"], 0.2)
        self.assertEqual(process.wait(), 0)
