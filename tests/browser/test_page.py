"""Opens the page of --html in Debian's Chromium, and renders the Markdown of --summary."""

import os
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from made_traces import samebits, written
from markdown_it import MarkdownIt
from playwright.sync_api import sync_playwright

from samebits._run.traces.records import Op, Step

# It has no slash, so that it can be a file's name too.
MARKUP = """"'><img src=x onerror=document.title=1><svg onload=document.title=1><!-- &amp; """
TEXT = MARKUP + "</script></style></title><script>document.title=1</script> ``` `a` | [a](b) *a*"
HOSTILE = TEXT + "\n# a\r\x00\x1b\u202e\udc80"
TAGS = "[...document.querySelectorAll('*')].map(e => [e.tagName, ...e.getAttributeNames()])"
TEXT_COLOURS = """[...document.querySelectorAll('main *')]
  .filter(e => e.firstChild?.data)
  .map(e => {
    const style = getComputedStyle(e), behind = e => getComputedStyle(e).backgroundColor;
    let back = e;
    while (behind(back) == 'rgba(0, 0, 0, 0)') back = back.parentElement;
    return [e instanceof SVGElement ? style.fill : style.color, behind(back)];
  })"""


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SAMEBITS_PYTHON", sys.executable)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        without_network = "--host-resolver-rules=MAP * ~NOTFOUND"
        yield playwright.chromium.launch(
            executable_path=os.environ["CHROMIUM"], args=[without_network]
        )


@pytest.fixture
def opened(browser):
    """Returns a function that opens the page. It must load nothing else, and log no error."""
    pages, requests, messages = [], [], []

    def open_page(**options):
        pages.append(page := browser.new_page(**options))
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: messages.append(message.text))
        page.goto(Path("page.html").absolute().as_uri())
        assert {url.rpartition("/")[2] for url in requests} == {"page.html"} and not messages
        return page

    yield open_page
    for page in pages:
        page.close()


def compare(a="a", b="b", status=1):
    Path("summary").unlink(missing_ok=True)
    samebits("diff", "--html", "page.html", "--summary", "summary", a, b, status=status)


def compare_losses(first, second, status=1):
    for name, losses in (("a", first), ("b", second)):
        written(name, [Step(loss=str(loss)) for loss in losses])
    compare(status=status)


def compare_runs(text="net", name="a"):
    """Compares two runs that part in step 3 of 5, and have the text wherever a user's can be."""
    for path, value in ((name, "1"), ("b", "2")):
        texts = {text: text + value, "equal": text}
        members = dict.fromkeys(("settings", "passes", "model", "versions", "tensors"), texts)
        third = Step(
            loss=value, ops=[Op(text, "", value, text, text)], code={text: text}, **members
        )
        steps = [Step(loss="4"), Step(loss="3"), third, *[Step(loss=value)] * 2]
        written(path, steps, level="ops", about={"the device": text, "the command": text + value})
    compare(name)


def test_the_page_shows_where_and_why_the_runs_part(opened):
    compare_runs()
    page = opened()
    assert page.inner_text("h1") == "The runs part in step 3"
    assert "equal inputs give different outputs in net" in page.inner_text(".cause")
    assert "samebits verify" in page.inner_text(".advice")
    axis, mark, a, b = (
        page.locator(f".losses {part}").evaluate("e => e.getBoundingClientRect().toJSON()")
        for part in ("line.axis", "line.mark", "path.a", "path.b")
    )
    assert mark["x"] == pytest.approx(axis["x"] + axis["width"] / 2, abs=2)
    assert a["width"] == pytest.approx(axis["width"], abs=6) and a["bottom"] > b["bottom"] + 20
    assert page.locator("#ops .differs code").all_inner_texts() == ["net", "net"]
    first = page.locator("#settings tr.differs").first
    assert first.locator("td").all_inner_texts() == ["≠", "net1", "net2"]
    assert not page.locator("#settings tr.equal").first.is_visible()
    page.click("#settings > details:last-child > summary")
    assert page.locator("#settings tr.equal").first.is_visible()


