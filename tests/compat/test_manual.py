"""Holds the manual's links, and its list of variables, to what exists."""

import re

from processes import ROOT

from samebits._doctor.installation import KNOWN_VARIABLES

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
# Only the processes of samebits pass these to each other.
INTERNAL_VARIABLES = {"SAMEBITS_RUN"}


def prose(page):
    return re.sub(r"```.*?```|`[^`\n]*\]\([^`\n]*`", "", page.read_text(), flags=re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Yields the file and the anchor of each link within the repository."""
    for target in re.findall(r'(?:\]\(|<img src=")([^)"\s:]+)[)"]', prose(page)):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def test_every_link_leads_somewhere():
    broken = [
        (page.name, file.name, anchor)
        for page in PAGES
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert not broken


def test_the_readme_leads_to_every_page():
    readme = ROOT / "README.md"
    assert set(PAGES) - {file for file, _ in links(readme)} == {readme}


def test_every_variable_is_listed():
    sources = [path for path in ROOT.glob("src/**/*") if path.suffix in (".c", ".cpp", ".h", ".py")]
    read = {name for path in sources for name in re.findall(r'"(SAMEBITS_\w+)"', path.read_text())}
    page = (ROOT / "docs/reference/variables.md").read_text()
    for_users = page.partition("## For the tests")[0]
    assert read - INTERNAL_VARIABLES == set(re.findall(r"`(SAMEBITS_\w+)`", for_users))
    assert read - INTERNAL_VARIABLES == {f"SAMEBITS_{name}" for name in KNOWN_VARIABLES}
