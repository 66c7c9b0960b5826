"""Links between the pages, as GitHub reads them. `make docs` checks those of the built site."""

import re
from urllib.parse import urlsplit

from doc_pages import ROOT

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md")]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.S | re.M)


def anchors(page):
    return {
        re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.+)", prose(page))
    }


def links(page):
    found = map(urlsplit, re.findall(r"\]\((\S+?)\)", prose(page)))
    return [((page.parent / (link.path or page.name)).resolve(), link.fragment) for link in found if not link.scheme]


def test_every_link_and_anchor_resolves():
    for page in PAGES:
        for target, anchor in links(page):
            assert target.exists() and (not anchor or anchor in anchors(target)), f"{page.name}: {target.name}#{anchor}"


def test_the_readme_leads_to_every_page():
    assert {target for target, _ in links(PAGES[0])} >= {page.resolve() for page in PAGES[1:]}
