"""The code keeps the order of docs/architecture.md."""

import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
USES = {name: set(uses.split()) for name, uses in re.findall(r"^whystall_folder\((\w+)(?: USES ([a-z ]+))?",
                                                             (ROOT / "src/CMakeLists.txt").read_text(), re.MULTILINE)}


def reach(folder):
    return {folder}.union(*map(reach, USES[folder]))


def includes_of(folder):
    paths = (ROOT / "src" / folder).rglob("*.?pp")
    return [(path, header) for path in paths for header in re.findall(r'#include [<"](.+)[>"]', path.read_text())]


class Order(unittest.TestCase):
    def test_a_folder_includes_only_what_it_may_use(self):
        self.assertEqual({path.name for path in (ROOT / "src").iterdir() if path.is_dir()}, {*USES, "library"})
        for folder in USES:
            for path, header in includes_of(folder):
                self.assertNotIn(header.split("/")[0], USES.keys() - reach(folder), path)

    def test_what_follows_the_recording_has_no_clock_and_no_files(self):
        impure = r"os/|base/(clock|files|folders)|chrono|ctime|fstream|filesystem|unistd|sys/(?!types)"
        for folder in "model", "import", "simulate", "analyse", "diagnose", "export":
            self.assertEqual([found for found in includes_of(folder) if re.match(impure, found[1])], [])

    def test_no_two_types_share_a_name(self):
        """The linker would silently keep the constructors and destructor of only one."""
        texts = [path.read_text() for path in (ROOT / "src").rglob("*.hpp")]
        definition = re.compile(r"^(?:struct|class) (\w+)[^;\n]*{", re.MULTILINE)
        names = [name for text in texts if "namespace whystall {" in text for name in definition.findall(text)]
        self.assertGreater(len(names), 200)
        self.assertEqual({name for name in names if names.count(name) > 1}, set())

    def test_public_headers_need_only_the_standard_library(self):
        for path in (ROOT / "include/whystall").iterdir():
            foreign = set(re.findall(r'#include [<"](?!whystall/)(\w+/.*)[>"]', path.read_text()))
            self.assertEqual(foreign, set(), path)


class Data(unittest.TestCase):
    def test_a_malformed_line_fails_the_build(self):
        cases = [("cores", "\nname: x\nwidht: 4\n"), ("cores", "\nname: x\nwidth: four\n"), ("advice", "a line with no key\n"),
                 ("verdicts", "\ncause: memory\n"), ("hosts", "name: twice\n"), ("cpus", "short | row\n"),
                 ("events", "A | c0 | intel | a\n")]
        for name, text in cases:
            with self.subTest(name), tempfile.TemporaryDirectory() as folder:
                shutil.copytree(ROOT / "data", folder, dirs_exist_ok=True)
                with open(f"{folder}/{name}.txt", "a") as file:
                    file.write(text)
                done = subprocess.run(["cmake", f"-DDATA={folder}", "-P", ROOT / "cmake/check_data.cmake"], capture_output=True, text=True)
                self.assertEqual(done.returncode, 1)
                self.assertRegex(done.stderr, rf"data/{name}.txt:\d+: ")
