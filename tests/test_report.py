"""Reports, opened in Chromium on a desktop and on a phone."""

import os
import random
import shutil
import subprocess
import sys
from functools import cache
from itertools import combinations
from pathlib import Path

import pyarrow as pa
import pytest
from playwright.sync_api import expect, sync_playwright

import rudsql
from rudsql.results.report import tables
from rudsql.results.scope import scope_of

WEATHER = Path(__file__).parent.parent / "fixtures" / "weather.parquet"
PLANES = WEATHER.with_name("planes.csv")
MARKUP = "</svg><script>alert(1)</script><img src=x> $a^$ 漢"
SCREENS = {
    "desktop": {"viewport": {"width": 1200, "height": 800}},
    "phone": {"viewport": {"width": 390, "height": 844}, "has_touch": True},
}
ODD = [
    "山田\u3000太郎",
    "می\u200cشود",
    "a\nb",
    "a\\nb",
    "\x1b[31m\u202e",
    "https://example.com/" + "x" * 200,
]
# Each piece of text: where it is, its size, and its contrast with what lies behind it.
TEXTS = """() => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
  const light = (colour) => {
    canvas.fillStyle = colour;
    canvas.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((c) => ((c + 14) / 269) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (element, colour = getComputedStyle(element).backgroundColor) =>
    colour === "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : colour;
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  const range = new Range(), found = [];
  for (let node; (node = walker.nextNode()); ) {
    if (!node.data.trim() || !node.parentElement.checkVisibility()) continue;
    range.selectNode(node);
    const {left, right} = range.getBoundingClientRect(), style = getComputedStyle(node.parentElement);
    const ratio = light(style.color) / light(behind(node.parentElement));
    found.push([node.data, left, right, parseFloat(style.fontSize), Math.max(ratio, 1 / ratio)]);
  }
  return found;
}"""


@cache
def result_of(name):
    rng = random.Random(0)
    names = ["t", "hour", "time_hour", "hours", "a", "ab", *(f"c{n}" for n in range(6))]
    noise = pa.table({name: [rng.randrange(2 + n % 3) for _ in range(150)] for n, name in enumerate(names)})
    some = {"target": "temp:10", "columns": "time_hour,dewp,humid"}
    return {
        "few rules": lambda: rudsql.mine(WEATHER, **some, top=5),
        "crowded rules": lambda: rudsql.mine(WEATHER, **some, min_confidence=0.5, top=50),
        "many rules": lambda: rudsql.mine(noise, target="t", min_support=0, min_confidence=0, top=2000),
        "reduce": lambda: rudsql.reduce(
            WEATHER, target="temp", columns="time_hour,dewp,humid", where="month < 7", max_rmse=0.2
        ),
        "check": lambda: rudsql.check(pa.table({"k": [*"aabbcc"], "support": ODD}), "k -> support"),
        "borders": lambda: rudsql.borders(
            WEATHER, dimensions="origin,month", having="max(time_hour) >= '2013-01-01'"
        ),
        "profile": lambda: rudsql.profile(PLANES, pa.table({"tailnum": ["N10156", "N102UW", "N103US"] * 20})),
        "deep profile": lambda: rudsql.profile(
            pa.table({f"c{n}": [f"v{row >> n}" for row in range(256)] * 8 for n in range(7)})
        ),
        "explain": lambda: rudsql.explain(
            WEATHER, metric="avg(visib)", before="month = 10", after="month = 12", dimensions="humid,wind_dir"
        ),
        "decompose": lambda: rudsql.decompose(PLANES, max_violations=0.05),
    }[name]()


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module", params=SCREENS)
def screen(browser, request):
    return browser.new_context(offline=True, **SCREENS[request.param])


@pytest.fixture
def report(screen, tmp_path):
    """Opens a result's report, which must log nothing and ask for nothing."""
    page, path, events = screen.new_page(), tmp_path / "report.html", []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda each: events.append(each))
    page.on("request", lambda request: request.url == path.as_uri() or events.append(request))

    def opened(result):
        result.write_report(path)
        page.goto(path.as_uri())
        return page

    yield opened
    page.close()
    assert not events


def heading(page, name):
    return page.locator("thead").last.get_by_role("button", name=name, exact=True)


def press(element):
    (element.tap if element.page.viewport_size["width"] < 400 else element.click)()


def column(page, name):
    """Of the last table."""
    number = heading(page, name).evaluate("button => button.parentElement.cellIndex") + 1
    return page.locator("table").last.locator(f"td:nth-child({number})").all_text_contents()


def test_a_few_rules_with_their_levels(report):
    page = report(result := result_of("few rules"))
    assert column(page, "determined by") == [", ".join(rule.lhs) for rule in result.rules]
    day = page.locator(".attribute", has_text="time_hour").locator(
        ".level", has=page.get_by_text("day", exact=True)
    )
    assert day.inner_text().split() == ["day", "0.543"]


