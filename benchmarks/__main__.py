"""Measure Turnkeep beside its peers, and write the figures and chart of docs/benchmarks.md."""

import argparse
import importlib
import os
import platform
import sys
import time
import traceback
from datetime import date
from pathlib import Path

from pydantic import TypeAdapter

from benchmarks.report import page
from benchmarks.report.findings import Findings
from benchmarks.rig.effort import Effort
from benchmarks.rig.environment import ROOT, isolate

PARTS = (
    "turns",
    "hung",
    "embedded",
    "throughput",
    "traffic",
    "imports",
    "integrations",
    "growth",
    "providers",
    "commands",
)
PAGE = ROOT / "docs" / "benchmarks.md"
TRIAL_FOLDER = ROOT / ".cache" / "benchmarks"

_RESULTS = TypeAdapter(dict[str, Findings])


def run(part: str, effort: Effort) -> Findings:
    began, load = time.monotonic(), os.getloadavg()[0]
    findings = importlib.import_module(f"benchmarks.parts.{part}").measure(effort)
    findings.setting = (
        f"`python -m benchmarks {part}` took {time.monotonic() - began:.0f} s on {date.today()}: "
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, load {load:.1f} at the "
        f"start, Python {platform.python_version()}."
    )
    return findings


def publish(fresh: dict[str, Findings], folder: Path) -> None:
    """Parts that were not run keep the figures they had."""
    from benchmarks.report import chart

    folder.mkdir(parents=True, exist_ok=True)
    saved = folder / "benchmarks.json"
    known = (_RESULTS.validate_json(saved.read_bytes()) if saved.exists() else {}) | fresh
    results = {part: known[part] for part in PARTS if part in known}
    saved.write_bytes(_RESULTS.dump_json(results) + b"\n")
    (folder / PAGE.name).write_text(page.filled(PAGE.read_text("utf-8"), results), "utf-8")
    if panels := [panel for findings in results.values() for panel in findings.panels]:
        chart.draw(panels, folder / "benchmarks.png")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; default: all")
    trial = f"; writes to {TRIAL_FOLDER.relative_to(ROOT)} and not to docs"
    parser.add_argument(
        "--share", type=float, default=1.0, help=f"do this share of the work{trial}"
    )
    parser.add_argument("--no-peers", action="store_true", help=f"Turnkeep alone{trial}")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part is named {', '.join(unknown)}")
    if not 0 < options.share <= 1:
        parser.error("--share must be above 0 and at most 1")
    isolate()
    effort, results, failed = Effort(options.share, not options.no_peers), {}, []
    folder = PAGE.parent if effort == Effort() else TRIAL_FOLDER
    for part in options.parts or PARTS:
        print(f"Measuring {part}...", file=sys.stderr)
        try:
            results[part] = run(part, effort)
        except Exception:  # The other parts are still worth the wait.
            traceback.print_exc()
            failed.append(part)
            continue
        publish(results, folder)
        print(page.sections(results)[part], end="\n\n", flush=True)
    summary = page.sections(results)
    print(summary["targets"], summary["losses"], f"Written to {folder}.", sep="\n\n")
    if failed:
        sys.exit(f"These parts failed, and keep any figures they had: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
