"""run.py MODULE: runs one file's tests for ctest, and notes those that skip in WHYSTALL_BUILD/skipped for its summary."""

import os
import sys
import unittest
from pathlib import Path

result = unittest.main(module=None, argv=["run.py", "-v", sys.argv[1]], exit=False).result
folder = Path(os.environ["WHYSTALL_BUILD"], "skipped")
folder.mkdir(exist_ok=True)
(folder / sys.argv[1]).write_text("".join(f"Skipped {test.id()}: {why}\n" for test, why in result.skipped))
sys.exit(not result.wasSuccessful())
