"""The analysis of committed recordings: each cause is named, with its line and its evidence. Nothing here is timed."""

from harness import Case


def tag(spot):
    """The tag that ends a hot spot's line in tests/programs."""
    return spot["source"].rpartition("// [")[2].rstrip("]")


class UserMode(Case):
    def test_pointer_chase(self):
        run = self.recorded("chase")
        self.assertEqual((run.cause, run.percent["memory"] > 85), ("memory", True))
        spot = run.hottest()
        self.assertEqual(([frame["function"] for frame in spot["frames"]], tag(spot)), (["subject::follow", "subject::chase"], "follow"))
        self.assertEqual(spot["observed"]["situation"], "dependent")
        self.assertAlmostEqual(spot["observed"]["footprint_bytes"] / 2**20, 64, delta=12)
        self.assertIn("prefetch", spot["advice"])

    def test_coin_toss_branch_by_every_route(self):
        for name in "branch", "branch-by-ptrace", "branch-by-bursts", "many-threads", "many-threads-by-ptrace":
            with self.subTest(name):
                run = self.recorded(name)
                self.assertEqual((run.cause, run.percent["branch"] > 55, tag(run.hottest())), ("branch", True, "coin"))
                self.assertAlmostEqual(run.hottest()["observed"]["miss_percent"], 50, delta=5)

    def test_other_causes(self):
        cases = ("compare", "memory", 65), ("divide", "arithmetic", 80), ("pooled", "arithmetic", 70), ("contend", "sync", 80)
        for name, cause, least in cases:
            with self.subTest(name):
                run = self.recorded(name)
                self.assertEqual((run.cause, run.hottest()["cause"]), (cause, cause))
                self.assertGreater(run.percent[cause], least)

    def test_library_hot_spot_names_its_caller(self):
        spot = self.recorded("memcpy").hottest("memory")
        self.assertIn("libc.so", spot["module"])
        self.assertEqual([(caller["function"], round(caller["percent"])) for caller in spot["callers"]], [("subject::copy_memory", 100)])

    def test_document_is_consistent(self):
        result = self.recorded("phases").result
        self.assertEqual((result["schema"], result["method"], result["counts"]), (1, "sampled", []))
        nodes = result["breakdown"]
        for parent, whole in [(None, 100)] + [(n["name"], n["percent"]) for n in nodes if n["name"] in ("backend", "memory")]:
            self.assertAlmostEqual(sum(n["percent"] for n in nodes if n["parent"] == parent), whole, places=3)
        self.assertTrue(all(0 < node["margin"] < 40 for node in nodes))
        percents = [spot["percent"] for spot in result["hotspots"]]
        self.assertEqual(percents, sorted(percents, reverse=True))
        self.assertLessEqual(sum(percents), 100.01)
        in_user_mode = sum(stack["seconds"] for stack in result["stacks"] if stack["cause"] not in ("kernel", "waiting"))
        self.assertAlmostEqual(in_user_mode, result["time"]["user_s"], places=4)


class OutsideUserMode(Case):
    def test_the_line_and_the_reason(self):
        cases = [("read", "kernel", "system-calls", "read"), ("faults", "kernel", "page-faults", "fault"),
                 ("sleep", "waiting", "asleep", "sleep")]
        for name, cause, situation, line in cases:
            with self.subTest(name):
                run = self.recorded(name)
                spot = run.hottest(cause)
                self.assertEqual((run.cause, spot["observed"]["situation"], tag(spot)), (cause, situation, line))

    def test_a_storm_of_short_processes_is_kernel_time(self):
        run = self.recorded("storm")
        self.assertEqual((run.cause, "unsampled-time" in run.findings), ("kernel", True))


class Splits(Case):
    def test_phases(self):
        parts = self.recorded("phases").result["parts"]
        self.assertEqual([(part["time_s"], part["verdict"]["cause"]) for part in parts[:3] + parts[4:7]],
                         [(0.2, "branch"), (0.4, "branch"), (0.6, "branch"), (1, "arithmetic"), (1.2, "arithmetic"), (1.4, "arithmetic")])

    def test_the_same_code_is_judged_per_thread(self):
        causes = {part["scope"].split("-")[0]: part["verdict"]["cause"] for part in self.recorded("threads").result["parts"]}
        self.assertEqual((causes["far"], causes["near"]), ("memory", "l1"))
