"""Real programs with generated inputs. Each runs for about a second."""

import random
import subprocess
from pathlib import Path

COMPILED = '#include <regex>\nbool f(const char* s) { return std::regex_match(s, std::regex{"a+"}); }\n'
QUERIES = """
create table t(id integer primary key, k integer, s text);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 300000)
  insert into t select i, i * 7919 % 10007, printf('%x', i * 2654435761 % 4294967296) from n;
create index by_s on t(s);
select k, count(*), max(s) from t group by k order by 3 limit 5;
select count(*) from t a join t b on a.s = b.s where a.k < 5000;
"""
SCRIPT = """
counts = {}
for _ in range(3):
    for line in open("small"):
        for word in line.split():
            counts[word] = counts.get(word, 0) + 1
print(sum(i * i % 7 for i in range(5_000_000)), sorted(counts.items(), key=lambda item: item[1])[-1])
"""


def real_programs(folder: Path) -> dict[str, list[str]]:
    """Writes the inputs to the folder, in which the commands must run."""
    dice = random.Random(1)
    words = ["".join(dice.choices("etaoinshrdlucmfwyp", k=dice.randint(2, 10))) for _ in range(30_000)]
    drawn = dice.choices(words, [1 / rank for rank in range(1, len(words) + 1)], k=4_000_000)
    text = "".join(" ".join(drawn[at:at + 4]) + "\n" for at in range(0, len(drawn), 4))
    for name, content in ("text", text), ("small", text[:3_000_000]), ("q.sql", QUERIES), ("p.py", SCRIPT), ("c.cpp", COMPILED):
        (folder / name).write_text(content)
    subprocess.run(["g++", "-E", "c.cpp", "-o", "c.ii"], cwd=folder, check=True)
    compiler = subprocess.check_output(["g++", "-print-prog-name=cc1plus"], text=True).strip()
    return {"gzip": ["gzip", "-c", "text"],
            "xz": ["xz", "-T1", "-c", "small"],
            "sqlite3": ["sqlite3", ":memory:", ".read q.sql"],
            "python3": ["/usr/bin/python3", "p.py"],
            "sort": ["sort", "--parallel=1", "-S", "500M", "text", "text"],
            "sha512sum": ["sha512sum", *["text"] * 12],
            "cc1plus": [compiler, "-quiet", "-O2", "-fpreprocessed", "c.ii", "-o", "/dev/null"],
            "bzip2": ["bzip2", "-c", "small", "small", "small", "small"],
            "zstd": ["zstd", "-9", "--single-thread", "-c", "text"],
            "awk": ["awk", "{ for (i = 1; i <= NF; i++) n[$i]++ } END { print n[$1] }", "text", "text"],
            "perl": ["perl", "-ne", r"$n{$1}++ while /(\w+e)\b/g", "text"]}
