"""`stat` on simulated hardware."""

import errno
import json
import os
import re
import subprocess

from harness import FIXTURES, SHARED, needs_perf, needs_shared, needs_x86, unpack_machine
from simulation import DEVICES, Simulated

SERVER, HYBRID, BIG_LITTLE = (FIXTURES / f"machines/{name}.txt" for name in ("server", "hybrid", "big-little"))
FRONTEND, BACKEND, MEMORY = (f"stalled-cycles-{kind}" for kind in ("frontend", "backend", "memory"))


class Stat(Simulated):
    def stat(self, *arguments):
        return self.simulated("stat", *arguments, "true")

    def text(self, *arguments):
        return self.whystall("stat", *self.on, *arguments, "true", env=self.env).stderr


class Counting(Stat):
    def test_twelve_events_take_turns_and_are_scaled(self):
        codes = range(0x1f0, 0x1fc)
        self.simulate(SERVER, rates={code: code * 1e6 for code in codes})
        events = ",".join(f"r{code:x}" for code in codes)
        run = self.stat("-e", events)
        for code in codes:
            self.assertAlmostEqual(run.counts[f"r{code:x}"] / 1e6, code, places=4)
        self.assertEqual((run.report.count("(33.33%)"), run.report.count("[multiplexed]")), (12, 1))
        self.assertEqual(self.stat("--no-scale", "-e", events).counts["r1f2"], 166e6)

    def test_a_group_that_opens_and_never_runs(self):
        self.simulate(SERVER, watchdog=1)
        run = self.stat("-e", "{cycles,branches,branch-misses,cache-misses,cache-references}")
        self.assertEqual({row["status"] for row in run.result["counts"]}, {"not_counted"})
        self.assertIn("nmi_watchdog=0", run.findings["never-scheduled"]["remedy"])

    def test_a_pinned_event_that_loses_the_pmu(self):
        self.simulate(SERVER, counters=1)
        run = self.stat("-e", "branches:D,branch-misses:D")
        self.assertEqual((run.counts, run.findings["never-scheduled"]["events"]),
                         ({"branches:D": 2e8, "branch-misses:D": None}, ["branch-misses:D"]))

    def test_a_group_that_is_too_large_is_split_and_says_so(self):
        self.simulate(SERVER, counters=2)
        run = self.stat("-e", "{branches,branch-misses,cache-misses}")
        self.assertEqual((run.counts["cache-misses"], run.findings["group-split"]["events"]), (1e8, ["cache-misses"]))
        self.assertNotIn("group-split", self.stat("-e", "{branches,branch-misses,cache-misses}:W").findings)

    def test_types_of_core_are_not_counted_twice(self):
        for machine, big, small in (HYBRID, "cpu_core", "cpu_atom"), (BIG_LITTLE, "armv8_cortex_a76", "armv8_cortex_a55"):
            for more in {}, {"counters": 1}, {"old_kernel": 1}:
                with self.subTest(machine.stem, **more):
                    self.simulate(machine, shares={big: 0.75, small: 0.25}, **more)
                    run = self.stat("-e", "task-clock,cycles,branches:u,branch-misses")
                    self.assertEqual([round(run.counts[f"{pmu}/branches/u"], -1) for pmu in (big, small)], [1.5e8, 0.5e8])
                    self.assertEqual("multiplexed" in run.findings, "counters" in more)
                    self.assertEqual(run.report.count("3.000 GHz"), 2)
                    self.assertEqual(self.stat("--hybrid-merge", "-e", "{cycles,branches},branch-misses").counts["branches"], 2e8)
        self.simulate(HYBRID, shares={"cpu_core": 1e-9, "cpu_atom": 1 - 1e-9})
        self.assertEqual(self.stat("-a", "-e", "cycles").counts, {"cpu_core/cycles/": 6e9, "cpu_atom/cycles/": 6e9})

    def test_uncore_units_are_read_once_each_and_summed(self):
        self.simulate(SERVER, rates={0x304: 2**20})
        run = self.stat("-a", "-e", "uncore_imc/cas_count_read/")
        self.assertRegex(run.report, r"128\.00 MiB  uncore_imc/cas_count_read/")
        self.assertEqual([(each["type"], each["pid"], each["cpu"]) for each in self.opened()], [(20, -1, 0), (21, -1, 0)])
        run = self.stat("--no-merge", "-e", "cas_count_read,cycles")
        self.assertEqual((run.counts["uncore_imc_1/cas_count_read/"], list(run.findings)), (64, ["shared-counter"]))

    def test_uncore_counts_the_sockets_of_the_chosen_cpus(self):
        sockets = {f"/sys/devices/system/cpu/cpu{cpu}/topology/physical_package_id": "1" for cpu in (2, 3)}
        self.simulate(SERVER, {**sockets, f"{DEVICES}uncore_imc_0/cpumask": "0,2"}, rates={0x304: 2**20})
        self.assertEqual([self.stat("-C", cpus, "-e", "uncore_imc_0/cas_count_read/").result["counts"][0]["value"]
                          for cpus in ("1", "0,3")], [64, 128])

    def test_json_notes_and_figures_stay_with_their_events(self):
        self.simulate(SERVER, errors={0xc4: errno.EBUSY})
        rows = [json.loads(line) for line in self.text("-j", "-e", "cycles,cpu/event=0xc4,name=mine/").splitlines()]
        self.assertEqual(["note" in row for row in rows], [False, True])
        self.assertEqual(self.text("-x,", "--metric-only", "-e", "{cycles,instructions}:u,{cycles,instructions}:k").count("0.50"), 2)

    def test_scopes(self):
        self.simulate(SERVER)
        for options, expected in (("-A", {"CPU1": 3e9, "CPU2": 3e9, "CPU3": 3e9}), ("--per-core", {"S0-D0-C0": 3e9, "S0-D0-C1": 6e9}),
                                  ("--per-socket", {"S0": 9e9}), ("--per-die", {"S0-D0": 9e9}), ("--per-node", {"N0": 9e9})):
            self.assertEqual({row["scope"]: row["value"] for row in self.stat("-C", "1-3", options, "-e", "cycles").result["counts"]},
                             expected)

    def test_cpus_that_go_offline(self):
        self.simulate(SERVER, unplugged_cpu=2)
        self.assertIn("CPU 2", self.stat("-a", "-e", "cycles").findings["cpu-hotplug"]["what"])
        self.simulate(SERVER, offline_cpu=2)
        run = self.stat("-a", "-e", "cycles")
        self.assertEqual((run.counts["cycles"], list(run.findings)), (9e9, ["partly-counted"]))

    def test_peculiar_kernels(self):
        for quirk, findings in ("old_kernel", []), ("exiting_children", []), ("needs_exclude_guest", ["host-only"]):
            self.simulate(SERVER, **{quirk: 1})
            run = self.stat("-e", "{cycles,instructions},cs")
            self.assertEqual((run.counts, list(run.findings)), ({"cycles": 3e9, "instructions": 1.5e9, "cs": 3000}, findings), quirk)

    def test_top_downs_shares_are_put_behind_slots(self):
        self.simulate(HYBRID, rates={0x8000: 7e8})
        self.assertEqual(self.stat("-e", "cpu_core/topdown-retiring/,cs,cpu_core/topdown-fe-bound/").counts["cpu_core/topdown-retiring/"],
                         7e8)


