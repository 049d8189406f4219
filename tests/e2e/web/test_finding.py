"""Finding things on the page, in a project with more bugs than fit on one."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

from support.programs import write_files
from support.served import Served, drop

BUGS = 51
TOOLS = Path(__file__).parents[3] / ".tools/axe"


def word(number):
    """Letters, since failures that differ only in figures are one bug."""
    return "".join(chr(ord("a") + int(digit)) for digit in str(number))


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    cases = (
        f'<testcase classname="tests.test_a" name="test_{word(n)}"><failure message="{word(n).title()}Error: broke&#10;'
        f'hint: zone_{word(n)}_end">{word(n)}.py:2: {word(n).title()}Error</failure></testcase>'
        for n in range(1, BUGS + 1)
    )
    root = write_files(tmp_path_factory.mktemp("page") / "shop", {"mendloop.toml": "[web]\nport = 0\n"})
    with Served(root) as served:
        served.write({"test-results/all.xml": f"<testsuite>{''.join(cases)}</testsuite>"})
        served.until(lambda: served.get("/api/bugs?state=waiting")["total"] == BUGS)
        yield served


@pytest.mark.parametrize(
    ("query", "first"), [("zone_bc_end", "B12"), ("tests/test_a.py::test_ej", "B49"), ("B3", "B3")]
)
def test_a_bug_is_found_by_its_message_its_test_or_its_id(page, crowded, query, first):
    page.goto(f"{crowded.address}#bugs")
    page.get_by_label("Search bugs").fill(query)
    expect(page.locator(".row .id").first).to_have_text(first)


def test_the_filter_and_the_scroll_position_outlast_back_and_a_reload(page, crowded):
    page.goto(f"{crowded.address}#bugs")
    page.get_by_label("Search bugs").fill("broke")
    page.get_by_role("button", name="waiting").click()
    row = page.locator(".row").filter(has_text=re.compile(r"^B5(?!\d)"))
    row.click()
    expect(page.locator("main")).to_contain_text("Verdict")
    for come_back in (page.go_back, page.reload):
        come_back()
        expect(page.get_by_label("Search bugs")).to_have_value("broke")
        expect(page.get_by_role("button", name="waiting")).to_have_attribute("aria-pressed", "true")
        expect(row).to_be_in_viewport()


def test_a_page_past_the_last_falls_back_to_it(page, crowded):
    page.goto(f"{crowded.address}#bugs?q=zone&offset=100")
    expect(page.locator(".pager")).to_contain_text(f"51 to {BUGS} of {BUGS}")


def test_the_audit_is_searched_and_filtered_and_shows_the_phase_as_replay_does(page, crowded, tmp_path):
    crowded.mendloop("replay", "--html", tmp_path / "audit.html")
    waits = crowded.events("bug_escalated")[0]["seq"]
    assert crowded.json("replay", "--at", waits)["phases"][0]["state"] == "blocked"
    for place in (crowded.address, (tmp_path / "audit.html").as_uri()):
        page.goto(f"{place}#audit/{waits}")
        expect(page.locator(".moment .phases")).to_contain_text("blocked")
        page.get_by_label("Bug", exact=True).select_option("B7")
        expect(page.locator(".timeline .decided b").filter(has_text=re.compile("^B"))).to_have_text(["B7", "B7"])
        page.get_by_label("Search events").fill("opened")
        expect(page.locator(".timeline > li")).to_have_count(1)
        page.locator(".timeline").get_by_role("link", name="B7").click()
        expect(page).to_have_url(re.compile("bug.B7$"))


def test_the_chosen_event_is_a_few_keys_away_and_an_open_fold_stays_open(page, crowded):
    page.goto(f"{crowded.address}#audit/49")
    chosen = page.locator("li[aria-current=true]")
    expect(chosen).to_have_attribute("data-seq", "49")
    page.get_by_label("Bug", exact=True).focus()
    page.keyboard.press("Tab")
    expect(chosen).to_be_focused()
    page.keyboard.press("ArrowUp")
    expect(chosen).to_have_attribute("data-seq", "48")

    page.get_by_role("button", name="Latest").click()
    expect(page.locator("output")).to_have_text(re.compile(r"#(\d+) of \1"))
    chosen.get_by_text("As recorded").click()
    before = page.locator("output").text_content()
    drop(crowded, "test_meanwhile", "")
    expect(page.locator("output")).not_to_have_text(before)
    expect(page.locator("details[open]")).to_have_count(1)


def test_people_see_words_and_no_markup_or_internal_names(page, crowded):
    page.goto(f"{crowded.address}#bug/B2")
    page.get_by_text("Every fact and decision").click()
    expect(page.locator(".timeline")).to_contain_text("needs you")
    text = page.locator("main").inner_text()
    assert not re.search(r"&#10;|<failure|impl_bug|B3\b.*\(0\.", text), text


def test_an_address_without_its_token_says_what_to_do(page, crowded):
    assert page.goto(crowded.address.partition("?")[0]).status == 401
    expect(page.locator(".empty")).to_contain_text("Open the address that mendloop up printed")


def test_a_bug_opened_while_the_daemon_is_down_appears_when_it_is_back(page, tmp_path):
    root = write_files(tmp_path / "shop", {"mendloop.toml": "[web]\nport = 0\n"})
    with Served(root) as served:
        page.goto(served.address)
        drop(served, "test_later", "assert 1 == 2")
        expect(page.get_by_role("link", name="Evidence")).to_be_visible()
    page.get_by_role("link", name="Evidence").click()
    expect(page.get_by_text("Cannot show B1")).to_be_visible()

    served.write({"mendloop.toml": f"[web]\nport = {served.port}\n"})
    with Served(root):
        expect(page.locator("main")).to_contain_text("test_later")
        expect(page.get_by_text("Cannot show B1")).to_have_count(0)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_nothing(page, crowded, tmp_path, scheme):
    if not TOOLS.exists():
        subprocess.run(["npm", "install", "--prefix", TOOLS, "axe-core"], check=True)
    crowded.mendloop("replay", "--html", tmp_path / "audit.html")
    page.emulate_media(color_scheme=scheme)
    views = {"now": ".card", "bugs": ".row", "bug/B1": "dl", "audit/20": ".future"}
    places = {f"{crowded.address}#{view}": part for view, part in views.items()}
    places |= {f"{(tmp_path / 'audit.html').as_uri()}#audit/20": ".future", crowded.address.partition("?")[0]: ".empty"}
    for place, part in places.items():
        page.goto(place)
        expect(page.locator(part).first).to_be_visible()
        page.evaluate((TOOLS / "node_modules/axe-core/axe.min.js").read_text())
        violations = page.evaluate("axe.run()")["violations"]
        assert [(one["id"], one["nodes"][0]["html"]) for one in violations] == [], place
