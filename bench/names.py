#!/usr/bin/env python3
"""Scores the names of the data that memory stalls wait for, against the source of Debian's packages built with -O2 -g."""

import argparse
import json
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from common import Measured, measure, report

LABELS = Path(__file__).parent / "names/labels.txt"
VERDICTS = "right", "wrong", "none"
WORD = r"\b[A-Za-z_]\w*"
SCALARS = set("void bool _Bool char short int long float double signed unsigned const volatile __int128".split())
COMPILERS = {"gcc": ("gcc", "g++"), "clang": ("clang", "clang++")}
LUA = """
math.randomseed(1)
local people, by_name = {}, {}
for i = 1, 200000 do
  people[i] = {name = "p" .. i, score = i % 97, friends = {}}
  by_name[people[i].name] = people[i]
end
for _, person in ipairs(people) do
  for k = 1, 4 do person.friends[k] = people[math.random(#people)].name end
end
local sum = 0
for _ = 1, 2 do
  for _, person in ipairs(people) do
    for _, name in ipairs(person.friends) do sum = sum + by_name[name].score end
  end
end
print(sum)
"""
AWK = "{ for (i = 2; i <= NF; i++) pairs[$(i - 1), $i]++ } END { for (pair in pairs) once += pairs[pair] == 1; print once }\n"


def text(dice: random.Random, lines: int) -> Iterator[str]:
    words = ["".join(dice.choices("etaoinshrdlucmfwyp", k=dice.randint(2, 10))) for _ in range(30_000)]
    drawn = dice.choices(words, [1 / rank for rank in range(1, len(words) + 1)], k=10 * lines)
    return (" ".join(drawn[at:at + 10]) for at in range(0, len(drawn), 10))


def formula(dice: random.Random, variables: int) -> Iterator[str]:
    """Random 3-SAT at the threshold, which no solver finishes."""
    clauses = variables * 426 // 100
    yield f"p cnf {variables} {clauses}"
    for _ in range(clauses):
        yield " ".join(str(each * dice.choice((1, -1))) for each in dice.sample(range(1, variables + 1), 3)) + " 0"


def mesh(dice: random.Random, side: int) -> Iterator[str]:
    """A three-dimensional torus whose vertices are numbered at random."""
    count = side ** 3
    numbers = dice.sample(range(count), count)
    yield f"{count} {3 * count}"
    for at in sorted(range(count), key=numbers.__getitem__):
        yield " ".join(str(numbers[(at + sign * step) % count] + 1) for step in (1, side, side * side) for sign in (1, -1))


def points(dice: random.Random, count: int) -> Iterator[str]:
    yield f"3\n{count}"
    yield from (f"{dice.random():.9f} {dice.random():.9f} {dice.random():.9f}" for _ in range(count))


INPUTS: dict[str, Callable[[random.Random], Iterator[str]]] = {
    "short.txt": lambda dice: text(dice, 40_000),
    "medium.txt": lambda dice: text(dice, 140_000),
    "long.txt": lambda dice: text(dice, 250_000),
    "friends.lua": lambda _: iter([LUA]),
    "pairs.awk": lambda _: iter([AWK]),
    "random.cnf": lambda dice: formula(dice, 50_000),
    "mesh.graph": lambda dice: mesh(dice, 85),
    "cloud.txt": lambda dice: points(dice, 50_000),
}


@dataclass(frozen=True)
class Package:
    debian: str
    sources: str  # bash patterns; compiling them directly keeps the makefiles' own -O3 out
    flags: str
    arguments: str
    prepare: str = "true"
    libraries: str = ""
    cxx: bool = False