class Stalls(Stat):
    RATES = {0x400019c: 3e8, 0x18001b1: 1.8e9, 0x140014a3: 1.5e9, 0xc000ca3: 1.2e9, 0x50005a3: 0.9e9, 0x60006a3: 0.75e9}

    def test_as_many_as_fit_and_memory_first(self):
        for hardware, expected in (({"counters": 8}, [FRONTEND, BACKEND, MEMORY]), ({}, [BACKEND, MEMORY]), ({"watchdog": 1}, [MEMORY]),
                                   ({"counters": 2}, [])):
            self.simulate(SERVER, rates=self.RATES, **hardware)
            run = self.stat()
            self.assertEqual([name for name in run.counts if name.startswith("stalled")], expected)
            self.assertEqual(("multiplexed" in run.findings, "left-out" in run.findings), (False, len(expected) < 3))

    def test_detail_has_all_and_the_levels(self):
        self.simulate(SERVER, rates=self.RATES)
        report = self.stat("-d").report
        self.assertEqual(re.findall(r"([\d.]+)% (\w+) cycles idle", report),
                         [("10.00", "frontend"), ("60.00", "backend"), ("50.00", "memory"), ("10.00", "L2"), ("5.00", "L3"),
                          ("25.00", "DRAM")])
        self.assertIn("CYCLE_ACTIVITY.STALLS_MEM_ANY", report)

    def test_csv_and_json_keep_perfs_events_and_name_a_substitute(self):
        self.simulate(SERVER, rates=self.RATES)
        self.assertNotRegex(self.text("-x,"), "stalled|#")
        row, note = self.text("-x,", "-e", BACKEND).splitlines()
        self.assertEqual(row.split(",")[:3], ["1800000000", "", BACKEND])
        self.assertRegex(note, r"^# \[substituted\].*UOPS_EXECUTED.STALL_CYCLES")
        self.assertEqual(json.loads(self.text("-j", "-e", BACKEND))["substitute"], "UOPS_EXECUTED.STALL_CYCLES")

    def test_a_model_is_marked_and_reaches_csv_only_when_asked_for(self):
        self.simulate(BIG_LITTLE, shares={"armv8_cortex_a76": 0.5, "armv8_cortex_a55": 0.5}, rates={0x3: 2e7, 0x17: 4e6})
        event = f"armv8_cortex_a76/{MEMORY}/"
        run = self.stat("-v", "-e", f"cycles,{event}")
        self.assertEqual((run.result["counts"][-1]["status"], run.counts[event]), ("estimated", 4e8))
        self.assertRegex(run.report, r"(?s)= 10\*L1D_CACHE_REFILL \+ 150\*L2D_CACHE_REFILL.*26.67% memory cycles idle +\(estimated\)")
        self.assertRegex(self.text("-x,", "-e", event), r"^<not supported>,.*\n# .*--estimate")
        self.assertRegex(self.text("-x,", "--estimate", "-e", event), r"^400000000,.*\n# \[estimated\]")
        self.assertIn("estimated", json.loads(self.text("-j", "--estimate", "-e", event)))


