"""Go's own tools and tests."""

import re

import pytest

from support.runtimes.go import VERSIONS
from support.process import run

pytestmark = pytest.mark.slow


def test_gofmt_formats_gos_source_as_it_does_untraced(go, calltrail):
    gofmt, source = go.root / "bin" / "gofmt", go.root / "src" / "net" / "http"
    files = sorted(source.glob("*.go"))
    timed = calltrail.record_unchanged(gofmt, *files).calls()
    counted = calltrail.record_unchanged(gofmt, *files, options="--count").rows()
    assert timed["main.processFile"] == len(files)
    for name in ("go/scanner.(*Scanner).Scan", "go/printer.(*printer).expr1"):
        assert timed[name] == counted[name]["calls"] > 100_000
    *reasons, total = calltrail("patches", gofmt).checked().stdout.splitlines()
    patched, selected = map(int, re.findall(r"\d+", total))
    assert patched >= 0.97 * selected and len(reasons) == selected - patched


def verdicts(output):
    return sorted(re.findall(r"(?m)^\s*--- (\w+: \S+)", output))


@pytest.mark.parametrize("go, collector", [("system", 100), ("system", 10), (VERSIONS[-1], 10)],
                         indirect=["go"])
@pytest.mark.parametrize("package", ["sort", "sync", "encoding/json", "net/http/httptest"])
def test_gos_own_tests_pass(go, calltrail, tmp_path, monkeypatch, package, collector):
    program = tmp_path / "tests"
    go.run("test", "-c", "-vet=off", "-o", program, package)
    monkeypatch.chdir(go.root / "src" / package)
    command = [program, "-test.v", "-test.short"]
    env = {"GOGC": collector, "GOROOT": go.root}
    plain = run(*command, env=env).checked()
    traced = calltrail("record", "-d", tmp_path / "data", *command, env=env).checked()
    assert verdicts(traced.stdout) == verdicts(plain.stdout)
    started = re.findall(r"(?m)^=== RUN\s+(?:Test|Fuzz)", traced.stdout)
    report = calltrail("report", "-d", tmp_path / "data", "--format=csv").checked().stdout
    assert started and "testing.tRunner" in report
