"""The site, built from made-up answers, as files and in a browser."""

import csv
import json
import shutil
from html.parser import HTMLParser
from urllib.parse import unquote, urlsplit

import numpy as np
import pytest
import yaml
from helpers import ROOT, serving

import osnrbench
from osnrbench import Estimates, OsnrbenchError
from osnrbench.data.source import Source
from osnrbench.leaderboard import entries, records, standings
from osnrbench.leaderboard.entries import Costs
from osnrbench.leaderboard.site import pages, tables

DATA = "constellations-field"
SEED = 1234567
MARKUP = "=<img src=x onerror=document.title='broken'> $\\x$ & </script>"
REPOSITORY = "https://example.invalid/osnrbench"
# By name: the error's spread in dB, the share of wrong formats, and the model's and the features' FLOPs.
VERIFIED = {
    "net 100": (0.2, 0.1, 50, 28_000_000),
    "net 80": (0.5, 0.0, 90_000, 90_000),
    "twin": (0.5, 0.2, 400_000, 0),
    MARKUP: (1.0, 0.3, 9_000_000, 2_000_000),
}


def made_up(table, seed, spread_db, wrong):
    """A ranked split's ids, and answers whose errors differ between entries only in scale."""
    source = Source.of(table, {"seed": seed})
    labels = source.labels(source.recipe.ranked_split)
    draws = np.random.default_rng(seed)
    osnr_db = labels["osnr_db"] + spread_db * draws.standard_normal(len(labels["id"]))
    other_format = np.where(labels["format"] == "QPSK", "16QAM", "QPSK")
    format = np.where(draws.random(len(osnr_db)) < wrong, other_format, labels["format"])
    return {"id": labels["id"], "osnr_db": osnr_db, "format": format}


def enter(root, table, name, spread_db, wrong=0.0, training_data="my own"):
    predictions = made_up(table, 0, spread_db, wrong)
    stated = {"inputs": "symbols", "description": MARKUP, "flops": 1, "feature_flops": 0, "root": root}
    return osnrbench.submit(table, name, ["Li, Wei", MARKUP], training_data, predictions=predictions, **stated)


def record_reruns(root, table, runs):
    """Enter each run with a stand-in for its model, and write the record that `verify` would."""
    reruns = {}
    answers = {}
    for name, (spread_db, wrong, flops, feature_flops) in runs.items():
        folder = enter(root, table, name, spread_db, wrong)
        submission = entries.read(folder).model_copy(update={"model": entries.MODEL})
        entries.write_metadata(folder, submission)
        (folder / entries.MODEL).touch()
        cost = Costs(flops=flops, feature_flops=feature_flops, parameters=1000, bytes=4000)
        reruns[folder.name] = records.Rerun(digest=entries.digest(folder, submission), cost=cost)
        rerun = made_up(table, SEED, spread_db, wrong)
        answers[folder.name] = Estimates(rerun["osnr_db"], rerun["format"])
    record = records.Record(dataset=submission.dataset, seed=SEED, date="2030-01-02", entries=reruns)
    records.write(root, records.Verification(record, answers))


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("entries")
    record_reruns(root, DATA, VERIFIED)
    record_reruns(root, f"{DATA}-v1", {"net 100": (0.7, 0.0, 50, 50)})
    enter(root, DATA, "unproven", 0.1, training_data="train of constellations; 30 epochs")
    return root


@pytest.fixture(scope="module")
def site(root, tmp_path_factory):
    """In a folder of its own, so that it can be served under a sub-path."""
    out = tmp_path_factory.mktemp("host") / "osnrbench"
    return osnrbench.build_leaderboard(out, root, repository=REPOSITORY).parent