class Gaps(Stat):
    def test_each_errno(self):
        cases = {errno.ENOENT: "answered: No such file", errno.EINVAL: "answered: Invalid", errno.EACCES: "only user mode|security module",
                 errno.EPERM: "security module", errno.ENXIO: "offcore", errno.EOPNOTSUPP: "not supported", errno.ENODEV: "gVisor",
                 errno.ENODATA: "mem-loads-aux", errno.E2BIG: "too old", errno.EBUSY: "another program", errno.ESRCH: "ended",
                 errno.EBADF: "cgroup", errno.EINTR: "Interrupted", errno.EOVERFLOW: "too large", errno.ENOSYS: "without perf events"}
        for number, expected in cases.items():
            with self.subTest(errno.errorcode[number]):
                self.simulate(SERVER, errors={0xc4: number})
                run = self.stat("-e", "cycles,rc4")
                [finding] = run.result["findings"]
                self.assertEqual((run.status, run.counts, finding["events"]), (0, {"cycles": 3e9, "rc4": None}, ["rc4"]))
                self.assertRegex("{cause} {remedy}".format(**finding), expected)
        self.simulate(SERVER, errors={0xc4: errno.EMFILE})
        self.assertIn("ulimit -Hn", self.text("-e", "rc4"))

    def test_the_smallest_change_of_rights(self):
        cases = [(3, "cycles", 2, 125), (3, "cycles:k", 1, 125), (2, "cycles:k", 1, 125), (2, "msr/tsc/,cs:u", 1, 0), (2, "cycles", 1, 0),
                 (1, "cpu/event=0x3c,any/", 0, 125), (1, "cas_count_read", 0, 125)]
        for paranoid, events, needed, status in cases:
            self.simulate(SERVER, paranoid=paranoid)
            run = self.stat("-e", events)
            self.assertEqual((run.status, run.findings["denied"]["remedy"][-10:]), (status, f"paranoid={needed}"), (paranoid, events))
        self.assertTrue(self.stat("-a").findings["denied"]["remedy"].endswith("paranoid=0"))
        self.simulate(SERVER, paranoid=2)
        self.assertEqual(list(self.stat("-e", "cs,cpu/cycles/,cycles:u").counts), ["cs:u", "cpu/cycles/u", "cycles:u"])

    def test_no_pmu_names_the_host(self):
        for sign, expected in ("VMware, Inc.", "vpmc.enable"), ("Google Compute Engine",
                                                                "--performance-monitoring-unit"), ("", "hypervisor's settings"):
            self.simulate(SERVER, {f"{DEVICES}cpu/type": None, "/sys/class/dmi/id/product_name": sign}, guest=1)
            run = self.stat()
            self.assertEqual((list(run.findings), run.report.count("<not supported>")), (["no-pmu"], 7))
            self.assertRegex(run.findings["no-pmu"]["remedy"], f"--estimate.*{expected}")

    def test_zeros_beside_cycles_give_no_ratio(self):
        self.simulate(SERVER, rates={0xc0: 0, 0xc4: 0, 0xc5: 0}, usual_rate=0)
        run = self.stat()
        self.assertIn("every programmable counter", run.findings["stuck-at-zero"]["cause"])
        self.assertNotRegex(run.report, "per cycle|cycles idle|of all branches")
        self.simulate(SERVER, rates={0x412e: 0})
        self.assertEqual(self.stat("-e", "cycles,cache-misses").findings, {})

    def test_impossible_values(self):
        self.simulate(SERVER, rates={0x18001b1: 4e9, 0xc000ca3: 1e6})
        run = self.stat("-e", f"cycles,{BACKEND},stalled-cycles-l2")
        self.assertEqual([finding["events"] for finding in run.result["findings"] if finding["id"] == "impossible-value"],
                         [[BACKEND], ["stalled-cycles-l2"]])
        self.assertNotIn("cycles idle", run.report)


