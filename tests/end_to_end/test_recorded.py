"""The analysis of committed recordings: each cause is named, with its line and its evidence. Nothing here is timed."""

import gzip
import json
import shutil

from harness import RECORDINGS, Case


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
        self.assertEqual(spot["advice"], run.result["diagnoses"][0]["fix"])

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


class Speeds(Case):
    def test_a_loop_of_known_length_and_speed(self):
        """300 million iterations of 4 instructions, each bound by two multiplications of 3 cycles."""
        run = self.recorded("multiply")
        rows = {row["event"]: row for row in run.result["counts"]}
        for event, truth in ("instructions", 1.2e9), ("cycles", 1.8e9), ("branches", 0.3e9), ("branch-misses", 0):
            row = rows[event]
            self.assertEqual(row["status"], "estimated")
            self.assertLessEqual(abs(row["value"] - truth), row["margin"], event)
            self.assertLess(row["margin"], 0.1 * max(truth, 1e7), event)
        loop, function = run.result["loops"][0], run.result["functions"][0]
        self.assertEqual((loop["function"], round(loop["instructions"], 1), loop["measured"]), ("subject::multiply", 4, True))
        self.assertAlmostEqual(loop["cycles"], 6, delta=0.3)
        self.assertAlmostEqual(function["ipc"], 2 / 3, delta=0.03)
        self.assertEqual(set(run.findings), {"no-pmu"})

    def test_rows_4096_bytes_apart_are_not_executing(self):
        run = self.recorded("column")
        spot = run.hottest()
        self.assertEqual((run.cause, spot["observed"]["situation"], tag(spot)), ("memory", "set-conflict", "column"))
        self.assertLess(run.percent["executing"], 25)

    def test_a_loop_slower_than_the_model_is_unknown_with_its_line(self):
        recording = json.loads(gzip.decompress((RECORDINGS / "multiply.whystall").read_bytes()))
        for trace in recording["profile"]["traces"]:
            trace["pace"]["by_register"] /= 5
        slowed = self.folder / "slowed.whystall"
        slowed.write_bytes(gzip.compress(json.dumps(recording).encode()))
        result = self.json("report", slowed)
        unknown = next(node for node in result["breakdown"] if node["name"] == "unknown")
        self.assertAlmostEqual(unknown["percent"], 80, delta=3)
        self.assertEqual(result["verdict"]["cause"], "unknown")
        self.assertRegex(next(each["what"] for each in result["findings"] if each["id"] == "unexplained"), r"subject\.cpp:\d+")

    def test_merging_shrinks_the_noise_but_not_the_models_error(self):
        def parts(*paths):
            node = next(node for node in self.json("report", *paths)["breakdown"] if node["name"] == "memory")
            return node["noise"], (node["margin"]**2 - node["noise"]**2)**0.5

        copies = [shutil.copy(RECORDINGS / "column.whystall", self.folder / f"{i}.whystall") for i in range(4)]
        (one_noise, one_model), (noise, model) = parts(copies[0]), parts(*copies)
        self.assertAlmostEqual(noise, one_noise / 2, delta=0.01)
        self.assertAlmostEqual(model, one_model, delta=0.01)

    def test_a_recording_without_a_clock_gets_no_counts(self):
        result = self.recorded("divide").result
        self.assertEqual((result["counts"], "loops" in result), ([], False))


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
        self.assertTrue(all(0 < node["margin"] < 40 for part in parts[:7] for node in part["breakdown"]))

    def test_the_same_code_is_judged_per_thread(self):
        causes = {part["scope"].split("-")[0]: part["verdict"]["cause"] for part in self.recorded("threads").result["parts"]}
        self.assertEqual((causes["far"], causes["near"]), ("memory", "l1"))
