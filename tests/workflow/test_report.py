"""The report, opened as a local file in headless Chromium."""

import json
import re
import shutil
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from gensmooth.checking.request import file_stem
from gensmooth.core.records import Record
from gensmooth.render.labels import readable
from gensmooth.render.table import number, steps
from gensmooth.study import tables
from gensmooth.study.config import EXPERIMENTS
from gensmooth.study.documents import passages

NAMES = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"]
CHROMIUM = next(filter(None, map(shutil.which, NAMES)), None)
QUIET = [
    "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync",
]  # fmt: skip
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 844}
HOSTILE = (
    "</script><script>throw 1</script> <img src=x> $x$ <<nag/verdict>> **b** [a](b) `c` &amp; "
    "\"' <!-- script --> " + "w" * 80
)

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CHROMIUM, reason=f"needs one of {', '.join(NAMES)} on the PATH"),
]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@contextmanager
def opened(browser, outdir, viewport=DESKTOP, anchor="", **options):
    """Whatever is done with the page, it must ask for nothing and complain of nothing."""
    address, faults = (outdir / "paper/report.html").as_uri(), []
    with browser.new_context(viewport=viewport, offline=True, **options) as context:
        page = context.new_page()
        page.set_default_timeout(10_000)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("request", lambda asked: asked.url.startswith(address) or faults.append(asked.url))
        page.goto(address + anchor)
        yield page
    assert not faults


@pytest.fixture(scope="module")
def page(browser, finished_once):
    """Shared, since no two tests move the same part of it."""
    with opened(browser, finished_once.path) as page:
        yield page


@pytest.fixture(scope="module")
def record(finished_once):
    return Record.read(finished_once.path, "sliders")


def each(page, selector, expression):
    return page.eval_on_selector_all(selector, f"found => found.map(it => {expression})")


def assert_links_resolve(page):
    ids = each(page, "[id]", "it.id")
    assert len(ids) == len(set(ids))
    for href, address in each(page, "a", "[it.getAttribute('href'), it.href]"):
        if href.startswith("#"):
            assert href[1:] in ids
        elif href != "https://arxiv.org/abs/2306.01264":
            assert not href.startswith(("/", "file:"))
            assert Path(unquote(urlsplit(address).path)).is_file(), href


def assert_fits_a_phone(page):
    for unfold in ("false", "true"):
        each(page, "main details", f"it.open = {unfold}")
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_every_link_resolves(page):
    assert_links_resolve(page)
    assert page.locator("a[href^='https://arxiv.org']").count() == 1
    assert bool(page.locator("a[href='main.pdf']").count()) == bool(shutil.which("latexmk"))
    listed = set(each(page, "nav a", "it.hash.slice(1)"))
    assert listed >= {*EXPERIMENTS, *each(page, "h2", "it.id")}


def test_the_page_holds_every_passage_and_no_raw_text(page, finished_once):
    shared = {path.stem for path in (finished_once / passages.FOLDER).glob("*.md")}
    assert shared - set(each(page, "[id]", "it.id")) == {"tables", "algorithm"}
    text = page.text_content("main")
    assert "Algorithm 1" in page.text_content("#nag")
    assert "Not the default settings" in text
    assert "In this run: inconclusive" in page.text_content("#nag")
    assert not re.search(r"<<|\$|\\", text)
    assert page.locator("ol").count() == 1
    cells = each(page, "td", "it.textContent")
    assert [readable(cell) for cell in cells] == cells


def test_every_figure_has_alternative_text_and_its_data(page):
    found = each(page, "figure", "[it.querySelector('img').alt, it.innerHTML.includes('.csv\"')]")
    # With the definition, the overview, one problem and the later theorems.
    assert len(found) == len(EXPERIMENTS) + 3 + 9
    assert all(len(alt.split()) > 10 for alt, _ in found)
    assert [has_data for _, has_data in found] == [False] + [True] * (len(found) - 1)
    assert all(each(page, "figure img", "it.naturalWidth == it.getAttribute('width')"))


def test_a_row_of_the_summary_opens_its_theorem(page):
    rows = page.locator(".summary tbody tr")
    assert each(page, ".summary tbody a", "it.hash") == [f"#{name}" for name in tables.SUMMARY_ROWS]
    statement = page.locator("#nag > blockquote")
    expect(statement).to_be_hidden()
    # The second time, the address is that of the section already.
    for _ in range(2):
        rows.filter(has_text="4.4").click()
        expect(statement).to_be_in_viewport()
        expect(statement).to_contain_text("Theorem 4.4")
        page.press("#nag > summary", "Enter")
        expect(statement).to_be_hidden()


def test_an_address_in_a_fold_opens_it(browser, finished_once):
    with opened(browser, finished_once.path, anchor="#sgd-1") as page:
        expect(page.locator("#sgd-1 > p").first).to_be_in_viewport()
        assert each(page, "main details[open]", "it.id") == ["sgd", "sgd-1"]
        page.click("#unfold")
        assert all(each(page, "main details", "it.open"))
        page.click("#unfold")
        assert not any(each(page, "main details", "it.open"))


