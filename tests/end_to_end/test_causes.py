"""Live runs collect what the analysis needs. test_recorded.py checks the analysis itself, on committed recordings."""

import gzip
import json
import os

from harness import NOBODY, PTRACE, SUBJECT, Case, line_of, needs_root, needs_timer, needs_x86, place, refusing


class UserMode(Case):
    def test_pointer_chase(self):
        run = self.measure(SUBJECT, "chase", 0.6)
        self.assert_share(run, "memory", 70)
        spot = run.hottest("memory")
        self.assertEqual([place(frame) for frame in spot["frames"]], [line_of("follow"), line_of("chase")])
        self.assertEqual((spot["function"], place(spot)), ("subject::follow", line_of("follow")))
        self.assertIn("return node->next;", spot["source"])
        self.assertEqual(spot["observed"]["situation"], "dependent")
        self.assertGreater(spot["observed"]["footprint_bytes"], 16 << 20)

    def test_coin_toss_branch_by_every_route(self):
        routes = {"default": ([], []), "ptrace": ([], refusing("perf")), "bursts": (["--no-replay"], [])}
        for name, (options, wrapper) in routes.items():
            with self.subTest(name):
                run = self.measure(*options, SUBJECT, "branch", 0.6, wrapper=wrapper)
                self.assertEqual((run.status, place(run.hottest("branch"))), (0, line_of("coin")), run.report)
                if options:
                    self.assertGreater(run.result["sampling"]["bursts"], 0)
                    self.assertEqual(run.result["sampling"]["replays"], 0)
                if wrapper:
                    self.assertEqual(run.result["sampling"]["sampler"], "ptrace")
                    self.assertIn("seccomp", run.findings["denied"]["cause"])

    def test_library_hot_spot_names_its_caller(self):
        for options in [], PTRACE:
            with self.subTest(options):
                spot = self.measure(*options, SUBJECT, "memcpy", 0.6).hottest("memory")
                self.assertIn("libc.so", spot["module"])
                self.assertEqual(place(spot["callers"][0]), line_of("memcpy"))


class OutsideUserMode(Case):
    def check_kernel(self, modes, *options, **how):
        subject = self.copy(SUBJECT)
        cases = ("faults", "page-faults", "fault"), ("read", "system-calls", "read"), ("calls", "system-calls", "getppid")
        for mode, situation, tag in (case for case in cases if case[0] in modes):
            with self.subTest(mode):
                run = self.measure(*options, subject, mode, 0.8, **how)
                spot = run.hottest("kernel")
                self.assertEqual((spot["observed"]["situation"], place(spot)), (situation, line_of(tag)), run.report)
                if mode == "read":
                    self.assert_cause(run, "kernel")

    @needs_x86
    def test_kernel_time(self):
        self.check_kernel("faults read calls")

    @needs_x86
    def test_kernel_time_through_ptrace(self):
        self.check_kernel("faults calls", *PTRACE)

    @needs_x86
    @needs_root
    def test_kernel_time_as_an_ordinary_user(self):
        self.check_kernel("faults read calls", user=NOBODY, group=NOBODY)

    def test_sleeping(self):
        for options in [], PTRACE:
            with self.subTest(options):
                run = self.measure(*options, SUBJECT, "sleep", 0.4)
                self.assert_cause(run, "waiting")
                self.assertIn("mostly-waiting", run.findings)
                self.assertNotIn("too-short", run.findings)
                self.assertEqual((run.hottest()["observed"]["situation"], place(run.hottest())), ("asleep", line_of("sleep")))

    def test_reasons_for_waiting(self):
        reading, writing = os.pipe()
        self.addCleanup(os.close, reading)
        self.addCleanup(os.close, writing)
        for reason, command in ("locks", [SUBJECT, "lock", 0.4]), ("io", ["sh", "-c", "timeout 0.4 cat; true"]):
            with self.subTest(reason):
                self.assertEqual(self.measure(*command, stdin=reading).result["reasons"][0]["name"], reason)

    def test_starved_of_cpu(self):
        pinned = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
        for _ in range(3):
            self.start(*pinned, SUBJECT, "divide", 30)
        run = self.measure(*pinned, SUBJECT, "divide", 0.3)
        self.assert_cause(run, "waiting")
        self.assertIn("runnable", run.result["verdict"]["text"])
        self.assertIn("cpu-contention", run.findings)


class Splits(Case):
    def test_each_interval_and_thread_gets_its_samples(self):
        result = self.measure("-I", 200, "--per-thread", SUBJECT, "threads", 0.5).result
        intervals = [part for part in result["parts"] if part["time_s"]]
        threads = {part["scope"].split("-")[0]: part["samples"] for part in result["parts"] if not part["time_s"]}
        self.assertAlmostEqual(intervals[1]["time_s"], 0.4)
        self.assertEqual({sum(part["samples"] for part in intervals), sum(threads.values())}, {result["sampling"]["samples"]})
        self.assertGreater(min(threads["far"], threads["near"]), 100)

    def test_delay_leaves_out_the_start(self):
        run = self.measure("-D", 800, "sh", "-c", f"{SUBJECT} branch 0.1; sleep 0.7; {SUBJECT} divide 0.4")
        lines = [place(spot) for spot in run.result["hotspots"]]
        self.assertIn(line_of("division"), lines)
        self.assertNotIn(line_of("coin"), lines)

    def test_delay_past_the_end(self):
        self.assertIn("delay", self.measure("-D", 60000, "true").findings["too-short"]["cause"])

    def test_runs_that_end_before_the_delay_do_not_lower_the_mean(self):
        run = self.measure("-r", 3, "-D", 200, "sh", "-c", "test -e done || { touch done; sleep 0.6; }", cwd=self.folder)
        self.assertGreater(run.result["time"]["elapsed_s"], 0.35)
        self.assertIn("2 of the runs", run.findings["runs-left-out"]["what"])

    def test_short_runs_are_judged_only_when_pooled(self):
        once = self.measure(SUBJECT, "divide", 0.02)
        self.assertEqual((once.cause, once.percent["arithmetic"]), ("unknown", None))
        self.assertIn("-r", once.findings["too-short"]["remedy"])
        pooled = self.measure("-r", 20, SUBJECT, "divide", 0.02)
        self.assertEqual((pooled.result["runs"], place(pooled.hottest("arithmetic"))), (20, line_of("division")))

    @needs_timer
    def test_the_rate_falls_in_every_thread_and_no_time_is_lost(self):
        recording = self.folder / "run.whystall"
        late = f"{SUBJECT} divide 1.5 & {SUBJECT} divide 1.5; wait; {SUBJECT} chase 0.6"
        run = self.measure("--record", recording, "sh", "-c", late)
        profile = json.loads(gzip.decompress(recording.read_bytes()))["profile"]
        user_s = profile["seconds"]["user"]
        self.assertAlmostEqual(user_s / run.result["time"]["user_s"], 1, delta=0.25)
        self.assertAlmostEqual(profile["sampling"]["samples"] / (1000 + (user_s - 1) * 250), 1, delta=0.15)
        self.assertEqual(place(run.hottest("memory")), line_of("follow"))

    @needs_timer
    def test_rate(self):
        self.assertAlmostEqual(self.measure("-F", 4000, SUBJECT, "divide", 0.3).result["sampling"]["samples"], 1200, delta=300)
