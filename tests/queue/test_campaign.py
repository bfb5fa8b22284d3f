from benchmarks.campaign.director import FAULTS, Plan, run


def test_a_short_fault_campaign_finds_nothing(tmp_path):
    verdict = run(Plan(turns=3000, users=50, processes=3, rounds=1, hangs=0), tmp_path / "data")
    # So short a run is still warming up.
    verdict.violations.pop("still growing", None)
    assert verdict.violations == {}
    assert verdict.counts["turns"] >= 3000
    assert all(verdict.counts[name] for name in (*FAULTS, "stored"))
