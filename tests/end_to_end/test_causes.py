"""Each cause is named, with its line and its evidence."""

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
        self.assertAlmostEqual(spot["observed"]["footprint_bytes"] / 2**20, 64, delta=24)
        self.assertIn("prefetch", run.report)

    def test_coin_toss_branch_by_every_route(self):
        routes = {"default": ([], []), "ptrace": ([], refusing("perf")),
                  "perf bursts": (["--no-replay"], []), "ptrace bursts": (["--no-replay"], refusing("perf"))}
        for name, (options, wrapper) in routes.items():
            with self.subTest(name):
                run = self.measure(*options, SUBJECT, "branch", 0.6, wrapper=wrapper)
                self.assert_share(run, "branch", 45)
                spot = run.hottest("branch")
                self.assertEqual(place(spot), line_of("coin"))
                self.assertAlmostEqual(spot["observed"]["miss_percent"], 50, delta=12)
                if options:
                    self.assertGreater(run.result["sampling"]["bursts"], 0)
                    self.assertEqual(run.result["sampling"]["replays"], 0)
                if wrapper:
                    self.assertEqual(run.result["sampling"]["sampler"], "ptrace")
                    self.assertIn("seccomp", run.findings["denied"]["cause"])

    def test_miss_inside_a_compare(self):
        self.assert_share(self.measure(SUBJECT, "compare", 0.6), "memory", 65)

    def test_division(self):
        run = self.measure(SUBJECT, "divide", 0.4)
        self.assert_share(run, "arithmetic", 60)
        self.assertEqual(place(run.hottest("arithmetic")), line_of("division"))

    def test_shared_counter(self):
        run = self.measure(SUBJECT, "contend", 0.5)
        self.assert_share(run, "sync", 60)

    def test_library_hot_spot_names_its_caller(self):
        for options in [], PTRACE:
            with self.subTest(options):
                spot = self.measure(*options, SUBJECT, "memcpy", 0.6).hottest("memory")
                self.assertIn("libc.so", spot["module"])
                self.assertEqual(place(spot["callers"][0]), line_of("memcpy"))

    def test_document_is_consistent(self):
        result = self.measure(SUBJECT, "phases", 0.2).result
        self.assertEqual((result["schema"], result["method"], result["counts"]), (1, "sampled", []))
        nodes = result["breakdown"]
        for parent, whole in [(None, 100)] + [(n["name"], n["percent"]) for n in nodes if n["name"] in ("backend", "memory")]:
            self.assertAlmostEqual(sum(n["percent"] for n in nodes if n["parent"] == parent), whole, places=3)
        self.assertTrue(all(0 < node["margin"] < 40 for node in nodes))
        percents = [spot["percent"] for spot in result["hotspots"]]
        self.assertEqual(percents, sorted(percents, reverse=True))
        self.assertLessEqual(sum(percents), 100.01)
        self.assertAlmostEqual(result["time"]["cpu_s"], 0.4, delta=0.08)


class OutsideUserMode(Case):
    def check_kernel(self, *options, **how):
        subject = self.copy(SUBJECT)
        cases = ("faults", "page-faults", "fault"), ("read", "system-calls", "read"), ("calls", "system-calls", "getppid")
        for mode, situation, tag in cases:
            with self.subTest(mode):
                run = self.measure(*options, subject, mode, 0.8, **how)
                spot = run.hottest("kernel")
                self.assertEqual((spot["observed"]["situation"], place(spot)), (situation, line_of(tag)), run.report)
                if mode != "faults":
                    self.assert_cause(run, "kernel")

    @needs_x86
    def test_kernel_time(self):
        self.check_kernel()

    @needs_x86
    def test_kernel_time_through_ptrace(self):
        self.check_kernel(*PTRACE)

    @needs_x86
    @needs_root
    def test_kernel_time_as_an_ordinary_user(self):
        self.check_kernel(user=NOBODY, group=NOBODY)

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
    def test_phases(self):
        parts = self.measure("-I", 200, SUBJECT, "phases", 0.7).result["parts"]
        judged = [part for part in parts if part["samples"] >= 40]
        largest = [max(part["breakdown"], key=lambda n: (n["name"] != "backend") * n["percent"])["name"] for part in judged]
        self.assertEqual((largest[0], largest[-1]), ("branch", "arithmetic"))
        self.assertAlmostEqual(parts[1]["time_s"], 0.4)

    @needs_x86
    def test_the_same_code_is_judged_per_thread(self):
        parts = self.measure("--per-thread", SUBJECT, "threads", 0.8).result["parts"]
        causes = {part["scope"].split("-")[0]: part["verdict"]["cause"] for part in parts}
        self.assertEqual((causes["far"], causes["near"]), ("memory", "l1"))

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
        self.assertGreater(pooled.percent["arithmetic"], 50)
        self.assertEqual(pooled.result["runs"], 20)

    @needs_timer
    def test_rate(self):
        self.assertAlmostEqual(self.measure("-F", 4000, SUBJECT, "divide", 0.3).result["sampling"]["samples"], 1200, delta=300)
