"""Top-down against toplev, the vendors' files and what perf printed on real machines."""

import csv
import json
import random

from harness import CATALOGS, SHARED, needs_shared
from simulation import Simulated

MACHINES = {"snb": "sandybridge-ep", "hsw": "haswell", "skx": "cascadelake", "icx": "icelake-server", "spr": "sapphirerapids"}
SHARES = ["retiring", "bad-spec", "fe-bound", "be-bound", "heavy-ops", "br-mispredict", "fetch-lat", "mem-bound"]
ALIASES = {"slots": 0x400, **{f"topdown-{name}": 0x8000 + 0x100 * number for number, name in enumerate(SHARES)}}
SOURCES = {"intel_json": ["--catalog", CATALOGS / "intel-perfmon"], "kernel_json": ["--catalog", CATALOGS / "linux-pmu-events"]}


def plain(name):
    return name.lower().removeprefix("tma_").replace("l3_miss_bound", "dram_bound")


def code_of(row):
    return ALIASES[row["sysfs_alias"]] if "sysfs_alias" in row else (int(row["config"], 16), int(row["config1"], 16))


def is_close(percent, share):
    # One of Sandy Bridge's formulas gives a count instead of a share, and so grows with the rates.
    scale = 1e3 if share > 1e6 else 1
    return percent is not None and abs(percent / 100 / scale - share) <= 1e-6 * max(1, share)


def without_repeats(counts):
    """perf computes a metric from the counts of its own group, which are printed together and have no event twice."""
    runs = [{}]
    for code, value in counts:
        if code in runs[-1]:
            runs.append({})
        runs[-1][code] = value
    return runs


@needs_shared
class Oracles(Simulated):
    def on_machine(self, cpu, smt, **hardware):
        tsc = {"/sys/bus/event_source/devices/msr/" + name: content for name, content in
               (("type", "77"), ("format/event", "config:0-63"), ("events/tsc", "event=0x00"))}
        self.simulate(SHARED / f"machines/{MACHINES[cpu]}.txt", {**tsc, "/sys/devices/system/cpu/smt/active": str(int(smt))}, **hardware)
        self.on += ["--force-cpu", cpu]

    def tree(self, *options):
        run = self.simulated("run", "--method", "counters", "-l", 6, "--no-ptrace", *options, "true")
        self.last = run
        return {plain(name): percent for name, percent in run.percent.items()}

    def test_toplevs_values_from_both_sources_and_the_recipes(self):
        cases = sorted(SHARED.glob("oracles/topdown/*.json"))
        self.assertEqual(len(cases), 30)
        for path in cases:
            case = json.loads(path.read_text())
            # A thousand times as much, so that whole counts lose nothing when the events take turns.
            rates = {code_of(row): row["count"] * 1e3 for row in case["counts"]}
            self.on_machine(case["cpu"], case["smt"], rates={**rates, 0: float(case["tsc_hz"])}, usual_rate=0)
            for source, options in {**SOURCES, "recipes": []}.items():
                with self.subTest(path.stem, source=source):
                    ours = self.tree(*options)
                    agreed = {plain(node["name"]): node["value"] for node in case["nodes"]
                              if node.get(source) == "agree" or source == "recipes" and plain(node["name"]) in ours}
                    self.assertEqual({name: ours.get(name) for name in agreed if not is_close(ours.get(name), agreed[name])}, {})
                    self.assertTrue(len(agreed) >= 15 or (case["cpu"], source) == ("snb", "intel_json"))

    def test_fewer_groups_than_toplev_and_the_pmu_takes_them_all(self):
        ours = theirs = 0
        for row in csv.DictReader((SHARED / "oracles/scheduling.csv").read_text().splitlines()):
            with self.subTest(**row):
                self.on_machine(row["cpu"], row["smt"] == "on")
                options = ["-l", row["level"], "--catalog", CATALOGS]
                groups = len(self.json("run", *self.on, *options, "--print")["groups"])
                self.assertLessEqual(groups, int(row["groups"]))
                run = self.simulated("run", "--method", "counters", "-a", *options, "true")
                self.assertEqual({each["error"] for each in self.opened()}, {0})
                self.assertEqual({each["status"] for each in run.result["counts"]}, {"counted"})
                self.assertEqual(sum(each["pid"] == -1 and each["leader"] < 0 and each["type"] == 4 for each in self.opened()), groups)
                if int(row["level"]) >= 3:
                    ours, theirs = ours + groups, theirs + int(row["groups"])
        self.assertLessEqual(ours, 0.75 * theirs)

    def trees_of(self, machine, cpu, rates, *options, smt=False):
        # The machine stands in for CPUs of other widths too.
        changes = {"/sys/devices/system/cpu/smt/active": str(int(smt)), "/sys/bus/event_source/devices/armv8_pmuv3_0/caps/slots": None}
        self.simulate(SHARED / f"machines/{machine}.txt", changes, rates=rates, usual_rate=0)
        self.on += ["--force-cpu", cpu]
        return self.tree(*options)

    def test_each_recipe_gives_what_the_catalogs_give(self):
        dice = random.Random(1)
        cpus = {"haswell": "snb jkt ivb ivt hsw hsx bdw bdx", "cascadelake": "skl clx", "icelake-server": "icl icx tgl rkl",
                "sapphirerapids": "spr emr gnr", "alderlake": "adl-core adl-atom mtl-core mtl-atom",
                "lunarlake": "lnl-core lnl-atom arl-core", "zen2": "zen4 zen5 zen6",
                "neoverse-v1": "neoverse-n1 neoverse-n2-r0p2 neoverse-n2 neoverse-n3 neoverse-v1 neoverse-v2 neoverse-v3"}
        for machine, names in cpus.items():
            for cpu in names.split():
                with self.subTest(cpu):
                    plans = [self.json("run", "--force-cpu", cpu, "-l", 3, "--print", *more) for more in ([], ["--catalog", CATALOGS])]
                    events = [event for plan in plans for group in plan["groups"] for event in group["events"]]
                    codes = sorted({int(event["config"], 16) for event in events if event["config"]})
                    rates = {code: dice.uniform(1e11, 2e11) for code in codes}
                    rates.update({0x3c: 1e12, 0x76: 1e12, 0x11: 1e12, 0x400: 5e12})
                    ours, theirs = (self.trees_of(machine, cpu, rates, "-l", 3, *more) for more in ([], ["--catalog", CATALOGS]))
                    self.assertNotIn("recipes", self.last.result["tree_source"])
                    common = [name for name in ours if name in theirs]
                    self.assertGreaterEqual(len(common), len(ours) - 2)
                    for name in common:
                        self.assertAlmostEqual(ours[name], theirs[name], places=3, msg=name)

    def test_what_perf_printed_on_real_machines(self):
        expected = json.loads((SHARED / "perf-output/field/expected.json").read_text())
        seen = set()
        for name, machine, cpu in FIELD:
            with self.subTest(name):
                seen.add(name)
                self.compare_with_perf(expected[name], machine, cpu)
        self.assertEqual(seen, {name for name, file in expected.items() if "oracle" in file.get("tags", [])})

    def compare_with_perf(self, file, machine, cpu):
        other = "cpu_core" if cpu.endswith("atom") else "cpu_atom"
        rows = [row for row in file["counts"] if row["value"] is not None and other not in row["event"]]
        rows = [row for row in rows if row.get("time_s") == rows[0].get("time_s")]
        spellings = [row["event"] for row in rows]
        answers = json.loads(self.whystall("event", "--json", "--force-cpu", cpu, "--catalog", CATALOGS, *spellings).stdout)
        counts = [(int(answer["config"], 16), 1e3 * row["value"]) for row, answer in zip(rows, answers)
                  if answer["config"] and answer["pmu"] != "software"]
        # One file lacks AMD's dispatched operations, and a zero there would pass for a dead counter.
        trees = [self.tree_from({0x7aa: 1e9, **dict(counts), **run}, machine, cpu) for run in without_repeats(counts)]
        compared = 0
        for metric in file["printed_metrics"]:
            name = plain(metric["name"]).removesuffix("_smt").replace(" ", "_")
            is_ours = metric.get("pmu") != other and metric.get("time_s") in (None, rows[0].get("time_s"))
            if name in trees[0] and metric["value"] is not None and is_ours:
                percent, step = (100 * metric["value"], 1) if metric["unit"] == "ratio" else (metric["value"], 0.1)
                self.assertLessEqual(min(abs(tree[name] - percent) for tree in trees), step / 2 + 0.011, name)
                compared += 1
        self.assertGreaterEqual(compared, 2)

    def tree_from(self, rates, machine, cpu):
        # Those perfs estimated a thread's share of its core, and counted recovery for both threads.
        smt = 0x23c in rates and 0x20010d in rates or 0x120030d in rates
        for code in list(rates):
            if code & 0x200000 and code < 2**32 and smt:
                rates[code & ~0x200000] = rates[code] / (1 + rates[0x23c] / rates[0x13c])
        return self.trees_of(machine, cpu, rates, "--thread", "-l", 2, smt=smt)


