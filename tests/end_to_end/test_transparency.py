"""The program behaves as it would without us, and our own faults are told clearly."""

import fcntl
import os
import pty
import re
import signal
import struct
import subprocess
import termios
from pathlib import Path

from harness import PTRACE, SUBJECT, WHYSTALL, Case, has_run_for, status_of, wait_until


class Untouched(Case):
    def test_streams_and_status(self):
        for options in [], PTRACE:
            done = self.whystall(*options, "sh", "-c", "cat; echo oops >&2; exit 42", input="in\n")
            self.assertEqual((done.returncode, done.stdout), (42, "in\n"))
            self.assertTrue(done.stderr.startswith("oops\n"))

    def test_inherited_state(self):
        def prepare():
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
        for probe in ["grep", "^Sig[BIC]", "/proc/self/status"], ["ls", "/proc/self/fd"], ["cat", "/proc/self/limits"], ["env"]:
            alone = subprocess.run(probe, capture_output=True, text=True, preexec_fn=prepare)
            self.assertEqual(self.whystall(*probe, preexec_fn=prepare).stdout, alone.stdout)

    def test_crash(self):
        run = self.measure(SUBJECT, "crash", 0.3)
        self.assertEqual(run.status, 128 + signal.SIGSEGV)
        self.assertIn("killed", run.findings)
        self.assertGreater(run.percent["branch"], 40)

    def test_traps_and_ptrace_stay_the_programs_own(self):
        for mode in "ignore-traps", "block-traps", "traceme":
            for options in ["--no-replay"], PTRACE:
                self.assertEqual(self.measure(*options, SUBJECT, mode, 0.3).status, 0, mode)

    def test_each_signal_arrives_once(self):
        for send in os.kill, os.killpg:
            process = self.start(WHYSTALL, SUBJECT, "signals", 0.5)
            process.stdout.readline()
            for _ in range(10):
                send(process.pid, signal.SIGRTMIN)
            self.assertEqual(process.stdout.readline(), "10\n", send.__name__)

    def test_exec_while_other_threads_are_held(self):
        self.assertEqual(self.whystall(*PTRACE, "-F", 5000, SUBJECT, "reexec", 40).returncode, 0)

    def launched(self, *arguments):
        """whystall's process, and the pid of the program that it measures."""
        *options, mode, seconds = arguments
        script = f"echo $$; exec {SUBJECT} {mode} {seconds}"
        process = self.start(WHYSTALL, "--method", "sampled", "--save", self.saved, *options, "sh", "-c", script)
        return process, int(process.stdout.readline())

    def test_ctrl_c_reports_what_there_is(self):
        process, program = self.launched("divide", 60)
        wait_until(lambda: has_run_for(program, 0.4))
        os.killpg(process.pid, signal.SIGINT)
        run = self.finish(process)
        self.assertEqual(run.status, 130)
        self.assertIn("interrupted", run.findings)
        self.assertGreater(run.percent["arithmetic"], 50)

    def test_the_job_stops_and_continues_with_the_program(self):
        process, _ = self.launched("stop", 0.1)
        self.assertTrue(os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1]))
        process.send_signal(signal.SIGCONT)
        self.assertEqual(self.finish(process).status, 0)

    def test_ctrl_z_stops_the_job(self):
        # In a session of its own the job would be orphaned, and deaf to SIGTSTP.
        for _ in range(5):
            command = ["taskset", "-c", str(min(os.sched_getaffinity(0))), WHYSTALL, "sh", "-c", "echo $$; exec sleep 60"]
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, preexec_fn=os.setpgrp) as process:
                self.addCleanup(self.end_group, process.pid)
                program = int(process.stdout.readline())
                os.killpg(process.pid, signal.SIGTSTP)
                self.assertEqual(os.WSTOPSIG(os.waitpid(process.pid, os.WUNTRACED)[1]), signal.SIGTSTP)
                os.kill(program, signal.SIGKILL)
                self.assertEqual(process.wait(30), 128 + signal.SIGKILL)

    def test_a_signal_to_both_our_processes_ends_the_program(self):
        process, program = self.launched("sleep", 60)
        for ours in int(status_of(program)["PPid"]), process.pid:
            os.kill(ours, signal.SIGTERM)
        self.assertEqual(self.finish(process).status, 128 + signal.SIGTERM)

    def test_the_program_outlives_us(self):
        # Early on, a thread is held much of the time.
        for after_s in 0.01, 0.02, 0.03, 0.04, 0.05, 0.06:
            for options in [], PTRACE:
                process, program = self.launched(*options, "branch", 60)
                wait_until(lambda: has_run_for(program, after_s))
                process.kill()
                wait_until(lambda: has_run_for(program, after_s + 0.15))
                self.assertEqual(status_of(program)["TracerPid"], "0")
                self.assertFalse(self.saved.exists())
                os.kill(program, signal.SIGKILL)

    def test_closed_files_are_seen_at_once(self):
        reading, writing = os.pipe()
        process = self.start(WHYSTALL, "bash", "-c", f"exec >&- {writing}>&-; exec sleep 60", pass_fds=[writing])
        os.close(writing)
        with open(reading) as pipe:
            self.assertEqual((process.stdout.read(), pipe.read()), ("", ""))
        self.assertIsNone(process.poll())