def read_csv(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_tables_are_taken_away_with_their_seed_and_date(site):
    rows = read_csv(site / f"{DATA}.csv")
    assert [(row["rank"], row["entry"]) for row in rows] == [
        ("1", "net 100"),
        ("2", "net 80"),
        ("2", "twin"),
        ("4", "'" + MARKUP),
    ]
    assert {(row["version"], row["seed"], row["date"]) for row in rows} == {("2", str(SEED), "2030-01-02")}
    assert rows[0]["total_flops"] == "28000050"
    assert float(rows[0]["mae_db"]) == pytest.approx(0.2 * np.sqrt(2 / np.pi), rel=0.05)

    latex = (site / f"{DATA}.tex").read_text(encoding="utf-8")
    assert f"seed {SEED}, 2030-01-02" in latex
    assert r"\$\textbackslash{}x\$ \&" in latex


def test_claims_show_measured_costs_and_the_verified_error(site):
    claims = {row["entry"]: row for row in read_csv(site / f"{DATA}.all.csv")}
    verified = read_csv(site / f"{DATA}.csv")[0]
    assert claims["net 100"]["flops"] == "50"
    assert claims["net 100"]["verified_mae_db"] == verified["mae_db"] != claims["net 100"]["mae_db"]
    assert claims["net 100"]["stated_costs"] == claims["net 100"]["trained_elsewhere"] == ""
    assert claims["unproven"]["stated_costs"] == "feature_flops flops total_flops"
    assert claims["unproven"]["trained_elsewhere"] == "constellations"


def test_a_superseded_version_has_its_own_table(root, site):
    (row,) = read_csv(site / f"{DATA}-v1.csv")
    assert (row["version"], row["tier"]) == ("1", "verified")
    assert "is superseded" in (site / f"{DATA}--net-100.html").read_text(encoding="utf-8")
    assert "is superseded" not in (site / f"{DATA}-v2--net-100.html").read_text(encoding="utf-8")
    leaders = tables.leaders(pages.verified_rankings(standings.read_board(root)))
    assert [line.split(" | ")[:2] for line in leaders.splitlines()[2:]] == [[f"| {DATA}", "net 100"]]


class Addresses(HTMLParser):
    """A page's ids, links, and the files that it loads."""

    def __init__(self, path):
        super().__init__()
        self.ids = set()
        self.links = []
        self.loads = []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.ids.add(attributes.get("id"))
        if address := attributes.get("href") or attributes.get("src"):
            (self.links if tag == "a" else self.loads).append(urlsplit(address))


def test_every_link_leads_somewhere_and_nothing_is_loaded_from_outside(site):
    parsed = {path: Addresses(path) for path in site.rglob("*.html")}
    for path, page in parsed.items():
        assert all(address.scheme in ("", "data") and not address.netloc for address in page.loads), path
        for address in page.links + page.loads:
            if address.scheme:
                continue
            target = (path.parent / unquote(address.path)).resolve() if address.path else path
            assert target.is_file() and target.is_relative_to(site), (path, address)
            assert not address.fragment or unquote(address.fragment) in parsed[target].ids, (path, address)


def test_the_manual_has_every_page_and_every_public_name(site):
    for page in (ROOT / "docs").glob("*.md"):
        assert (site / "manual" / f"{page.stem}.html").exists()
    assert set(osnrbench.__all__) <= Addresses(site / "manual" / "reference.html").ids


def test_the_citation_names_no_person_and_no_doi(site):
    citation = yaml.safe_load((site / "CITATION.cff").read_text(encoding="utf-8"))
    assert citation["authors"] == [{"name": "The osnrbench contributors"}]
    assert "doi" not in citation
    assert f"url = {{{REPOSITORY}}}" in (site / "osnrbench.bib").read_text(encoding="utf-8")


def test_a_new_build_replaces_only_what_the_last_one_wrote(root, site, tmp_path):
    out = shutil.copytree(site, tmp_path / "site")
    (out / "CNAME").write_text("mine")
    fewer = shutil.copytree(root, tmp_path / "fewer", ignore=shutil.ignore_patterns("*-v2--*"))
    osnrbench.build_leaderboard(out, fewer)
    assert (out / "CNAME").read_text() == "mine"
    assert not list(out.glob("*twin*"))
    assert "example.invalid" not in (out / "index.html").read_text(encoding="utf-8")

    with pytest.raises(OsnrbenchError, match="already holds files"):
        osnrbench.build_leaderboard(fewer, fewer)
    with pytest.raises(OsnrbenchError, match="must be an address"):
        osnrbench.build_leaderboard(out, fewer, repository="javascript:alert(1)")


def test_the_readme_table_comes_from_the_records():
    leaders = tables.leaders(pages.verified_rankings(standings.read_board(ROOT / "leaderboard")))
    assert leaders in (ROOT / "README.md").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser
        browser.close()


class Visit:
    """One tab, which checks every page that it is led to."""

    def __init__(self, browser, width, scheme):
        self.page = browser.new_page(viewport={"width": width, "height": 800}, color_scheme=scheme)
        self.width = width
        self.scheme = scheme
        self.requests = []
        self.problems = []
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.on("console", lambda message: self.problems.append(message.text))
        self.page.on("pageerror", lambda error: self.problems.append(str(error)))

    def follow(self, name):
        with self.page.expect_navigation():
            self.page.get_by_role("link", name=name).first.click()
        self.check()

    def check(self):
        page = self.page
        assert page.evaluate("document.documentElement.scrollWidth") <= self.width
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        is_white = page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"
        assert is_white == (self.scheme == "light")
        scales = "[...document.querySelectorAll('svg')].map(svg => svg.clientWidth / svg.viewBox.baseVal.width)"
        assert all(scale > 0.9 for scale in page.evaluate(scales) if scale)  # 12 px text stays near 11 px or more
        assert not self.problems

    def names(self):
        return self.page.locator("#board tbody .name a").all_inner_texts()

    def sort(self, column):
        self.page.get_by_role("button", name=column).click()


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("width", [1280, 390])
def test_a_visit_under_a_sub_path(root, site, browser, width, scheme):
    visit = Visit(browser, width, scheme)
    page = visit.page
    with serving(site.parent) as (host, _):
        page.goto(f"{host}/osnrbench/")
        visit.check()
        assert "simulated" in page.locator(".lead").inner_text()
        visit.follow(DATA)
        assert visit.names() == ["net 100", "net 80", "twin", MARKUP]
        assert page.locator(".costs svg:visible .mark text").count() == 4

        visit.sort("Format accuracy")
        assert visit.names()[0] == "net 80"
        table = page.locator("#board").locator("..").bounding_box()
        assert page.locator("#board tbody .name").first.bounding_box()["x"] >= table["x"]
        visit.sort("Entry")
        assert visit.names().index("net 80") < visit.names().index("net 100")
        visit.sort("Total FLOPs")
        by_cost = ["net 80", "twin", MARKUP, "net 100"]
        assert visit.names() == by_cost

        visit.follow(MARKUP)
        assert page.locator("h1").inner_text() == MARKUP
        assert page.locator(".authors li").all_inner_texts() == ["Li, Wei", MARKUP]
        assert "unofficial" not in page.content()
        page.go_back()
        assert visit.names() == by_cost

        visit.follow("Compare two entries")
        assert page.locator("#verdict").inner_text().startswith("net 100 is better")
        page.select_option("#first", label="twin")
        assert page.locator("#verdict").inner_text().startswith("These two are a tie")
        assert page.locator(".pair thead a:visible").all_inner_texts() == ["twin", "net 80"]
        assert page.locator("svg").first.locator("polyline.entry:visible").count() == 2
        visit.follow("←")
        assert visit.names() == by_cost

        visit.follow("All claims")
        visit.follow("unproven")
        visit.follow("←")
        assert "unproven" in visit.names()
        visit.follow("Manual")
        visit.follow("Python reference")
    assert all(address.startswith((f"{host}/osnrbench/", "data:")) for address in visit.requests)
    page.close()


def test_a_pair_has_the_figures_of_compare(root, site):
    first, second = (root / f"{DATA}-v2--{name}" for name in ("unproven", "net-100"))
    (pair,) = osnrbench.compare(DATA, [first / "predictions.csv", second / "predictions.csv"])["pairs"]
    page = (site / f"{DATA}.all.compare.html").read_text(encoding="utf-8")
    differences = json.loads(page.split('type="application/json">')[1].split("</script>")[0])
    shown = differences[first.name][second.name]
    numbers = [shown["difference"], *shown["interval"].split(" to ")]
    expected = [pair["difference_db"], *pair["interval_db"]]
    assert [float(number.replace("−", "-")) for number in numbers] == pytest.approx(expected, abs=5e-4)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_report_names_its_maker_and_stands_alone(root, browser, tmp_path, scheme):
    report = tmp_path / "report.html"
    osnrbench.evaluate(DATA, predictions=root / f"{DATA}-v2--twin" / "predictions.csv", report=report)
    visit = Visit(browser, 390, scheme)
    visit.page.goto(report.as_uri())
    visit.check()
    assert f"osnrbench {osnrbench.__version__} · report of 2" in visit.page.inner_text("main")
    assert visit.page.locator("svg").count() == 2
    assert visit.requests == [report.as_uri()]
    visit.page.close()