XZ_FOLDERS = "src/liblzma/{common,check,lz,lzma,rangecoder,delta,simple}"
PACKAGES = {
    "bzip2": Package("bzip2", "{blocksort,huffman,crctable,randtable,compress,decompress,bzlib,bzip2}.c", "", "-9 -k -f long.txt"),
    "xz": Package("xz-utils", f"src/xz/*.c src/common/tuklib_*.c {XZ_FOLDERS}/!(*tablegen|*_small).c",
                  f"-DHAVE_CONFIG_H -pthread -I. -Isrc/common -Isrc/liblzma/api -I{XZ_FOLDERS}", "-6 -T1 -k -f short.txt",
                  prepare="./configure --disable-nls --disable-shared --disable-assembler"),
    "lua": Package("lua5.4", "src/!(luac).c", "-DLUA_USE_POSIX", "friends.lua",
                   prepare="""echo '#define DEB_HOST_MULTIARCH ""' > src/lua5.4-deb-multiarch.h"""),
    "mawk": Package("mawk", "!(makescan|fpe_check|trace|rexp*|regexp_system).c", "-DHAVE_CONFIG_H -D_DEFAULT_SOURCE -I.",
                    "-f pairs.awk medium.txt", prepare="./configure && make scancode.c"),
    "metis": Package("metis", "{GKlib,libmetis}/*.c programs/{gpmetis,cmdline_gpmetis,io,stat}.c",
                     """-DLINUX -DNDEBUG -DNDEBUG2 -DSVNINFO='""' -fno-strict-aliasing -Iinclude -IGKlib -Ilibmetis""", "mesh.graph 64"),
    "qhull": Package("qhull", "src/libqhull_r/*.c src/qhull/unix_r.c", "-Isrc", "d Qt Qbb TI cloud.txt"),
    "minisat": Package("minisat2", "minisat/{core,utils}/*.cc", "-std=gnu++98 -DNDEBUG -D__STDC_FORMAT_MACROS -D__STDC_LIMIT_MACROS -I.",
                       "-verb=0 -cpu-lim=3 random.cnf", libraries="-lz", cxx=True),
    "cadical": Package("cadical", "src/!(mobical).cpp", "-DNBUILD -DNDEBUG", "-q -c 1500 random.cnf", cxx=True),
}


def quietly(command: list[str], folder: Path, environment: dict[str, str] | None = None) -> str:
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise SystemExit(f"{' '.join(command)} failed in {folder}:\n{done.stderr[-2000:]}")
    return done.stdout


def apt(work: Path) -> list[str]:
    """An apt-get with a private list of sources, which needs no root."""
    targets = quietly(["apt-get", "indextargets", "--format", "$(REPO_URI) $(RELEASE)", "Label: Debian", "Component: main"], work)
    if not targets.strip():
        raise SystemExit("apt knows no Debian mirror; this benchmark needs Debian, after apt-get update")
    release = min(targets.splitlines(), key=len)  # rather than its -updates
    (work / "lists/partial").mkdir(parents=True, exist_ok=True)
    (work / "sources.list").write_text(f"deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] {release} main\n")
    options = {"Etc::sourcelist": work / "sources.list", "Etc::sourceparts": "/nonexistent", "State::lists": work / "lists",
               "Cache::pkgcache": "", "Cache::srcpkgcache": ""}
    return ["apt-get", *(word for key, value in options.items() for word in ("-o", f"Dir::{key}={value}"))]


def fetched(package: Package, work: Path) -> Path:
    folder = work / "sources" / package.debian
    if not any(folder.glob("*/debian")):
        folder.mkdir(parents=True, exist_ok=True)
        quietly([*apt(work), "update"], folder)
        quietly([*apt(work), "source", package.debian], folder)
    return next(folder.glob("*/debian")).parent


def by_file(preprocessed: str, folder: Path) -> dict[str, str]:
    """Each file's text with its macros expanded, on the lines where they were used."""
    files: dict[str, dict[int, str]] = {}
    pieces = re.split(r'^# (\d+) "(.*)".*\n', preprocessed, flags=re.M)
    for first, name, piece in zip(pieces[1::3], pieces[2::3], pieces[3::3]):
        lines = files.setdefault(name, {})
        for number, line in enumerate(piece.split("\n"), int(first)):
            if line and not line.startswith("#"):
                lines[number] = f"{lines.get(number, '')} {line}"
    return {os.path.realpath(folder / name): "\n".join(lines.get(at + 1, "") for at in range(max(lines)))
            for name, lines in files.items() if lines}


