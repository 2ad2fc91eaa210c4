"""Encodings against ocperf, libpfm4, the kernel's tables and the installed perf."""

import csv
import os
import re
import subprocess
from itertools import groupby
from pathlib import Path

from harness import CATALOGS, SHARED, Case, ids, needs_perf, needs_shared, needs_x86, unpack_machine

ORACLES = SHARED / "oracles/encodings"


def rows_of(path):
    with open(path) as file:
        return list(csv.DictReader(file))


@needs_shared
class Oracles(Case):
    def answers(self, spellings, *options):
        answers = self.json("event", *options, "-", input="\n".join(spellings))
        self.assertEqual([answer["input"] for answer in answers], spellings)
        return answers

    def check_both_ways(self, rows, *options, prefix=""):
        for row, answer in zip(rows, self.answers([prefix + row["name"] for row in rows], *options)):
            repair = 1 << 24 if row["name"] == "UOPS_EXECUTED.CORE_CYCLES_NONE" else 0
            self.assertEqual((answer["config"], answer["config1"]), (hex(int(row["config"], 16) | repair), row["config1"]), row)
        for row, answer in zip(rows, self.answers(["config={config},config1={config1}".format(**row) for row in rows], *options)):
            self.assertIn((prefix + row["name"]).upper(), map(str.upper, answer["names"]))

    def test_ocperf(self):
        for path in ORACLES.glob("ocperf/*.csv"):
            with self.subTest(path.stem):
                rows = [{**row, "config": row["config"] or "0x400", "config1": row["config1"] or "0x0"} for row in rows_of(path)]
                self.check_both_ways(rows, "--catalog", CATALOGS, "--force-cpu", path.stem.removesuffix("-matrix"))

    @needs_x86
    def test_libpfm(self):
        for path in ORACLES.glob("libpfm4/*.csv"):
            # Only an Arm build of libpfm4 has Arm's tables, so here the catalogs answer. tests/arm checks the rest.
            if path.stem in ("arm_ac9", "arm_ac15"):
                continue
            with self.subTest(path.stem):
                rows = rows_of(path)
                if path.stem.startswith("arm"):
                    known = {e["name"].upper() for e in self.json("list", "--catalog", CATALOGS, "--force-cpu", path.stem)["events"]}
                    rows = [row for row in rows if row["name"] in known]
                    answers = self.answers([f"{path.stem}::{row['name']}" for row in rows], "--catalog", CATALOGS)
                    self.assertEqual([answer["config"] for answer in answers], [row["config"] for row in rows])
                else:
                    self.check_both_ways(rows, "--force-cpu", path.stem, prefix=f"{path.stem}::")

    def test_the_kernels_generic_events(self):
        cpus = {"lioncove": "lnl-core", "skymont": "lnl-atom", "pmuv3": "neoverse-v1"}
        for core, rows in groupby(rows_of(SHARED / "generic-events.csv"), lambda row: row["uarch"]):
            rows = list(rows)
            for row, answer in zip(rows, self.answers([row["generic"] for row in rows], "--force-cpu", cpus.get(core, core))):
                extra = re.search("config1=(0x[0-9a-f]+)", row["source"])
                if row["config_hex"] == "unsupported":
                    self.assertIn("generic-unmapped", ids(answer), row)
                else:
                    self.assertEqual((answer["config"], answer["config1"]), (row["config_hex"], extra[1] if extra else "0x0"), row)

    def test_every_file_loads(self):
        status = self.json("catalog", "status", "--all", "--catalog", CATALOGS, "--force-cpu", "skx")
        self.assertEqual(status["findings"], [])
        files = [path for path in CATALOGS.rglob("*") if path.suffix in (".json", ".tsv") or path.name == "mapfile.csv"]
        not_events = [path for path in files if path.name in ("cpus.json", "mapping.json") or path.name.endswith("schema.json")]
        self.assertEqual(sum(catalog["files"] for catalog in status["catalogs"]), len(files) - len(not_events))

    def test_every_cpu_of_intels_mapfile_has_a_name_and_events(self):
        for cpu in sorted({row["Family-model"] for row in rows_of(CATALOGS / "intel-perfmon/mapfile.csv")}):
            status = self.json("catalog", "status", "--catalog", CATALOGS / "intel-perfmon", "--force-cpu", cpu)
            self.assertEqual((status["findings"], status["sources"][0]["kind"]), ([], "Intel perfmon"), cpu)
            self.assertNotEqual(status["cpu"], status["id"])

    def test_other_architectures(self):
        for cpu, name, config in ("0x00800200", "PM_RUN_INST_CMPL", "0x500fa"), ("0x489-0x8000000000000007-0x1", "FW_MISALIGNED_STORE",
                                                                                 "0x8000000000000001"):
            [answer] = self.answers([name], "--catalog", CATALOGS, "--force-cpu", cpu)
            self.assertEqual((answer["config"], answer["names"][0]), (config, name))

    def test_the_recipes_agree_with_the_catalogs(self):
        table = (Path(__file__).resolve().parents[2] / "data/events.txt").read_text().splitlines()
        names = sorted({line.split()[0] for line in table if "|" in line and not line.startswith("#")})
        # The vendors' files leave these unnamed, or name them otherwise on some cores.
        own = re.compile(r"UOPS_DISPATCHED.STALL_CYCLES|.*_DEP_STALL.*|ISSUE_NO_.*|INST_OUT_OF.*|CPU_CLK_UNHALTED.*|CPU_CYCLES|mem-loads")
        checked = 0
        for cpu in self.json("list", "--cpus")["cpus"]:
            listed = self.json("list", "--events", "--force-cpu", cpu["name"])["events"]
            ours = [event["name"] for event in listed if event["source"] == "whystall's recipes" and event["name"] in names]
            options = ["--force-cpu", cpu["name"]]
            if not ours or "no-catalog" in ids(self.json("catalog", "status", "--catalog", CATALOGS, *options)):
                continue
            for mine, theirs in zip(self.answers(ours, *options), self.answers(ours, "--catalog", CATALOGS, *options)):
                vendors = {code["pmu"]: code for code in theirs["codes"] or [theirs]}
                for code in mine["codes"] or [mine]:
                    with self.subTest(cpu=cpu["name"], event=mine["input"]):
                        vendor = vendors[code["pmu"]]
                        if not own.fullmatch(mine["input"]) and not code["architectural"]:
                            self.assertNotEqual(vendor["source"], "whystall's recipes")
                            self.assertEqual(code["config"], vendor["config"])
                            checked += 1
        self.assertGreater(checked, 300)

    @needs_perf
    @needs_x86
    def test_the_installed_perf_on_mocked_machines(self):
        common = ["r01c301b1", "cycles:k", "LLC-load-misses", "dTLB-stores", "l1d-loads:u", "cpu/event=0x3c,cmask=2,inv,edge/u",
                  "cpu/instructions/"]
        cases = {"cascadelake": ("GenuineIntel-6-55-7", ["cycle_activity.stalls_l3_miss:u", "frontend_retired.dsb_miss", "mem-loads",
                                                         "ocr.all_data_rd.l3_hit.any_snoop", "cpu_clk_unhalted.thread_any"]),
                 "haswell": ("GenuineIntel-6-3C-3", ["cycle_activity.stalls_ldm_pending", "mem_trans_retired.load_latency_gt_64"]),
                 "sapphirerapids": ("GenuineIntel-6-8F-8", ["exe_activity.bound_on_loads", "slots", "cpu/uops_issued.any,cmask=3/"]),
                 "zen2": ("AuthenticAMD-23-31-0", ["ex_ret_fus_brnch_inst", "cpu/event=0x1a0,umask=0x1e/", "ls_dispatch.ld_dispatch"])}
        for machine, (cpuid, own) in cases.items():
            file = SHARED / f"machines/{machine}.txt"
            mocked = {**os.environ, "SYSFS_PATH": unpack_machine(file, self.folder / machine), "PERF_CPUID": cpuid}
            for answer in self.answers(common + own, "--machine", file, "--catalog", CATALOGS):
                with self.subTest(machine=machine, event=answer["input"]):
                    self.assertEqual(self.perfs(answer["input"], mocked),
                                     {key: int(value, 16) for key, value in answer["attr"].items() if value != "0x0"})
                    if answer["fields"] and answer["config"]:
                        self.assertEqual(self.perfs(answer["perf"], mocked).get("config", 0), int(answer["config"], 16) & ~0x530000)

    def perfs(self, event, env):
        text = subprocess.run(["perf", "stat", "-vv", "-e", event, "true"], env=env, capture_output=True, text=True).stderr
        self.assertIn("perf_event_attr:", text)
        block = text.split("perf_event_attr:")[1].split("-----")[0]
        fields = re.findall(r"^ +(?:\{ bp_addr, )?(type|config1?|exclude_(?:user|kernel|hv))(?: \})? +(\w+)", block, re.MULTILINE)
        return {key: int(value, 0) for key, value in fields if int(value, 0)}