def test_users_text_makes_no_element_and_runs_nothing_even_without_the_policy(opened):
    compare_runs()
    usual = opened().evaluate(TAGS)
    compare_runs(HOSTILE, MARKUP)
    page = opened(bypass_csp=True)
    assert page.evaluate(TAGS) == usual and page.title() == "samebits: The runs part in step 3"
    assert page.text_content("#ops .differs th code") == TEXT + r"\n# a\r\x00\x1b\u202e\udc80"
    assert page.text_content(".inputs b") == MARKUP


def test_names_of_tensors_stay_text_too(opened):
    for name, value in (("a", 1), ("b", 2)):
        np.savez(name, **{TEXT: np.float32([value])})
    compare("a.npz", "b.npz")
    page = opened(bypass_csp=True)
    assert page.locator("img, script").count() == 0 and TEXT in page.text_content("#differences")


def test_the_policy_stops_a_script(opened):
    compare_runs()
    path = Path("page.html")
    path.write_text(path.read_text().replace("<main>", "<script>document.title=1</script><main>"))
    with pytest.raises(AssertionError, match="Content Security Policy"):
        opened()


def test_users_text_stays_code_in_markdown():
    def rendered():
        return MarkdownIt("commonmark").enable("table").render(Path("summary").read_text())

    compare_runs()
    usual = re.findall("<[^>]*>", rendered())
    compare_runs(HOSTILE, MARKUP + "`|")
    assert re.findall("<[^>]*>", rendered()) == usual
    assert "img" not in re.sub("<code.*?</code>", "", rendered(), flags=re.S)


def luminance(colour):
    channels = np.array(re.findall(r"\d+", colour)[:3], float) / 255
    linear = np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)
    return linear @ [0.2126, 0.7152, 0.0722]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_page_fits_a_phone_and_has_the_contrast_of_wcag(opened, scheme):
    compare_runs("long" * 40)
    page = opened(color_scheme=scheme, viewport={"width": 320, "height": 600})
    page.evaluate("document.querySelectorAll('details').forEach(e => e.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    pairs = page.evaluate(TEXT_COLOURS)
    assert (luminance(pairs[0][1]) > 0.5) == (scheme == "light")
    for pair in pairs:
        dark, bright = sorted(map(luminance, pair))
        assert (bright + 0.05) / (dark + 0.05) >= 4.5, pair


def test_curves_that_coincide_are_both_visible(opened):
    compare_losses(*[np.linspace(1, 2, 50)] * 2, status=0)
    page = opened()
    both = page.locator(".losses").screenshot()
    for style in "ab":
        page.eval_on_selector(f"path.{style}", "e => e.setAttribute('display', 'none')")
        assert page.locator(".losses").screenshot() != both
        page.eval_on_selector(f"path.{style}", "e => e.removeAttribute('display')")


@pytest.mark.parametrize(
    ("first", "second", "words"),
    [
        ([1, 2, "nan", "inf", 3], [1, 2, 3], "NaN or infinite"),
        (["nan"], ["inf"], "first in step 1"),
        ([1e308, -1e308, 5e-324], [1e308, 1e308, 0], "step 2"),
        ([5e-324, 1e308], [5e-324, 1e-323], "logarithmic"),
        ([0, 0], [0, 0, 0], "losses are equal"),
        (["1 2"], ["1 3"], "The sum"),
        ([""] * 3, [""] * 4, "recorded no loss"),
        ([1], [""], "B recorded no loss"),
    ],
)
def test_odd_losses_get_a_chart(opened, first, second, words):
    compare_losses(first, second)
    assert words in opened().inner_text("#curves")
    assert not re.search(r'="[^"]*(nan|inf)[%\d ]*"', Path("page.html").read_text())


def test_a_low_level_says_what_to_record(opened):
    compare_losses([1, 2], [1, 3])
    assert opened().inner_text(".advice code") == "--trace-level ops --steps 2"
