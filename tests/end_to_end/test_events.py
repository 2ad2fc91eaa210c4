"""`event`, `list` and `perf`, on the project's own small catalogs and on none."""

import json
import os
import shlex
import subprocess

from harness import FIXTURES, Case, ids, needs_perf, needs_x86, unpack_machine

OWN = ["--catalog", FIXTURES / "catalogs"]
SKX = ["--force-cpu", "skx", *OWN]
SERVER = ["--machine", FIXTURES / "machines/server.txt", *OWN]
# A saved machine keeps the advice the same when the forced CPU is the host's own.
ELSEWHERE = ["--machine", FIXTURES / "machines/server.txt", "--force-cpu"]
HYBRID = ["--machine", FIXTURES / "machines/hybrid.txt", *OWN]


class Event(Case):
    def event(self, options, spelling, status=0):
        [answer] = self.json("event", *options, spelling, status=status)
        self.assertEqual(answer["input"], spelling)
        return answer

    def test_every_spelling_of_one_code(self):
        spellings = ["DEMO.OPS:c2:i1", "demo.ops:cmask=2:inv", "Demo.Ops:c=2:i=1:u", "DEMO:OPS:c2:i1", "r28001f6", "r0x28001f6",
                     "0x28001f6",
                     "cpu/event=0xf6,umask=1,cmask=2,inv/", "cpu/demo.ops,cmask=2,inv=1/k", "cpu/r28001f6/", "cpu/config=0x28001f6/",
                     "event=246,umask=0x01,inv,cmask=2", "demo_ops:c2:i1",
                     "DEMO.OPS/cmask=2,inv/", "DEMO.WAIT/event=0xf6,umask=1,cmask=2,inv/"]
        for answer in self.json("event", *SKX, *spellings):
            self.assertEqual((answer["pmu"], answer["type"], answer["config"], answer["config1"]), ("cpu", 4, "0x28001f6", "0x0"), answer)
            self.assertEqual((answer["names"][0], answer["findings"]), ("DEMO.OPS:c2:i1", []), answer)

    def test_each_reader(self):
        cases = [("skx", "DEMO.WAIT", "0x140014f5", "0x0"), ("skx", "inst_retired.any", "0xc0", "0x0"),
                 ("skx", "DEMO.SLOW_LOAD", "0x1cd", "0x40"), ("skx", "DEMO.FAR", "0x1b7", "0x3f00000001"),
                 ("skx", "DEMO.FAR:ocr_msr_val=0x5", "0x1b7", "0x5"), ("skx", "OFFCORE_RESPONSE.READ.FAR.HIT", "0x1b7", "0x3f803c0001"),
                 ("skx", "offcore_response:request=READ:response=FAR.HIT", "0x1b7", "0x3f803c0001"),
                 ("skx", "UNC_M_DEMO.RD", "0x304", "0x0"),
                 ("adl-atom", "DEMO.OPS", "0x4f8", "0x0"), ("GenuineIntel-6-55-[01234]", "DEMO.OPS", "0x1f6", "0x0"),
                 ("zen4", "demo_fused", "0x1000000d0", "0x0"), ("ivb", "DEMO.TABBED", "0xaf5", "0x0"),
                 ("neoverse-n1", "demo_standard", "0x3b", "0x0"), ("cortex-a9", "DEMO_RETURN", "0x6e", "0x0"),
                 ("0x410fd490", "DEMO_REVISED", "0x102", "0x0"), ("0x411fd490", "DEMO_REVISED", "0x103", "0x0")]
        for cpu, name, *code in cases:
            answer = self.event(["--force-cpu", cpu, *OWN], name)
            self.assertEqual([answer["config"], answer["config1"]], code, (cpu, name))

    def test_what_the_vendor_says(self):
        answer = self.event(SKX, "demo.wait:SUP")
        self.assertEqual([answer[key] for key in ("counters", "counters_smt_off", "errata", "architectural", "perf")],
                         ["0,1", "0,1,2,3", "DEM001", False, "cpu/event=0xf5,umask=0x14,cmask=20/k"])
        self.assertEqual(answer["attr"], {"type": "0x4", "config": "0x140014f5", "exclude_user": "0x1", "exclude_hv": "0x1"})
        self.assertIn("SKX/core.json", answer["source"])
        self.assertTrue(self.event(SKX, "instructions")["architectural"])
        self.assertNotIn("\x1b", self.whystall("event", *SKX, "DEMO.SLOW_LOAD").stdout)

    def test_generic_to_real_with_no_catalog(self):
        answer = self.event(["--force-cpu", "snb"], "stalled-cycles-backend")
        self.assertEqual(answer["fields"], {"event": "0xb1", "umask": "0x1", "cmask": "0x1", "inv": "0x1"})
        self.assertEqual((answer["names"][0], ids(answer)), ("UOPS_DISPATCHED.STALL_CYCLES", ["unreliable-event"]))
        for cpu in "snb", "clx", "spr":
            self.assertEqual(self.event(["--force-cpu", cpu], "ref-cycles")["names"][0], "CPU_CLK_UNHALTED.REF_TSC")
        self.assertIn("CPU_CLK_UNHALTED.REF_TSC", self.event(["--force-cpu", "hsw"], "event=0x00,umask=0x03")["names"])
        unmapped = self.event(["--force-cpu", "zen4"], "LLC-load-misses")
        self.assertEqual((unmapped["config"], ids(unmapped)), (None, ["generic-unmapped"]))
        left_to_the_kernel = self.event(["--force-cpu", "zen4"], "node-prefetch-misses")
        self.assertEqual((left_to_the_kernel["attr"]["type"], left_to_the_kernel["attr"]["config"]), ("0x3", "0x10206"))

    def test_stalled_cycles_with_no_catalog(self):
        cases = [("clx", "frontend", "IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE"), ("clx", "backend", "UOPS_EXECUTED.STALL_CYCLES"),
                 ("clx", "memory", "CYCLE_ACTIVITY.STALLS_MEM_ANY"), ("hsw", "memory", "CYCLE_ACTIVITY.STALLS_LDM_PENDING"),
                 ("spr", "memory", "EXE_ACTIVITY.BOUND_ON_LOADS"), ("neoverse-v1", "memory", "STALL_BACKEND_MEM")]
        for cpu, kind, name in cases:
            answer = self.event(["--force-cpu", cpu], f"stalled-cycles-{kind}")
            self.assertEqual((answer["names"][0], ids(answer)[-1]), (name, "substituted"))
        model = self.event(["--force-cpu", "cortex-a15"], "stalled-cycles-backend")
        self.assertEqual((ids(model), model["config"]), (["generic-unmapped", "estimated"], None))
        self.assertEqual([code["config"] for code in model["codes"]], ["0x3", "0x17"])

    def test_the_kernels_alias_outranks_the_table(self):
        answer = self.event(SERVER, "ref-cycles")
        self.assertEqual((answer["config"], ids(answer)), ("0x13c", ["kernel-differs"]))
        self.assertEqual(ids(self.event(SERVER, "bus-cycles")), ["kernel-differs", "generic-unmapped"])

    def test_pasted_register_value(self):
        answer = self.event(["--force-cpu", "clx"], "r01c301b1")
        self.assertEqual((answer["names"][0], answer["config"], ids(answer)), ("UOPS_EXECUTED.STALL_CYCLES", "0x1c301b1", ["ignored-bits"]))
        self.assertRegex(answer["findings"][0]["what"], "user.*kernel.*enable")

    def test_lint(self):
        cases = [("DEMO.NONE", "0x18002f6", "inv-without-cmask"), ("r8002f6", "0x8002f6", "inv-without-cmask"),
                 ("DEMO.OPS:i1", "0x8001f6", "inv-without-cmask"), ("r1000000001f6", "0x1000000001f6", "dropped-bits"),
                 ("DEMO.OPS:u0x80", "0x80f6", "unknown-event"), ("ref-cycles:c1", "0x1000300", "unknown-event"),
                 ("DEMO.OPS:ldlat=3", "0x1f6", "dropped-bits"), ("event=0xf6,umask=2,config=0x1f6", "0x1f6", "repeated-term"),
                 ("r01fe", "0x1fe", "unknown-event"), ("DEMO.OLD", "0x1f7", "deprecated-event"), ("r1f7", "0x1f7", "deprecated-event")]
        for spelling, config, finding in cases:
            answer = self.event(SKX, spelling)
            self.assertEqual((answer["config"], ids(answer)), (config, [finding]), spelling)

    def test_mistakes_are_named_and_the_rest_is_answered(self):
        cases = {"DEMO.WIAT": "did you mean DEMO.WAIT", "cylces": "did you mean cycles", "DEMO.OPS:zz": "'zz' is not a modifier",
                 "cpu/event=0x1ff/": "does not fit", "DEMO.WIDE": "does not fit", "cpu/event=1,bogus=2/": "no term 'bogus'",
                 "cpu/event=1x/": "not a number", "cpu/event=1": "not closed", "{cycles": "not closed", "nothing/event=1/": "no PMU",
                 "x" * 5000: "limit of 4096", "cycles:pppp": "not a modifier", "demo_fused": "zen4 has it",
                 "CYCLE_ACTIVITY.STALLS_LDM_PENDING": "hsw.* it.* nearest here is CYCLE_ACTIVITY.STALLS_MEM_ANY"}
        *failed, good = self.json("event", *SKX, *cases, "cycles", status=2)
        for answer, expected in zip(failed, cases.values()):
            self.assertIsNone(answer["config"])
            self.assertRegex("{cause} {remedy}".format(**answer["findings"][0]), expected)
        self.assertEqual(good["config"], "0x3c")
        self.assertIn("whystall catalog update --force-cpu spr", self.whystall("event", *ELSEWHERE, "spr", "DEMO.OPS").stdout)
        self.assertIn("list --cpus", self.whystall("event", "--force-cpu", "z80", "cycles").stderr)

    @needs_x86
    def test_libpfm_needs_no_variables_and_heeds_none(self):
        answers = self.json("event", "snb::ARITH:FPU_DIV", "amd64_fam17h_zen2::RETIRED_INSTRUCTIONS:u",
                            "skx::UOPS_EXECUTED:THREAD:c=2:i:pp",
                            env={**os.environ, "LIBPFM_FORCE_PMU": "knl"})
        self.assertEqual([answer["perf"] for answer in answers],
                         ["cpu/event=0x14,umask=0x1,cmask=1,edge=1/", "cpu/event=0xc0/u", "cpu/event=0xb1,umask=0x1,cmask=2,inv=1/pp"])
        self.assertEqual(self.event(["--force-cpu", "knl"], "recycleq.ld_splits")["source"], "libpfm4")
        self.assertEqual(ids(self.event(["--force-cpu", "spr"], "TOPDOWN.BAD_SPEC_SLOTS")), ["unreliable-event"])
        self.assertEqual(self.event(["--force-cpu", "spr"], "r400")["names"][0], "TOPDOWN.SLOTS")
        self.assertIsNone(self.event(SERVER, "rapl::RAPL_ENERGY_PKG", status=2)["config"])
        self.assertEqual(self.event(SERVER, "skx_unc_imc1::UNC_M_DEMO:RD")["type"], 21)
        self.assertEqual(self.event(SERVER, "perf::PERF_COUNT_HW_CACHE_L1D:READ:MISS")["attr"]["config"], "0x10000")

    def test_hybrid_uncore_and_others(self):
        self.assertEqual([(code["pmu"], code["type"], code["config"]) for code in self.event(HYBRID, "demo.ops")["codes"]],
                         [("cpu_core", 4, "0x1f6"), ("cpu_atom", 9, "0x4f8")])
        self.assertEqual(self.event(HYBRID, "cpu_atom/cycles/")["attr"]["config"], "0x900000000")
        for spelling in "unc_m_demo.rd", "cas_count_read", "imc/event=4,umask=3/", "uncore_imc_*/cas_count_read/":
            answer = self.event(SERVER, spelling)
            self.assertEqual((answer["pmu"], answer["units"], answer["names"]), ("uncore_imc", 2, ["UNC_M_DEMO.RD", "cas_count_read"]))
        absent = self.event(SKX, "UNC_IIO_DEMO")
        self.assertEqual((absent["config"], absent["perf"]), (None, "uncore_iio/event=0x83,umask=0x4,ch_mask=0x1,fc_mask=0x7/"))
        self.assertEqual(self.event([], "mem:0x1000/8:w")["attr"],
                         {"type": "0x5", "config": "0x0", "config1": "0x1000", "config2": "0x8", "bp_type": "0x2"})
        self.assertEqual(self.event([], "cs")["names"], ["context-switches"])

    def test_lists_and_standard_input(self):
        answers = self.json("event", *SKX, "-", input="\ufeffcycles\r\n\r\n# note\r\n {demo.ops,r3c}:u,event=1,umask=2,cs")
        self.assertEqual([answer["input"] for answer in answers], ["cycles", "demo.ops:u", "r3c:u", "event=1,umask=2", "cs"])