def built(name: str, compiler: str, work: Path) -> Path:
    """A folder with `program`, and with `expanded.json`: the text that the compiler saw of each file."""
    package, folder = PACKAGES[name], work / compiler / name
    if (folder / "expanded.json").exists():
        return folder
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(fetched(package, work), folder, symlinks=True)
    driver = COMPILERS[compiler][package.cxx]

    def bash(script: str) -> str:
        return quietly(["bash", "-O", "extglob", "-c", script], folder, {**os.environ, "CC": driver})

    bash(package.prepare)
    bash(f"{driver} -O2 -g {package.flags} {package.sources} -o program -lm {package.libraries}")
    expanded: dict[str, str] = {}
    for source in bash(f"echo {package.sources}").split():
        for file, content in by_file(bash(f"{driver} -O2 -E {package.flags} {source}"), folder).items():
            expanded[file] = max(expanded.get(file, ""), content, key=len)
    (folder / "expanded.json").write_text(json.dumps(expanded))
    return folder


def arguments(name: str, folder: Path) -> list[str]:
    """Writes the inputs that the workload names to the folder."""
    words = PACKAGES[name].arguments.split()
    for word in INPUTS.keys() & words:
        (folder / word).write_text("".join(f"{line}\n" for line in INPUTS[word](random.Random(1))))
    return [str(folder / word) if word in INPUTS else word for word in words]


def without(brackets: str, code: str) -> str:
    """Drops each pair of these brackets with all that is inside."""
    opening, closing = re.escape(brackets[0]), re.escape(brackets[1])
    count = 1
    while count:
        code, count = re.subn(f"{opening}[^{opening}{closing}]*{closing}", " ", code)
    return code


def last_identifier(path: str) -> str:
    return str(["", *re.findall(WORD, without("<>", without("[]", path.replace("->", "."))))][-1])


def operands(code: str) -> list[str]:
    """The comma-separated expressions at the start of the code, up to a bracket that they did not open."""
    found, start, depth = [], 0, 0
    for mark in re.finditer(r"[][(),;]", code + ";"):
        depth += (mark[0] in "([") - (mark[0] in ")]")
        if depth < 0 or mark[0] == ";" or (depth == 0 and mark[0] == ","):
            found.append(code[start:mark.start()])
            start = mark.end()
            if mark[0] != ",":
                break
    return found


def bases(expression: str) -> Iterator[list[str]]:
    """The paths that a pointer is computed from, without its offsets: [a, b] for `(T*) a->b + i`, `&a.b[i]` or `a.b.begin()`."""
    plain = re.sub(r"\([\w: ]+\*[ *]*\)|\. ?(c?begin|c?end|data|get) ?\( ?\)", " ", without("[]", expression))
    for branch in re.split(r"(?<![:=!<>])[:=](?![:=])", plain.split("?", 1)[-1]):
        found = re.search(rf"({WORD}(?:[ )]*(?:->|\.) ?{WORD})*) ?(\()?", branch)
        if found and not found[2]:
            yield re.findall(WORD, found[1])


@dataclass
class Function:
    name: str = ""
    parameters: list[str] = field(default_factory=list)
    statements: list[str] = field(default_factory=list)


@dataclass
class Statement:
    code: str
    lines: range
    function: Function


def pieces(code: str) -> Iterator[tuple[str, range, str]]:
    """Each statement, its lines and the mark that ends it. The head of an `if` or a loop is a statement of its own."""
    code = re.sub(r'''"(\\.|[^"\\\n])*"|'(\\.|[^'\\\n])*\'''', "0", code)
    start, line, depth, in_head = 0, 1, 0, False
    for mark in re.finditer(r"\b(?:if|for|while|switch)\s*\(|[();{}]", code):
        in_head |= depth == 0 and len(mark[0]) > 1
        depth = max(0, depth + mark[0].endswith("(") - (mark[0] == ")"))
        if depth == 0 and (in_head or mark[0] != ")"):
            piece = code[start:mark.end()]
            line += piece.count("\n")
            yield " ".join(piece.split()), range(line - piece.lstrip().count("\n"), line + 1), mark[0]
            start, in_head = mark.end(), False