def test_times_sort_by_time(report):
    page = report(result := result_of("borders"))
    times = sorted(str(each.values["max(time_hour)"]) for each in result.specific)
    for expected in (times[::-1], times):
        press(heading(page, "max(time_hour)"))
        assert column(page, "max(time_hour)") == expected[:25]
    press(page.get_by_role("button", name="Next"))
    assert column(page, "max(time_hour)") == times[25:]


@pytest.mark.parametrize(
    ("level", "values", "expected"),
    [
        ("x", [0.1, None, float("inf"), 0.02, float("-inf")], ["-inf", "0.02", "0.1", "inf", "NULL"]),
        ("x:10", [-5, 5, -15], ["[-20, -10)", "[-10, 0)", "[0, 10)"]),
    ],
)
def test_values_sort_by_value(report, level, values, expected):
    page = report(rudsql.borders(pa.table({"x": values}), dimensions=[level], having="count(*) >= 1"))
    press(heading(page, level))
    assert column(page, level) == expected


def test_signed_figures_sort_by_value(report):
    page = report(result_of("explain"))
    press(heading(page, "contribution"))
    figures = list(map(float, column(page, "contribution")))
    assert len(figures) > 2 and figures == sorted(figures, reverse=True)


def test_a_long_table_sorts_by_exact_figures_and_keeps_its_extremes(report, monkeypatch):
    monkeypatch.setattr(tables, "MAX_ROWS", 100)
    page = report(result := result_of("many rules"))
    assert "of 2,000 rows" in page.inner_text(".warning")
    for is_descending in (True, False):
        page.locator("tbody tr").last.scroll_into_view_if_needed()
        press(heading(page, "support"))
        supports = [result.rules[int(number) - 1].support for number in column(page, "#")]
        assert supports == sorted((rule.support for rule in result.rules), reverse=is_descending)[:25]
        expect(page.locator("tbody tr").first).to_be_in_viewport(ratio=1)


def test_the_filter_counts_whole_names_also_after_back(report):
    page = report(result := result_of("many rules"))
    for names in (["hour"], ["a", "c1"]):
        page.locator("input").fill(" ".join(names).upper())
        count = f"{sum({*names} <= {*rule.lhs} for rule in result.rules):,} of 2,000 rows"
        assert page.inner_text(".count") == count
    page.goto("about:blank")
    page.go_back()
    expect(page.locator(".count")).to_have_text(count)
    assert all({"a", "c1"} <= {*side.split(", ")} for side in column(page, "determined by"))
    page.locator("input").fill("time_h")
    assert "as part of a name" in page.inner_text(".count")


def test_the_filter_tells_levels_apart(report):
    page = report(result := result_of("crowded rules"))
    for word, levels in (("dewp:1", {"dewp:1"}), ("dewp", {"dewp:1", "dewp:5", "dewp:10"})):
        page.locator("input").fill(word)
        assert page.inner_text(".count").startswith(
            f"{sum(bool(levels & {*r.lhs}) for r in result.rules)} of"
        )


def test_a_check_states_the_limit_that_it_met(report):
    page = report(rudsql.check(WEATHER, "time_hour -> temp:10", min_confidence=0.6))
    assert page.inner_text("h1") == "Every rule is within its limits"
    assert column(page, "must have") == ["conf. ≥ 0.6"]


def test_a_page_states_its_source_filter_and_limits(report):
    stated = report(result_of("reduce")).locator(".scope div").all_inner_texts()
    assert stated[:2] == [f"source {WEATHER}", "where month < 7"]
    assert "--max-rmse 0.2" in stated


@pytest.mark.parametrize(
    "given",
    [
        {"source": "postgresql://me:sesame@db/shop?sslpassword=sesame"},
        {"source": "sc://db:15002/;token=sesame"},
        {"source": "s3://sesame@bucket/a?.parquet?X-Amz-Signature=sesame"},
        {"source": pa.table({"sesame": ["sesame"]})},
        {"query": "FROM postgres_scan('host=db password=sesame', 'public', 'shop')"},
        {"query": "FROM 'https://example.com/a.csv?sig=sesame'"},
    ],
)
def test_no_secret_is_stated(given):
    (text,) = scope_of(given).values()
    assert text and "sesame" not in text


def test_each_rule_has_a_mark_of_its_own_that_leads_to_its_row(report):
    page = report(result_of("crowded rules"))
    labels = page.locator(".label:visible")
    assert labels.all_text_contents() == [str(number) for number in range(1, 51)]
    boxes = labels.evaluate_all("all => all.map(each => each.getBoundingClientRect().toJSON())")
    for one, other in combinations(boxes, 2):
        assert abs(one["x"] - other["x"]) >= 20 or abs(one["y"] - other["y"]) >= 20
    page.locator("input").fill("no such name")
    press(labels.nth(41))
    expect(page.locator("tr.picked .number")).to_have_text("42")
    expect(page.locator("tr.picked")).to_be_in_viewport()