def test_a_figure_enlarges_by_mouse_and_by_keyboard(page):
    button, large = page.locator(".enlarge").first, page.locator("dialog img")
    button.click()
    assert large.bounding_box()["width"] > 1.5 * button.bounding_box()["width"]
    assert large.get_attribute("alt") == button.locator("img").get_attribute("alt")
    page.click("dialog button")
    for key in ("Enter", "Space"):
        expect(large).to_be_hidden()
        expect(button).to_be_focused()
        page.keyboard.press(key)
        expect(large).to_be_visible()
        page.keyboard.press("Escape")
    expect(button).to_be_focused()


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("steep", {"arrives": "Arrives", "diverges": "Diverges"}),
        ("hard", {"arrives": "Slow", "stuck": "Stuck", "diverges": "Diverges"}),
    ],
)
def test_the_arrow_keys_step_through_the_runs_of_the_record(page, record, name, words):
    section = page.locator(f"#play-{name}")
    section.get_by_label("Step size", exact=True).press("Home")
    shown = """it => [
        it.querySelector("input").ariaValueText,
        it.querySelector(".reading").innerText,
        it.querySelector(".outcome").innerText,
        [...it.querySelectorAll(".dots")]
            .filter(dots => !dots.closest("[hidden]")).map(dots => dots.getAttribute("d")),
    ]"""
    paths = record.tables[f"{name}_paths"].groupby("run").size()
    for run in record.tables[f"{name}_runs"].itertuples():
        spoken, reading, outcome, (on_graph, _) = section.evaluate(shown)
        assert spoken == reading
        assert reading.startswith(f"η = {number(run.eta).text},")
        assert outcome.startswith(words[run.outcome])
        assert f" {run.steps:,} " in outcome
        assert ("outside Theorem 4.2" in outcome) == (name == "steep" and run.run > 0)
        assert on_graph.count("M") == paths[run.run]
        page.keyboard.press("ArrowRight")


def test_rho_and_delta_choose_a_row_of_the_record(page, record):
    table, section = record.tables["promises"].set_index(["rho", "Delta"]), "#play-promises"
    rho, Delta = (page.get_by_label(label) for label in ("Growth of ℓ", "Starting gap"))
    for slider, key, chosen in [
        (rho, "ArrowRight", (1.1, 10)),
        (Delta, "ArrowLeft", (1.1, 3)),
        (rho, "Home", (0, 3)),
        (Delta, "End", (0, 1000)),
        (rho, "End", (1.8, 1000)),
    ]:
        slider.press(key)
        row = table.loc[chosen]
        assert page.locator(f"{section} .outcome b:visible").all_inner_texts() == [
            f"G = {number(row.G).text}",
            f"η = {number(row.eta).text}",
            f"{steps(row.steps).text} steps",
        ]
        spoken = each(page, f"{section} input", "it.ariaValueText")
        assert spoken == [f"ρ = {chosen[0]}", f"Δ = {chosen[1]}"]
        assert sum(each(page, f"{section} .dots", "!it.closest('[hidden]')")) == 3


def test_no_curve_of_the_promises_leaves_its_axes(page):
    inside = "it.getBBox().y >= 0 && it.getBBox().y + it.getBBox().height <= 180"
    assert all(each(page, "#play-promises .line.other", inside))


def test_the_page_reads_on_a_phone(browser, finished_once):
    with opened(browser, finished_once.path, PHONE, has_touch=True) as page:
        link = page.locator("nav a[href='#lemmas']")
        expect(link).to_be_hidden()
        page.tap("nav summary")
        link.tap()
        expect(link).to_be_hidden()
        expect(page.locator("#lemmas > p").first).to_be_in_viewport()
        assert each(page, ".summary .scrolls", "it.scrollWidth - it.clientWidth") == [0]
        assert_fits_a_phone(page)


def test_without_javascript_each_slider_shows_one_position(browser, finished_once):
    with opened(browser, finished_once.path, java_script_enabled=False) as page:
        outcomes = page.locator(".outcome").all_inner_texts()
        assert [len(text.strip().splitlines()) for text in outcomes] == [1, 1, 1]
        expect(page.locator("input:enabled")).to_have_count(0)
        page.click("nav summary")
        expect(page.locator("nav a").first).to_be_visible()


def test_hostile_names_stay_text_in_an_odd_outdir_without_tex(browser, finished_once, tmp_path):
    outdir, stem = tmp_path / "my out #1 %20?", file_stem(HOSTILE)
    for folder in ("results", "figures"):
        shutil.copytree(finished_once / folder, outdir / folder)
    for old in [*outdir.glob("*/problems/cosh_quartic*"), *outdir.glob("*/*/vankov_convex*")]:
        old.rename(old.with_stem(stem))
    problem = outdir / "results/problems" / stem / "result.json"
    problem.write_text(problem.read_text().replace('"cosh_quartic"', json.dumps(HOSTILE)))
    theorem = outdir / "results/theorems" / stem / "labels.json"
    [(name, labels)] = json.loads(theorem.read_bytes()).items()
    labels |= dict.fromkeys(["title", "source", "number", "ours"], HOSTILE)
    labels["statement"] = r"<b>If</b> $\text{</math><script>}$, then $^$ and $\unknown{<i>}$."
    theorem.write_text(json.dumps({name: labels}))
    others = [f"{kind}/{stem}" for kind in ("problems", "theorems")]
    finished_once.run("gensmooth", "step", f"--outdir={outdir}", "report", *others, PATH="")

    with opened(browser, outdir, PHONE) as page:
        for kind in ("problems", "theorems"):
            assert page.text_content(f"#{kind}-{stem} h3") == HOSTILE
            assert HOSTILE in page.text_content(f"#{kind} table")
        statement = page.text_content(f"#theorems-{stem} blockquote")
        assert all(part in statement for part in ["<b>If</b>", "</math><script>", r"\unknown{<i>}"])
        assert page.locator("script").count() == 1
        assert "has no PDF" in page.text_content(".links")
        assert_links_resolve(page)
        assert_fits_a_phone(page)