class List(Case):
    def names(self, *arguments):
        return {event["name"]: event for event in self.json("list", *arguments)["events"]}

    def test_names_and_descriptions_of_events_and_metrics(self):
        self.assertEqual(list(self.names(*SKX, "demo", "STALL")), ["DEMO.WAIT", "Demo_Stall_Share"])
        self.assertEqual(list(self.names(*SKX, "demo", "l3*miss")), ["DEMO.WAIT"])
        self.assertEqual(self.names(*SKX, "--metrics")["Demo_Stall_Share"]["formula"], '100 * "DEMO.WAIT" / "DEMO.OPS:c1"')
        self.assertEqual(("DEMO.OLD" in self.names(*SKX), "DEMO.OLD" in self.names(*SKX, "--deprecated")), (False, True))

    def test_marks(self):
        events = self.names(*SERVER)
        self.assertEqual([events[name]["countable"] for name in ("DEMO.OPS", "DEMO.WIDE", "UNC_M_DEMO.RD", "UNC_IIO_DEMO", "bus-cycles")],
                         [True, False, True, False, False])
        self.assertIn("+ INST_RETIRED.ANY  [architectural]", self.whystall("list", *SERVER, "inst_ret").stdout)
        self.assertIn("catalog update --force-cpu zen5", self.whystall("list", *ELSEWHERE, "zen5", "stall").stderr)

    def test_pmus_and_cpus(self):
        self.assertEqual([(pmu["name"], pmu["kind"]) for pmu in self.json("list", *SERVER, "--pmus")["pmus"]],
                         [("cpu", "core"), ("msr", "other"), ("uncore_imc_0", "shared"), ("uncore_imc_1", "shared")])
        self.assertEqual([cpu["id"] for cpu in self.json("list", "--cpus", "cascade")["cpus"]], ["GenuineIntel-6-55-7"])