def test_a_row_leads_to_its_point_and_back(report):
    page = report(result_of("crowded rules"))
    press(page.locator("tbody").get_by_role("button", name="25", exact=True))
    expect(page.locator(".ring")).to_be_in_viewport()
    assert page.inner_text(".readout").startswith("#25 ")
    ring = page.locator(".ring").bounding_box()
    page.mouse.click(ring["x"] + ring["width"] / 2, ring["y"] + ring["height"] / 2)
    assert page.inner_text(":focus") == "25"
    expect(page.locator(":focus")).to_be_in_viewport()


def test_the_choice_is_marked_and_in_view(report):
    page = report(result := result_of("reduce"))
    name = ", ".join(result.choice.lhs)
    assert result.front.index(result.choice) > 25
    expect(page.locator(".label.chosen")).to_be_in_viewport(ratio=1)
    expect(page.get_by_text(f"The choice is {name}.")).to_be_in_viewport()
    assert column(page, "roll-up")[2] == f"{name} choice"
    assert page.locator("pre").inner_text() == f"{result.choice.sql};"
    press(heading(page, "#"))
    assert column(page, "roll-up")[0] == "{} no attribute, so all rows are one group"


@pytest.mark.parametrize(
    "name", ["crowded rules", "reduce", "check", "borders", "profile", "deep profile", "decompose", "explain"]
)
def test_all_text_is_on_the_screen_and_legible(report, name):
    page = report(result_of(name))
    width = page.viewport_size["width"]
    assert page.evaluate("document.documentElement.scrollWidth") == width
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        for text, left, right, size, contrast in page.evaluate(TEXTS):
            assert left >= 0 and right <= width and size >= 12 and contrast >= 4.5, text


def test_a_heading_gives_its_meaning_to_a_tap_and_to_the_keyboard(report):
    page = report(result_of("check"))
    page.keyboard.press("Tab")
    assert page.inner_text(":focus") == "verdict"
    for _ in range(3):
        page.keyboard.press("Tab")
    expect(page.locator(".meaning:visible")).to_contain_text("Confidence: ")
    press(heading(page, "bad rows"))
    expect(page.locator(".meaning:visible")).to_contain_text("commonest value")
    expect(page.locator(".meaning:visible")).to_be_in_viewport(ratio=1)


def test_a_column_of_the_user_gets_no_meaning_of_ours(report):
    page = report(rudsql.borders(pa.table({"support": [1, 2]}), having="count(*) >= 1"))
    press(heading(page, "support"))
    assert not page.locator(".meaning:visible").count()


def test_odd_values_are_readable_and_distinct(report):
    page = report(result := result_of("check"))
    for text in (page.inner_text("main"), str(result)):
        assert all(each in text for each in (*ODD[:2], r"a\nb (1)", r"a\\nb (1)", r"\x1b[31m\u202e"))
    assert page.locator(".escape").all_text_contents() == [r"\n", r"\x1b", r"\u202e"]
    assert page.locator("bdi").all_text_contents() == [ODD[1]]


@pytest.mark.parametrize(
    ("job", "keywords"),
    [
        ("mine", {"min_confidence": 0}),
        ("reduce", {"target": "x", "columns": [MARKUP], "max_rows": 2}),
        ("reduce", {"target": MARKUP}),
        ("profile", {}),
        ("explain", {"metric": "count(*)", "before": "x = 1", "after": f"value <> '{MARKUP}'"}),
        ("decompose", {"rule": f'x -> "{MARKUP}"'}),
        ("check", {"rules": ["x -> value"]}),
        ("borders", {"having": "count(*) >= 1", "where": f"value <> '{MARKUP}!'"}),
    ],
)
def test_markup_in_names_and_values_stays_text(report, job, keywords):
    table = pa.table({MARKUP: list("aabb"), "x": [1, 1, 2, 2], "value": [MARKUP, "v", "v", "v"]})
    page = report(getattr(rudsql, job)(table, **keywords))
    assert MARKUP in page.inner_text("body")
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)


@pytest.mark.parametrize("job", ["mine", "reduce"])
def test_no_rows(report, job):
    page = report(getattr(rudsql, job)(pa.table({"k": [1], "x": [1]})[:0], target="x"))
    assert f"Nothing to {job}" in page.inner_text("main")


def test_any_result_has_a_page(report):
    page = report(result := rudsql.decompose(pa.table({"k": [1, 1], "x": [2, 2]}), "k -> x"))
    assert page.locator("h1").inner_text() == "The tables behind source_joined"
    assert page.locator("pre").text_content() == result.sql


def test_a_notebook_shows_a_table(browser):
    result = rudsql.reduce(pa.table({MARKUP: list("aabb"), "x": [1, 1, 2, 2]}), target="x")
    page = browser.new_page(offline=True)
    page.set_content(result._repr_html_())
    assert page.locator("td:nth-child(2)").all_text_contents() == ["{}", MARKUP]


def test_a_missing_extra_is_named():
    code = "import sys; sys.modules['jinja2'] = None; import rudsql.results.report"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "--report needs the 'report' extra" in run.stderr