class Faults(Case):
    def test_commands_that_cannot_run(self):
        script = self.folder / "script"
        script.write_text("#!/no/such/shell\n")
        for command, status, words in ("no-such-command", 127, "not found"), (script, 126, "chmod"), (self.folder, 126, "folder"):
            done = self.whystall("--save", self.saved, command)
            self.assertEqual(done.returncode, status)
            self.assertIn(words, done.stderr)
        script.chmod(0o755)
        self.assertIn("interpreter", self.whystall(script).stderr)
        self.assertEqual(list(self.folder.iterdir()), [script])

    def test_unwritable_path_is_found_before_the_run(self):
        for option in "--save", "-o":
            done = self.whystall(option, self.folder / "missing" / "file", "echo", "ran")
            self.assertEqual((done.returncode, done.stdout), (2, ""))
            self.assertIn("missing/file", done.stderr)

    def test_full_disk_loses_no_report(self):
        done = self.whystall("--save", "/dev/full", "-o", self.saved, "true")
        self.assertEqual(done.returncode, 125)
        self.assertIn("No space left", done.stderr)
        self.assertIn("too-short", self.saved.read_text())

    def test_no_such_process(self):
        done = self.whystall("-p", int(Path("/proc/sys/kernel/pid_max").read_text()))
        self.assertEqual(done.returncode, 2)
        self.assertIn("no such process", done.stderr)


class Terminal(Case):
    def on_terminal(self, *arguments, **environment):
        pid, terminal = pty.fork()
        if pid == 0:
            fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
            os.execve(WHYSTALL, [WHYSTALL, *map(str, arguments)], {"PATH": os.environ["PATH"], "TERM": "xterm", **environment})
        output = b""
        try:
            while block := os.read(terminal, 4096):
                output += block
        except OSError:  # how a terminal says that its other side has closed
            pass
        os.close(terminal)
        os.waitpid(pid, 0)
        return output.decode()

    def test_colour_only_where_it_is_wanted(self):
        self.assertIn("\x1b[1m", self.on_terminal("true"))
        self.assertNotIn("\x1b", self.on_terminal("true", NO_COLOR="1"))
        self.assertNotIn("\x1b", self.on_terminal("true", TERM="dumb"))
        self.assertNotIn("\x1b", self.whystall("true").stderr)

    def test_status_line_keeps_out_of_the_output(self):
        output = self.on_terminal("sh", "-c", "printf half; sleep 2.6; echo ' a line'", NO_COLOR="1")
        self.assertRegex(output, r"\x1b\[1;23r\x1b\[24;1H\x1b\[2Kwhystall: \d s")
        self.assertEqual(re.findall(r"\x1b\[[\d;]*r", output)[-1], "\x1b[r")
        self.assertTrue(re.sub("(\x1bD\x1bM)?\x1b7.*?\x1b8", "", output).startswith("half a line\r\n"), output)