class Perf(Case):
    def command(self, options, line):
        done = self.whystall("perf", "--print", *options, *shlex.split(line))
        self.assertEqual(done.returncode, 0, done.stderr)
        return " ".join(shlex.split(done.stdout)[1:])

    def test_translation(self):
        ops, wait = "cpu/event=0xf6,umask=0x1,name=demo.ops/", "cpu/event=0xf5,umask=0x14,cmask=20,{}name=DEMO.WAIT{}"
        cases = {"stat -e demo.ops,cycles:u ls -e demo.ops": f"stat -e {ops},cycles:u ls -e demo.ops",
                 "stat -aedemo.ops -o demo.ops --event={demo.ops,r3c}:k": f"stat -ae{ops} -o demo.ops --event={{{ops},r3c}}:k",
                 "--no-pager stat record -x , -e demo.ops": f"--no-pager stat record -x , -e {ops}",
                 "record -g -e DEMO.WAIT:pp x": "record -g -e " + wait.format("period=2000003,", "_pp/pp") + " x",
                 "top -e DEMO.WAIT -F 99": "top -e " + wait.format("", "/") + " -F 99",
                 "record -e demo.slow_load": "record -e cpu/event=0xcd,umask=0x1,ldlat=0x40,period=2003,name=demo.slow_load/pp",
                 "stat --rep 3 --ev Cycles:u,demo.ops": f"stat --rep 3 --ev cycles:u,{ops}",
                 "stat -e unc_m_demo.rd": "stat -e uncore_imc/event=0x4,umask=0x3,name=unc_m_demo.rd/"}
        for line, expected in cases.items():
            self.assertEqual(self.command(SERVER, line), expected)

    def test_all_else_is_untouched(self):
        for line in ("report -e demo.ops", "--version", "stat -e sched:sched_switch,cs,msr/tsc/,cpu/event=0x3c,period=9/,new.name -- ls",
                     "record -e intel_pt/cyc=1/u,x.o,sdt_a:b", "stat -e {", "stat -e"):
            self.assertEqual(self.command(SERVER, line), line)

    def test_a_hybrid_gets_a_group_for_each_pmu(self):
        self.assertEqual(self.command(HYBRID, "stat -e {demo.ops,cycles}"),
                         "stat -e {cpu_core/event=0xf6,umask=0x1,name=cpu_core_demo.ops/,cpu_core/event=0x3c,name=cpu_core_cycles/},"
                         "{cpu_atom/event=0xf8,umask=0x4,name=cpu_atom_demo.ops/,cpu_atom/event=0x3c,name=cpu_atom_cycles/}")
        self.assertIn("{cpu_atom/cycles/}", self.command(HYBRID, "stat -e {cpu_atom/cycles/,demo.wait}"))
        self.assertIn("cpu_atom/stalled-cycles-backend/", self.command(HYBRID, "stat -e {stalled-cycles-backend,demo.ops}"))

    def test_perf_gets_the_arguments_and_the_environment_and_gives_the_status(self):
        fake = self.folder / "perf"
        fake.write_text('#!/bin/sh\nprintf "%s|" "$@" "$LIBPFM_ENCODE_INACTIVE"; exit 7\n')
        fake.chmod(0o755)
        done = self.whystall("perf", *SKX, "stat", "-e", "ARITH:DIVIDER_ACTIVE", "a b", "$(x)",
                             env={**os.environ, "PATH": str(self.folder)})
        self.assertEqual((done.returncode, done.stdout.split("|")[3:]), (7, ["a b", "$(x)", "", ""]))
        fake.unlink()
        self.assertEqual(self.whystall("perf", "stat", env={**os.environ, "PATH": str(self.folder)}).returncode, 127)

    @needs_perf
    def test_the_installed_perf_accepts_it_and_keeps_the_names(self):
        mocked = {**os.environ, "SYSFS_PATH": unpack_machine(SERVER[1], self.folder)}
        events = "DEMO.WAIT,demo.far:u,stalled-cycles-backend,event=0xf6,umask=1"
        command = json.loads(self.whystall("perf", "--json", *SERVER, "stat", "-x;", "-e", events, "true").stdout)["command"]
        done = subprocess.run(command, env=mocked, capture_output=True, text=True)
        if "perf_event_paranoid" in done.stderr:
            self.skipTest("perf may not count here")
        self.assertEqual([line.split(";")[2].split(":")[0] for line in done.stderr.splitlines()],
                         ["DEMO.WAIT", "demo.far_u", "stalled-cycles-backend", "event_0xf6_umask_1"], done.stderr)
