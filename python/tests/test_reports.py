"""The reports, as the programs that consume them read them."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import junitparser
import pytest
from conftest import ADULT, ROLES, ROOT, command
from playwright.sync_api import sync_playwright

HOSTILE = ["<script>document.title='ran'</script>", "]]>", "a|b", "::error::x", "two\nlines", "\x1b[31m"]
POLICY = (
    ROLES
    + """features age, occupation;
require opportunity: equal_opportunity(by race, sex, having positives >= 10) < 0.05 confidence 95% because "]]> <b>";
require impact: impact_ratio(by race) >= 0.8;
require useful: accuracy > 0.8;
warn counterfactual_consistency(by sex) > 0.99;
report rows(where sex == "Nobody");
waive impact until 2099-01-01 because "Retraining.";
"""
)


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    (folder / "fairness.fair").write_text(POLICY)
    (folder / "odd.csv").write_text("g,pred\n" + "".join(f'"{label}",0\n' * 5 for label in HOSTILE) + "fine,1\n")
    runs = {
        "adult": [ADULT, "--explain-rows", 1],
        "odd": ["-e", "require selection_rate(by g) > 0.5", "odd.csv"],
        "error": ["absent.csv"],
    }
    for name, args in runs.items():
        outputs = [f"--output={kind}={name}.{kind}" for kind in ("json", "html", "junit", "sarif")]
        assert command("check", *args, *outputs, cwd=folder).returncode in (1, 2, 3)
    return folder


def closed(schema):
    """The schema, but refusing any field that it does not describe."""
    if isinstance(schema, list):
        return [closed(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    return {key: closed(value) for key, value in schema.items()} | (
        {"additionalProperties": False} if "required" in schema else {}
    )


@pytest.mark.parametrize("name", ["adult", "odd", "error"])
def test_json_and_sarif_fit_their_schemas(reports, name):
    own = json.loads((ROOT / "schema/report.schema.json").read_text())
    jsonschema.validate(json.loads((reports / f"{name}.json").read_text()), closed(own))
    sarif = json.loads((reports / f"{name}.sarif").read_text())
    jsonschema.validate(sarif, json.loads(Path(os.environ["SARIF_SCHEMA"]).read_text()))
    assert sarif["runs"][0]["results"]


def test_a_junit_parser_reads_the_verdicts(reports):
    def kinds(name):
        suite = next(iter(junitparser.JUnitXml.fromfile(str(reports / f"{name}.junit"))))
        return [type(case.result[0]).__name__ if case.result else "passed" for case in suite]

    assert kinds("adult") == ["Failure", "Skipped", "passed", "passed", "passed"]
    assert (kinds("odd"), kinds("error")) == (["Failure"], ["Error"])


def launch(playwright):
    quiet = ["--disable-background-networking", "--disable-component-update"]
    return playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)


def test_a_browser_shows_the_report_without_the_network(reports):
    with sync_playwright() as playwright:
        page, requests = launch(playwright).new_page(viewport={"width": 375, "height": 700}), []
        page.on("request", lambda request: requests.append(request.url))

        page.goto((reports / "adult.html").as_uri())
        assert page.inner_text("main").startswith("Fairness check: ")
        assert page.locator(".heat").count() == 1 and page.locator("svg .interval").count() > 5
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert page.pdf().startswith(b"%PDF")

        page.goto((reports / "odd.html").as_uri())
        assert HOSTILE[0] in page.inner_text("main") and page.title() == "Fairness check: FAIL"
        assert page.locator("script").count() == 0
        assert len(requests) == 2


def test_nothing_reaches_past_the_edge_of_a_printed_page(tmp_path):
    lines = (f"{'x' * 130}{row},group {column},{int(column < 11)}\n" for row in range(2) for column in range(12))
    (tmp_path / "wide.csv").write_text("a,b,pred\n" + "".join(line * 5 for line in lines))
    policy = "confidence 95%; require impact_ratio(by a, b) >= 0.8;"
    policy += "require " + " and ".join(f"selection_rate(by b) * {factor} > 0.5" for factor in range(1, 5)) + " per a"
    assert command("check", "-e", policy, "wide.csv", "--output=html=wide.html", cwd=tmp_path).returncode == 1
    with sync_playwright() as playwright:
        # A4 less its margins.
        page = launch(playwright).new_page(viewport={"width": 688, "height": 1000})
        page.emulate_media(media="print")
        page.goto((tmp_path / "wide.html").as_uri())
        assert page.locator(".heat").count() and page.evaluate("document.documentElement.scrollWidth") <= 688


def test_the_actions_script_annotates_summarises_and_fails(reports, tmp_path):
    files = {name: tmp_path / name for name in ("GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT")}
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    inputs = {"POLICY": "policies/adult.fair", "DATA": "", "ARGUMENTS": "--min-cell\n10\n"}
    environment = {**os.environ, **files, **inputs, "RUNNER_TEMP": tmp_path, "PATH": path}
    run = subprocess.run(["bash", ".github/check.sh"], cwd=ROOT, env=environment, capture_output=True, text=True)
    assert run.returncode == 1 and run.stdout.startswith("::error file=policies/adult.fair,line=13,")
    assert files["GITHUB_STEP_SUMMARY"].read_text().startswith("# Fairness check: FAIL")
    assert files["GITHUB_OUTPUT"].read_text().startswith("verdict=fail\n")
