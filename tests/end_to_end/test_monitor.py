"""`monitor`, down to a query in Prometheus."""

import json
import os
import re
import resource
import shutil
import signal
import subprocess
import unittest
import urllib.error
import urllib.parse
from pathlib import Path

from harness import FIXTURES, SUBJECT, WHYSTALL, needs_root, needs_timer, needs_x86, wait_until
from servers import ask, free_port, listens
from simulation import Simulated

SHIPPED = Path(__file__).resolve().parents[2] / "packaging/prometheus"
needs_prometheus = unittest.skipUnless(all(map(shutil.which, ("prometheus", "promtool", "prometheus-node-exporter"))),
                                       "Prometheus is not installed")


def totals(update):
    return {each["target"]: {cause: seconds for method in each["methods"].values() for cause, seconds in method["seconds"].items()}
            for each in update["targets"]}


class Monitor(Simulated):
    def setUp(self):
        super().setUp()
        self.file = self.folder / "whystall.prom"

    def updates(self, *arguments, **options):
        done = self.whystall("monitor", "--json", *arguments, **options)
        self.assertEqual(done.returncode, 0, done.stderr)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def text(self):
        return self.file.read_text() if self.file.exists() else ""

    def test_seconds_only_grow_and_add_up_to_the_cpu_time(self):
        busy = self.start(SUBJECT, "branch", "2")
        series = [next(iter(totals(update).values())) for update in self.updates("-p", busy.pid, "-I", "200")]
        for before, after in zip(series, series[1:]):
            self.assertTrue(all(after[cause] >= seconds for cause, seconds in before.items()))
        self.assertTrue(1.3 < sum(series[-1].values()) < 2.1, series[-1])

    @needs_timer
    def test_a_scripts_later_children(self):
        script = self.start("sh", "-c", f"sleep 1; {SUBJECT} branch 2; sleep 0.3")
        seconds, = totals(self.updates("-p", script.pid, "-I", 300)[-1]).values()
        self.assertGreater(seconds["branch"], 0.4, seconds)

    def test_a_processs_last_period(self):
        seconds, = totals(self.updates("-p", self.start(SUBJECT, "branch", 2).pid, "-I", 4000)[-1]).values()
        self.assertGreater(sum(seconds.values()), 1.3, seconds)

    def test_by_counters(self):
        self.simulate(FIXTURES / "machines/server.txt", {"/sys/devices/system/cpu/smt/active": "0"},
                      rates={0x3c: 1e9, 0x19c: 2.8e9, 0x10e: 4e8, 0x2c2: 4e8, 0x10d: 1e3})
        target, = self.updates(*self.on, "-p", self.start(SUBJECT, "branch", "9").pid, "-I", "300", "--count", "3",
                               env=self.env)[-1]["targets"]
        seconds = target["methods"]["counters"]["seconds"]
        self.assertAlmostEqual(seconds["fetch"] / sum(seconds.values()), 0.7, delta=0.1)

    def test_the_whole_machine_and_the_limit_on_labels(self):
        # -a attaches to any busy process that it sees. In a PID namespace it sees only ours.
        confined = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc", *([] if os.geteuid() == 0 else ["--map-root-user"])]
        if subprocess.run([*confined, "true"], capture_output=True).returncode != 0:
            self.skipTest("a PID namespace is refused here")
        script = '"$1" branch 9 & "$2" monitor --json -a -p $! --max-targets 1 -I 300 --count 3; exit $?'
        done = subprocess.run([*confined, "sh", "-c", script, "sh", SUBJECT, WHYSTALL], capture_output=True, text=True, timeout=120)
        self.assertEqual(done.returncode, 0, done.stderr)
        found = totals(json.loads(done.stdout.splitlines()[-1]))
        self.assertEqual(set(found), {"all", "other"})
        self.assertGreater(sum(found["all"].values()), 0.2)

    def test_a_file_that_cannot_be_written_does_not_stop_it(self):
        monitor = self.start(WHYSTALL, "monitor", "-p", self.start("sleep", 120).pid, "-I", "100", "-o", self.file)
        wait_until(self.text)
        sampler = int(Path(f"/proc/{monitor.pid}/task/{monitor.pid}/children").read_text())
        resource.prlimit(sampler, resource.RLIMIT_FSIZE, (10, resource.RLIM_INFINITY))
        while "not-written" not in monitor.stderr.readline():
            self.assertIsNone(monitor.poll())
        self.assertIn("whystall_failed_writes_total 0", self.text())
        resource.prlimit(sampler, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        wait_until(lambda: "whystall_failed_writes_total 0" not in self.text())
        monitor.send_signal(signal.SIGTERM)
        self.assertEqual((monitor.wait(30), os.listdir(self.folder)), (0, ["whystall.prom"]))

    @needs_root
    def test_new_cgroups_are_picked_up_and_their_names_stay_text(self):
        root = next((line.split()[1] for line in Path("/proc/self/mounts").read_text().splitlines() if " cgroup2 " in line), "/none")
        if not os.access(root, os.W_OK):
            self.skipTest("no cgroup can be made here")
        group = Path(os.fsdecode(os.fsencode(f'{root}/whystall-{os.getpid()}-"a\\b') + b"\xff"))
        self.start(WHYSTALL, "monitor", "--method", "sampled", "-G", f"whystall-{os.getpid()}-*", "-I", "200", "-o", self.file)
        wait_until(lambda: "no-targets" in self.text())
        group.mkdir()
        self.addCleanup(group.rmdir)
        (group / "cgroup.procs").write_text(str(self.start(SUBJECT, "branch", "30").pid))
        label = re.escape(f'target="/whystall-{os.getpid()}-\\"a\\\\b%FF",cause="branch",method="sampled"}} ')
        wait_until(lambda: re.search(label + r"(0\.[2-9]|[1-9])", self.text()))

    @needs_prometheus
    def test_the_shipped_rules(self):
        for action in ["check", "rules", "rules.yml"], ["test", "rules", FIXTURES / "prometheus/rules_test.yml"]:
            done = subprocess.run(["promtool", *action], capture_output=True, text=True, cwd=SHIPPED)
            self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    @needs_x86
    @needs_prometheus
    def test_a_query_tells_memory_from_branches(self):
        exporter, server = free_port(), free_port()
        programs = {cause: self.start(SUBJECT, mode, "60").pid for cause, mode in (("memory", "chase"), ("branch", "branch"))}
        self.start(WHYSTALL, "monitor", "-p", ",".join(map(str, programs.values())), "-I", "500", "-o", self.file)
        (self.folder / "prometheus.yml").write_text(json.dumps({"scrape_configs": [
            {"job_name": "node", "scrape_interval": "1s", "static_configs": [{"targets": [f"127.0.0.1:{exporter}"]}]}]}))
        self.start("prometheus-node-exporter", "--log.level=error", f"--web.listen-address=127.0.0.1:{exporter}",
                   "--collector.disable-defaults",
                   "--collector.textfile", f"--collector.textfile.directory={self.folder}")
        self.start("prometheus", "--log.level=error", f"--web.listen-address=127.0.0.1:{server}",
                   f"--config.file={self.folder}/prometheus.yml",
                   f"--storage.tsdb.path={self.folder}/data")
        query = urllib.parse.quote("topk by (target) (1, rate(whystall_cpu_seconds_total[5s]) > 0.05)")

        def leading_causes():
            try:
                rows = ask(server, f"/api/v1/query?query={query}")["data"]["result"] if listens(server) else []
            except urllib.error.HTTPError:  # it is still starting
                return {}
            return {row["metric"]["cause"]: int(row["metric"]["target"].split("-")[-1]) for row in rows}
        wait_until(lambda: leading_causes() == programs)
        checked = subprocess.run(["promtool", "check", "metrics"], input=self.text(), capture_output=True, text=True)
        self.assertEqual((checked.returncode, checked.stdout + checked.stderr), (0, ""))
