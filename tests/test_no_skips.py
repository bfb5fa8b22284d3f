import pytest


@pytest.mark.parametrize(
    "source",
    [
        "import pytest\ndef test_it(): pytest.skip('no server')",
        "import pytest\n@pytest.mark.skip\ndef test_it(): pass",
        "import pytest\npytest.importorskip('no_such_extra')",
    ],
)
def test_a_skip_fails_only_under_ci(pytester, monkeypatch, source):
    pytester.makepyfile(source)
    monkeypatch.delenv("CI", raising=False)
    pytester.runpytest_inprocess("-p", "tests.support.no_skips").assert_outcomes(skipped=1)
    monkeypatch.setenv("CI", "true")
    result = pytester.runpytest_inprocess("-p", "tests.support.no_skips")
    assert result.ret != 0
    result.stdout.fnmatch_lines(["*Nothing may be skipped*"])
