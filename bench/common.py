"""What the benchmarks share."""

import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass
class Measured:
    stdout: str
    document: dict[str, Any]

    def percent(self, node: str) -> float | None:
        value: float | None = next(each["percent"] for each in self.document["breakdown"] if each["name"] == node)
        return value

    def margin(self, node: str) -> float:
        return float(next(each["margin"] or 0 for each in self.document["breakdown"] if each["name"] == node))


def measure(build: Path, options: list[str], command: list[str]) -> Measured:
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder) / "result.json"
        whystall = [str(build / "whystall"), "run", "--method", "sampled", "-o", "/dev/null", "--save", str(saved)]
        stdout = subprocess.check_output([*whystall, *options, "--", *command], text=True)
        return Measured(stdout, json.loads(saved.read_text()))


def report(what: str, value: float, unit: str, most: float | None, least: float | None = None) -> bool:
    """Prints a figure beside its target, and says whether it meets it."""
    meets = (most is None or value <= most) and (least is None or value >= least)
    bound = f"{most:g} or less" if most is not None else f"{least:g} or more" if least is not None else ""
    target = bound and f"target {bound}{'' if meets else ': MISSED'}"
    print(f"{what:58} {value:7.2f} {unit:7} {target}", flush=True)
    return meets
