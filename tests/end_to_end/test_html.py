"""The HTML pages, in Chromium. With WHYSTALL_SCREENSHOTS set to a folder, it leaves a picture of each there."""

import base64
import json
import os
import re
import shutil
import unittest
from pathlib import Path

from harness import BUILD, FIXTURES, RECORDINGS, SUBJECT, Case, wait_until
from servers import ask, free_port, listens

HOSTILE = "</script><img src=x onerror=\"document.title='broken'\"><!--%data%&amp;"
ENTER, ESCAPE, DOWN = "\ue007", "\ue00c", "\ue015"


@unittest.skipUnless(shutil.which("chromedriver") and shutil.which("chromium"), "Chromium is not installed")
class Pages(Case):
    def setUp(self):
        super().setUp()
        self.page, self.port = self.folder / "page.html", free_port()
        self.start("chromedriver", f"--port={self.port}")
        wait_until(lambda: listens(self.port))
        flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-sync",
                 "--disable-component-update", "--window-size=1150,1150", f"--user-data-dir={self.folder}/profile",
                 *(["--no-sandbox"] if os.geteuid() == 0 else [])]
        options = {"goog:chromeOptions": {"binary": shutil.which("chromium"), "args": flags}, "goog:loggingPrefs": {"browser": "ALL"}}
        self.session = "/session/" + ask(self.port, "/session", {"capabilities": {"alwaysMatch": options}})["value"]["sessionId"]
        self.addCleanup(ask, self.port, self.session, method="DELETE")

    def command(self, path, body=None):
        return ask(self.port, self.session + path, body)["value"]

    def value(self, expression):
        return self.command("/execute/sync", {"script": f"return {expression}", "args": []})

    def press(self, selector, *keys):
        self.value(f"document.querySelector('{selector}').focus()")
        actions = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self.command("/actions", {"actions": [{"type": "key", "id": "keys", "actions": actions}]})

    def open(self, name, *arguments):
        done = self.whystall(arguments[0], "--html", self.page, *arguments[1:])
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertLess(self.page.stat().st_size, 2_000_000)
        self.assertIsNone(re.search("https?:", self.page.read_text()))
        self.command("/url", {"url": self.page.as_uri()})
        self.assertEqual(self.command("/se/log", {"type": "browser"}), [])
        self.assertNotRegex(self.value("document.querySelector('main').innerHTML"), r"\b(NaN|undefined|Infinity)\b|>(null|false)<")
        self.picture(name)
        return self.value("[...document.querySelectorAll('h2')].map((each) => each.textContent)")

    def picture(self, name):
        if folder := os.environ.get("WHYSTALL_SCREENSHOTS"):
            self.command("/window/rect", {"width": 1150, "height": self.value("document.body.scrollHeight") + 160})
            Path(folder, f"{name}.png").write_bytes(base64.b64decode(self.command("/screenshot")))

    def test_the_promise_comes_first_and_then_its_proof(self):
        slow, fixed = (RECORDINGS / f"clinic-cache-keys{version}.whystall" for version in ("", "-fixed"))
        self.assertEqual(self.open("diagnoses", "report", slow)[0], "What to change")
        self.assertRegex(self.value("document.querySelector('.spot').innerText"), r"(?s)About 61% .*cases.cpp:147.*reserve\(\)")
        self.assertRegex(" ".join(self.open("outcomes", "compare", slow, fixed)), r"Promised \d+%, gained")

    def test_data_and_its_layout(self):
        self.assertIn("Data", self.open("layout", "report", RECORDINGS / "clinic-hot-fields.whystall"))
        hot_lines = "(layout) => new Set([...layout.querySelectorAll('.hot')].map((box) => box.parentNode)).size"
        self.assertEqual(self.value(f"[...document.querySelectorAll('.layout')].map({hot_lines})"), [3, 1])
        self.open("sharing", "report", RECORDINGS / "data-threads-processes.whystall")
        self.assertRegex(self.value("document.querySelector('.spot').innerText"),
                         r"(?s)writes served at offset 8.*writes accepted at offset 0")

    def test_a_run_by_keyboard(self):
        sections = self.open("run", "run", "--method", "sampled", BUILD / "examples/join")
        self.assertLessEqual({"Causes", "Phases", "Hot spots", "Regions", "Flame graph", "Code"}, set(sections))
        self.assertIn("while (table[at].key != keys[row])",
                      self.value("[...document.querySelectorAll('.code .hot')].map((row) => row.innerText).join()"))
        is_open = self.value("document.querySelector('summary.node').parentNode.open")
        self.press("summary.node", ENTER)
        self.assertNotEqual(self.value("document.querySelector('summary.node').parentNode.open"), is_open)
        frames = self.value("document.querySelectorAll('.flame button').length")
        self.press(".flame button", *[DOWN] * 12, ENTER)
        self.assertLess(self.value("document.querySelectorAll('.flame button').length"), frames)
        self.press(".flame button", ESCAPE)
        self.assertEqual(self.value("document.querySelectorAll('.flame button').length"), frames)
        paper = self.value("getComputedStyle(document.body).backgroundColor")
        self.press("#theme", ENTER)
        self.assertNotEqual(self.value("getComputedStyle(document.body).backgroundColor"), paper)
        self.picture("dark")

    def test_text_stays_text(self):
        def poisoned(value, key=None):
            if isinstance(value, dict):
                return {name: poisoned(each, name) for name, each in value.items()}
            if isinstance(value, list):
                return [poisoned(each, key) for each in value]
            return HOSTILE if isinstance(value, str) and key not in ("method", "address") else value
        self.saved.write_text(json.dumps(poisoned(self.recorded("data-threads-processes").result)))
        self.assertIn("Data", self.open("data-text", "report", self.saved))
        self.assertEqual(self.value("[document.querySelector('.layout .hot').textContent, document.images.length]"), [HOSTILE, 0])
        self.saved.write_text(json.dumps(poisoned(self.measure("--per-thread", SUBJECT, "branch", "0.3").result)))
        self.assertIn("Flame graph", self.open("text", "report", self.saved))
        self.assertEqual(self.value("[document.querySelector('h1').textContent, document.images.length, document.title]"),
                         [HOSTILE, 0, " ".join(["whystall", *[HOSTILE] * 3])[:197] + "..."])

    def test_the_other_pages(self):
        self.assertIn("Sweep", self.open("sweep", "compare", "-r3", "-L", "N", "4,1,2", f"{SUBJECT} branch 0.0{{N}}"))
        self.assertIn("Bandwidth", self.open("memory", "memory", "--quick"))
        self.assertIn("Counts", self.open("counters", "report", FIXTURES / "results/schema-1-counters.json"))
        self.assertIn("Job", self.open("job", "report", FIXTURES / "results"))
