"""The names of data, in the code of each compiler that is installed. tests/programs/data marks the lines and their answers."""

import random
import re
import shutil
import subprocess

from harness import BUILD, SOURCES, Case, needs_timer, needs_x86

NAMER = BUILD / "tests/name_accesses"


def marks(source):
    """The line, case, name, type and field of each mark."""
    for number, text in enumerate((SOURCES / "data" / source).read_text().splitlines(), 1):
        if found := re.search(r"(?://|!) names (\S+): (\S+) (\S+) (\S+)$", text):
            yield number, found[1], found[2], found[3], found[4].strip("-")


class Names(Case):
    def build(self, source, command):
        if not shutil.which(command.split()[0]):
            self.skipTest(f"{command.split()[0]} is not installed")
        subprocess.run([*command.split(), "-g", SOURCES / "data" / source, "-o", "program"], cwd=self.folder, check=True)
        return self.folder / "program"

    def names(self, program, source):
        done = subprocess.run([NAMER, program, source], capture_output=True, text=True, errors="replace", timeout=60)
        self.assertEqual(done.returncode, 0, done.stderr)
        return {tuple(row.split("\t")) for row in done.stdout.splitlines()}

    def check(self, source, *commands, but=()):
        for command in commands:
            with self.subTest(command):
                found = self.names(self.build(source, command), source)
                for line, case, *answer in marks(source):
                    if case not in but:
                        self.assertIn(tuple(answer), [row[1:] for row in found if row[0] == str(line)], case)

    def test_c(self):
        self.check("shapes.c", "gcc -O2", "gcc -O0", "gcc -O3 -gdwarf-4", "gcc -O2 -gsplit-dwarf", "clang -O2",
                   "clang -O2 -gsplit-dwarf", "gcc -O2 -flto -fno-inline-functions-called-once -fno-ipa-cp -fno-ipa-sra",
                   "aarch64-linux-gnu-gcc -O2")
        # An array at a fixed address is known only by the addresses that a run shows.
        self.check("shapes.c", "gcc -O2 -no-pie -fno-pie", but=["global"])

    def test_cpp(self):
        self.check("containers.cpp", "g++ -O2", "clang++ -std=c++17 -O2", "g++ -O2 -fdebug-types-section")
        # There the index times 3 is made of two masks, which hides the size of a row's header.
        self.check("containers.cpp", "aarch64-linux-gnu-g++ -O2", but=["nested"])

    def test_locks_and_atomics(self):
        self.check("threads.cpp", "g++ -O2", "clang++ -std=c++17 -O2")

    def test_fortran(self):
        self.check("arrays.f90", "gfortran -O2")

    def test_rust(self):
        self.check("vectors.rs", "rustc -O")

    def damaged(self, program, section, seed):
        content = self.folder / "section"
        subprocess.run(["objcopy", f"--dump-section={section}={content}", program], check=True)
        dice, bytes_ = random.Random(seed), bytearray(content.read_bytes())
        for _ in range(dice.choice((2, 20, 200))):
            bytes_[dice.randrange(len(bytes_))] = dice.randrange(256)
        content.write_bytes(bytes_)
        subprocess.run(["objcopy", f"--update-section={section}={content}", program, self.folder / "damaged"], check=True)
        return self.folder / "damaged"

    def test_damaged_dwarf_loses_names_and_nothing_else(self):
        program = self.build("shapes.c", "gcc -O2")
        whole = self.names(program, "shapes.c")
        found = [self.names(self.damaged(program, section, seed), "shapes.c")
                 for section in (".debug_info", ".debug_abbrev", ".debug_loclists") for seed in range(15)]
        self.assertGreater(sum(0 < len(each) < len(whole) for each in found), 10)

    def test_siblings_that_lead_into_their_own_children_end(self):
        # Namespaces 60 deep, each of which names its first child as its sibling.
        (self.folder / "nested.s").write_text("""
            .section .debug_abbrev
            abbreviations: .byte 1, 0x11, 1, 0, 0,  2, 0x39, 1, 0x01, 0x13, 0, 0,  0
            .section .debug_info
            unit: .long end - unit - 4; .short 4; .long abbreviations; .byte 8, 1
            .rept 60; .byte 2; .long . + 4 - unit; .endr
            .fill 61
            end: .section .note.GNU-stack\n""")
        (self.folder / "user.c").write_text("struct hidden; long peek(struct hidden* h) { return *(long*)h; } int main() {}")
        subprocess.run(["gcc", "-O2", "-g", "user.c", "nested.s"], cwd=self.folder, check=True)
        self.assertEqual(self.names(self.folder / "a.out", "user.c"), {("1", "h", "hidden", "")})

    def test_a_declared_record_is_found_in_its_own_namespace(self):
        (self.folder / "types.cpp").write_text("namespace a { struct Node { long left; }; Node one; }\n"
                                               "namespace b { struct Node { long key; }; Node two; } int main() {}")
        (self.folder / "user.cpp").write_text("namespace b { struct Node; } long peek(b::Node* n) { return *(long*)n; }\n"
                                              "namespace c { struct Node; } long peek(c::Node* n) { return *(long*)n + 1; }")
        subprocess.run(["g++", "-O2", "-g", "types.cpp", "user.cpp"], cwd=self.folder, check=True)
        self.assertEqual(self.names(self.folder / "a.out", "user.cpp"), {("1", "n", "Node", "key"), ("2", "n", "Node", "")})

    @needs_timer
    @needs_x86
    def test_a_live_run_names_the_one_load_of_three_that_misses(self):
        program = self.build("shapes.c", "gcc -O2")
        first = self.measure(program, "three").result["data"][0]
        self.assertEqual((first["name"], first["type"], first["fields"]), ("b", "edge", ["weight"]))
        subprocess.run(["objcopy", "--remove-section=.debug_abbrev", program], check=True)
        first = self.measure(program, "global").result["data"][0]
        self.assertEqual((first["name"], first["type"], first["record_bytes"]), ("accounts", None, 64))