@needs_shared
class EachMachine(Stat):
    def test_stalled_cycles_everywhere(self):
        special = {"sandybridge-ep": "unreliable-event", "zen2": "estimated", "cortex-a15": "estimated"}
        intel = "alderlake cascadelake haswell icelake-server lunarlake sandybridge-ep sapphirerapids"
        for name in f"{intel} zen2 zen4 neoverse-v1 cortex-a15".split():
            with self.subTest(name):
                self.simulate(SHARED / f"machines/{name}.txt", shares={"cpu_core": 0.5, "cpu_atom": 0.5}, usual_rate=1e6)
                run = self.stat()
                self.assertFalse({"multiplexed", "never-scheduled", "impossible-value", "not-supported"} & set(run.findings), run.report)
                self.assertIn("memory cycles idle", run.report)
                run = self.stat("-e", f"cycles,{FRONTEND},{BACKEND},{MEMORY}")
                self.assertNotIn(None, run.counts.values())
                self.assertIn(special.get(name, "substituted"), run.findings)


@needs_perf
@needs_x86
class BesidePerf(Stat):
    """Both count on the same simulated hardware, so their numbers must be equal too."""

    def test_same_rows(self):
        if os.cpu_count() not in range(2, 5):
            self.skipTest("perf counts on the real machine's CPUs, and the simulated one has 2 to 4")
        self.simulate(SERVER, {"/sys/devices/system/cpu/online": f"0-{os.cpu_count() - 1}"})
        theirs = {**self.env, "SYSFS_PATH": unpack_machine(self.machine, self.folder), "PERF_CPUID": "GenuineIntel-6-55-4"}
        events = "cs,faults,cycles,instructions,branches,branch-misses,cache-references,cache-misses,L1-dcache-loads,L1-dcache-load-misses"
        cases = [["-e", f"task-clock,{events}"], ["-e", "{cycles,instructions}:u,r1f0,cpu/event=0xc4,name=mine/k"],
                 ["-r", "2", "-e", "cycles"],
                 ["-a", "-e", "cycles,instructions,uncore_imc/cas_count_read/"], ["-C", "0,1", "-A", "-e", "cycles,instructions"],
                 ["--no-scale", "-e", "r1f0,r1f1,r1f2,r1f3,r1f4"], ["--all-user", "-e", "cs"]]
        cases += [["-a", f"--per-{scope}", "-e", "cycles,instructions"] for scope in ("core", "die", "socket")]

        def rows(text):
            # perf gives a unit where it has no figure, and rounds the coverage down.
            text = re.sub(r"62\.00", "62.50", re.sub(r'"(\(null\)|Ghz)"', '""', text))
            lines = [re.sub(r"[\d.]+(?=.{0,20}CPUs utilized)", "N", line) for line in text.split("  ! [")[0].splitlines()]
            return [" ".join(line.split()) for line in lines if line.strip() and "seconds" not in line and not line.startswith("#")]

        for options in cases:
            for style in [], ["-x;"], ["-j"]:
                with self.subTest(options=options, style=style):
                    perf = subprocess.run(["perf", "stat", *options, *style, "true"], env=theirs, capture_output=True, text=True).stderr
                    ours = re.sub(r', "note" : .*}', "}", self.text(*options, *style))
                    self.assertEqual(rows(ours), rows(perf))