# Each file, and where it is reproduced.
FIELD = [
    ("adl-hybrid-topdownl1-spread.txt", "alderlake", "adl-core"),
    ("adl-hybrid-topdownl1.txt", "alderlake", "adl-core"),
    ("adl-hybrid-topdownl1.txt", "alderlake", "adl-atom"),
    ("clx-topdown-smt.txt", "cascadelake", "clx"),
    ("clx-topdown-wrapped.txt", "cascadelake", "clx"),
    ("intel-topdownl1-clears-count.txt", "icelake-server", "icx"),
    ("intel-topdownl1-ratios-fenced.txt", "cascadelake", "skl"),
    ("locale-nnbsp-topdown.txt", "cascadelake", "skl"),
    ("n2-topdownl1-quoted.txt", "neoverse-v1", "neoverse-n2-r0p2"),
    ("n2-topdownl1-ratios.txt", "neoverse-v1", "neoverse-n2-r0p2"),
    ("skl-topdown-nan-quoted.txt", "cascadelake", "skl"),
    ("slots-builtin-level1.txt", "icelake-server", "icx"),
    ("snb-topdown-smt.txt", "sandybridge-ep", "snb"),
    ("spr-level2-builtin.txt", "sapphirerapids", "spr"),
    ("spr-topdown-quoted.txt", "sapphirerapids", "spr"),
    ("tgl-topdown-slots-fenced.txt", "icelake-server", "tgl"),
    ("zen-pipeline-interval-locale.txt", "zen4", "zen4"),
    ("zen4-pipeline-level1.txt", "zen4", "zen4"),
    ("zen4-pipeline-level2.txt", "zen4", "zen4"),
]
