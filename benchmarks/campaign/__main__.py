"""Run chats in several processes through faults, and check the outcome against a ledger."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from benchmarks.campaign.director import Plan, run

parser = argparse.ArgumentParser(description=__doc__)
for name, default in vars(Plan()).items():
    parser.add_argument(f"--{name}", type=type(default), default=default)
with tempfile.TemporaryDirectory() as folder:
    verdict = run(Plan(**vars(parser.parse_args())), Path(folder))
print(json.dumps(vars(verdict), indent=2))
sys.exit(bool(verdict.violations))