def statements(code: str) -> Iterator[Statement]:
    function, depth = Function(), 0
    for piece, lines, mark in pieces(code):
        if depth:
            depth += (mark == "{") - (mark == "}")
        else:
            may_be_head = mark == "{" and not re.search(r"\bnamespace\b", piece)
            head = re.search(rf"({WORD})(?:(?<=operator)\W+?)? ?\((?!\()", piece) if may_be_head else None
            function, depth = Function(), int(bool(head))
            if head:
                function = Function(head[1], [last_identifier(each.split("=")[0]) for each in operands(piece[head.end():])])
        function.statements.append(piece)
        yield Statement(piece, lines, function)


class Source:
    """A program's text. It is all that the judge reads: the debug information is what whystall itself goes by."""

    def __init__(self, files: dict[str, str]) -> None:
        self.files = {file: list(statements(code)) for file, code in files.items()}
        everything = [statement for each in self.files.values() for statement in each]
        self.calls: dict[str, list[tuple[Statement, int]]] = {}
        for each in everything:
            if each.code != each.function.statements[0]:
                for call in re.finditer(rf"({WORD}) ?\(", each.code):
                    self.calls.setdefault(call[1], []).append((each, call.end()))
        self.scalars = set(SCALARS)
        typedefs = [re.findall(WORD, found[1]) for each in everything if (found := re.search(r"\btypedef (.*);", each.code))]
        while more := {words[-1] for words in typedefs if words[1:] and self.scalars.issuperset(words[:-1])} - self.scalars:
            self.scalars |= more

    def at(self, frame: dict[str, Any]) -> list[Statement]:
        return [each for each in self.files.get(os.path.realpath(frame["file"] or ""), []) if frame["line"] in each.lines]

    def origins(self, function: Function, pointer: str, seen: set[tuple[int, str]]) -> Iterator[str]:
        """The expressions that are assigned to a local pointer or passed as it, also through other such pointers."""
        if (id(function), pointer) in seen:
            return
        seen.add((id(function), pointer))
        assignment = re.compile(rf"(& ?)?(?<![\w.>])(?<!^\*){pointer} ?=(?!=)|^for ?\([^;?]*?(& ?)?\b{pointer} ?:(?!:)")
        given = [(function, (found[1] or found[2] or "") + operands(code[found.end():])[0])
                 for code in function.statements for found in assignment.finditer(code)]
        if pointer in function.parameters:
            place = function.parameters.index(pointer)
            given += [(caller.function, argument) for caller, start in self.calls.get(function.name, [])
                      for argument in operands(caller.code[start:])[place:place + 1]]
        for owner, expression in given:
            yield expression
            for path in bases(expression):
                if len(path) == 1:
                    yield from self.origins(owner, path[0], seen)

    def mentions(self, statement: Statement, identifier: str, is_field: bool) -> bool:
        if identifier in re.findall(WORD, statement.code):
            return True
        pointers = re.findall(rf"(?<![.>])({WORD}) ?\)* ?(?:\[|->|\.)", statement.code)
        pointers += re.findall(rf"(?:^|return|[^\w)\] ]) ?\* ?\(* ?(?:\+\+|--)?({WORD})", statement.code)
        # After `p = p->next`, `p->key` is no access to the field `next`: only its address makes an alias of a field.
        return any(path[-1] == identifier for pointer in set(pointers) for expression in self.origins(statement.function, pointer, set())
                   if not is_field or expression.lstrip("( ").startswith("&") for path in bases(expression))


def judged(source: Source, type_name: str | None, access: dict[str, Any]) -> str:
    found = [statement for frame in access["frames"] for statement in source.at(frame)]
    # A name in the C library cannot be checked without its source, so it is not counted as right.
    if not found or (not access["name"] and source.scalars.issuperset(re.findall(WORD, type_name or ""))):
        return "none"
    path = re.findall(WORD, without("<>", access["name"] or type_name or ""))
    fields = [word for each in access["fields"] for word in re.findall(WORD, each)]
    # A container's own pointer, as in `seen.data`, is written `seen[i]`. An element that is used whole shows no field.
    whole = re.compile(rf"\b(?:{'|'.join(path[-2:])}) ?\[(?:[^][]|\[[^][]*\])*\](?! ?(?:\.|->|\[))")
    return "right" if any(any(source.mentions(statement, word, bool(fields)) for word in fields or path[-1:])
                          or (len(access["fields"]) > 1 and source.mentions(statement, path[-1], False))
                          or whole.search(statement.code) for statement in found) else "wrong"


