"""Instructions without counters: `stat --estimate`, `stat --exact`, and the gate of `compare`."""

import json
import os
import shutil
import unittest

from harness import SUBJECT, Case, Run, ids, needs_x86, refusing

needs_valgrind = unittest.skipUnless(shutil.which("valgrind"), "Valgrind is not installed")


def loop(millions):
    return f"{SUBJECT} multiply {millions}"


class Counting(Case):
    def stat(self, *arguments, **options):
        done = self.whystall("stat", "--save", self.saved, *arguments, **options)
        self.assertTrue(self.saved.exists(), done.stderr)
        return Run(done, self.saved)


class Estimated(Counting):
    @needs_x86
    def test_only_the_option_fills_the_rows(self):
        command = ["-e", "cycles,instructions,branches,branch-misses,L1-dcache-loads", *loop(200).split()]
        plain, estimated = (self.stat(*option, *command, wrapper=refusing("perf")) for option in ([], ["--estimate"]))
        self.assertEqual(set(plain.counts.values()), {None})
        self.assertIn("--estimate", plain.findings["denied"]["remedy"])
        self.assertEqual({(row["status"], row["margin"] > 0) for row in estimated.result["counts"]}, {("estimated", True)})
        self.assertAlmostEqual(estimated.counts["instructions"] / estimated.counts["branches"], 4, delta=0.1)
        self.assertIn("insn per cycle", estimated.report)

    @needs_x86
    def test_the_gate(self):
        def gate(first, second):
            return self.whystall("compare", "--json", "--no-causes", "-r", 4, "--instructions", "--fail-if-slower", "50%",
                                 loop(first), loop(second))

        more, fewer = gate(40, 400), gate(100, 40)
        self.assertEqual((more.returncode, fewer.returncode), (1, 0), more.stdout + fewer.stdout)
        self.assertIn("more instructions", json.loads(more.stdout)["verdict"])

    def test_a_saved_result_without_instructions_is_refused(self):
        self.stat("-e", "task-clock", "true")
        done = self.whystall("compare", "--instructions", self.saved, "true")
        self.assertEqual(done.returncode, 2)
        self.assertIn("no count", done.stderr)


class Exact(Counting):
    def count(self, script):
        return self.stat("--exact", "sh", "-c", script).counts["instructions"]

    @needs_valgrind
    @needs_x86
    def test_each_instruction_counts_once_across_forks_and_execs(self):
        self.assertEqual(self.count(loop(2)) - self.count(loop(1)), 4_000_000)
        script = "{0}; ({0}; true) | cat; exec {0}"
        self.assertAlmostEqual(self.count(script.format(loop(2))) - self.count(script.format(loop(1))), 12_000_000, delta=2000)

    @needs_valgrind
    def test_the_program_keeps_its_output_and_status_and_nothing_is_left(self):
        temporary = self.folder / "100%p"
        temporary.mkdir()
        run = self.stat("--exact", "sh", "-c", "cat; exit 3", input="text", env={**os.environ, "TMPDIR": str(temporary)})
        self.assertEqual((run.stdout, run.status, run.result["counts"][0]["status"]), ("text", 3, "counted"))
        self.assertEqual((ids(run.result), list(temporary.iterdir())), (["under-valgrind"], []))

    @needs_valgrind
    def test_a_count_that_lacks_a_process_is_not_shown(self):
        done = self.whystall("stat", "--exact", "sh", "-c", "sh -c 'kill -9 $PPID'; true")
        self.assertEqual(done.returncode, 125, done.stderr)
        self.assertIn("killed", done.stderr)

    @needs_valgrind
    def test_the_gate_finds_half_a_percent(self):
        answer = self.json("compare", "--no-causes", "--exact", "--fail-if-slower", "0.2%", loop(10), loop(10.05), status=1)
        self.assertAlmostEqual(answer["instructions"]["ratio"], 1.005, delta=0.0005)
        self.stat("--exact", *loop(10).split())
        answer = self.json("compare", "--no-causes", "--exact", "--fail-if-slower", "0.2%", self.saved, loop(10))
        self.assertNotIn("different-counts", ids(answer))

    def test_what_it_cannot_do_is_named(self):
        cases = [([SUBJECT], {"PATH": str(self.folder)}, 125, "Valgrind is not installed"),
                 (["-I", 100, "true"], {}, 2, "cannot go with"), (["-e", "cycles", "true"], {}, 2, "cannot go with"),
                 ([], {}, 2, "needs a command")]
        for arguments, environment, status, cause in cases:
            done = self.whystall("stat", "--exact", *arguments, env={**os.environ, **environment})
            self.assertEqual(done.returncode, status, done.stderr)
            self.assertIn(cause, " ".join(done.stderr.split()))