def read_labels() -> dict[tuple[str, ...], str]:
    rows = [[cell.strip() for cell in line.split(" | ")] for line in LABELS.read_text().splitlines() if line.strip() and line[0] != "#"]
    for row in rows:
        if len(row) != 6 or row[4] not in ("right", "wrong"):
            raise SystemExit(f"{LABELS}: this line is not as the header describes: {' | '.join(row)}")
    return {tuple(row[:4]): row[4] for row in rows}


def label_key(program: str, type_name: str | None, access: dict[str, Any], frame: dict[str, Any]) -> tuple[str, ...]:
    name = " ".join([access["name"] or type_name or "-", *(f".{each}" for each in access["fields"])])
    return program, os.path.basename(frame["file"] or "-"), frame["function"] or "-", name


def source_line(frame: dict[str, Any]) -> str:
    file = Path(frame["file"] or "")
    lines = file.read_text(errors="replace").split("\n") if file.is_file() and frame["line"] else []
    return f"{file.name}:{frame['line']}  {''.join(lines[frame['line'] - 1:frame['line']]).strip() if lines else ''}"


def score(program: str, result: Measured, source: Source, labels: dict[tuple[str, ...], str], verbose: bool) -> dict[str, float]:
    """Percentages of the memory stall time: of each verdict, and of those that a label gave."""
    accesses = [(row["type"], access) for row in result.document.get("data", []) for access in row["accesses"]]
    stalled_s = result.document["time"]["user_s"] * (result.percent("memory") or 0) / 100
    # Rounding may put the accesses above the total, and the shares must not pass 100.
    stalled_s = max(stalled_s, sum(access["memory_s"] for _, access in accesses))
    shares = dict.fromkeys([*VERDICTS, "labelled"], 0.0)
    for type_name, access in sorted(accesses, key=lambda each: -float(each[1]["memory_s"])):
        share = 100 * access["memory_s"] / stalled_s if stalled_s else 0
        frames = access["frames"] or [{"function": access["module"], "file": None, "line": None}]
        key, verdict = label_key(program, type_name, access, frames[0]), judged(source, type_name, access)
        labelled = verdict != "none" and key in labels
        verdict = labels[key] if labelled else verdict
        shares[verdict] += share
        shares["labelled"] += share * labelled
        if verbose and share >= 0.3:
            print(f"    {share:5.1f}% {verdict + '*' * labelled:6} {' | '.join(key)}    ({type_name or 'no type'})")
            for frame in frames:
                print(f"{'':20}{source_line(frame)}")
    return {**shares, "none": max(0, 100 - shares["right"] - shares["wrong"])}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--compiler", choices=COMPILERS, default="gcc")
    parser.add_argument("--only", type=lambda names: names.split(","), default=list(PACKAGES), help=",".join(PACKAGES))
    parser.add_argument("--verbose", action="store_true", help="list each access of at least 0.3%%; * marks a labelled verdict")
    options = parser.parse_args()
    if unknown := set(options.only) - set(PACKAGES):
        parser.error(f"no such program: {', '.join(sorted(unknown))}")
    build, labels, rows = options.build.resolve(), read_labels(), []
    work = (build / "names").resolve()
    for name in options.only:
        folder = built(name, options.compiler, work)
        result = measure(build, [], [str(folder / "program"), *arguments(name, work)])
        source = Source(json.loads((folder / "expanded.json").read_text()))
        rows.append(score(name, result, source, labels, options.verbose))
        print(f"  {name:8} {result.document['time']['user_s']:4.1f} s, memory {result.percent('memory') or 0:3.0f}%:",
              *(f"  {verdict} {rows[-1][verdict]:5.1f}%" for verdict in VERDICTS), flush=True)
    mean = {key: statistics.mean(row[key] for row in rows) for key in rows[0]}
    return 0 if all([report("memory stall time with a right name, mean", mean["right"], "%", None, 80),
                     report("with a wrong name", mean["wrong"], "%", 2),
                     report("with none", mean["none"], "%", None),
                     report("judged by a label", mean["labelled"], "%", None)]) else 1


if __name__ == "__main__":
    sys.exit(main())
