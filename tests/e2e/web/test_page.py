"""The page in a real browser, against a real `mendloop up`."""

import pytest
from playwright.sync_api import expect

from support.programs import write_files
from support.project import eventually
from support.served import Served, card, cart_project, drop, junit

MARKUP = "<img src=x onerror=\"document.title='run'\"></script><b>bold</b>"


@pytest.fixture(scope="module")
def watching(tmp_path_factory):
    """A daemon with no check, so each bug waits until a test settles it."""
    root = write_files(tmp_path_factory.mktemp("page") / "shop", {"mendloop.toml": "[web]\nport = 0\n"})
    with Served(root) as served:
        yield served


def test_a_dropped_report_appears_without_a_reload_and_its_markup_stays_text(page, watching, tmp_path):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(watching.address)
    expect(page.locator(".project")).to_have_text("shop")
    page.evaluate("window.neverReloaded = true")

    drop(watching, MARKUP, f"assert {MARKUP} == 1")

    expect(card(page, MARKUP)).to_be_visible()
    assert page.evaluate("window.neverReloaded")
    card(page, MARKUP).get_by_role("link", name="Evidence").click()
    expect(page.locator("mark").first).to_be_visible()
    assert watching.cli("replay", "--html", tmp_path / "audit.html").returncode == 0
    bug = page.url
    for address, part in [
        (bug, "h1"),
        (f"{watching.address}#bugs", ".row"),
        (f"{watching.address}#audit", ".timeline"),
        ((tmp_path / "audit.html").as_uri(), ".timeline"),
    ]:
        page.goto(address)
        expect(page.locator(part).filter(has_text="<b>bold</b>").first).to_be_visible()
        assert page.locator("main img, main b:text-is('bold')").count() == 0
        assert page.title() != "run"
    assert all(url.startswith((f"http://127.0.0.1:{watching.port}/", "data:", "file:")) for url in requests)


def test_a_verdict_is_corrected_and_a_question_answered_by_keyboard(page, watching):
    page.goto(watching.address)
    drop(watching, "test_rounding", "ValueError: half up or half even")
    bug = watching.waiting_bug("test_rounding")
    mine = card(page, "test_rounding")
    mine.get_by_role("button", name="Correct…").click()
    mine.get_by_label("The right category").select_option("spec_ambiguous")
    mine.get_by_role("button", name="Save correction").click()
    field = mine.get_by_label("In your own words")
    field.fill("Round half up")

    drop(watching, "test_meanwhile", "KeyError: 'meanwhile'")
    expect(card(page, "test_meanwhile")).to_be_visible()
    page.keyboard.press("Enter")

    assert eventually(lambda: watching.get(f"/api/bugs/{bug}")["answers"]) == ["Round half up"]
    expect(field).to_be_hidden()
    page.keyboard.press("/")
    page.keyboard.type("test_rounding")
    expect(page.locator(".row")).to_have_count(1)
    expect(page.locator(".row .id")).to_have_text(bug)


def test_an_option_answers_in_one_click(page, tmp_path):
    root = write_files(tmp_path / "shop", {"mendloop.toml": "[triage]\nmin_confidence = 1\n[web]\nport = 0\n"})
    with Served(root) as served:
        page.goto(served.address)
        drop(served, "test_discount", "assert 1100 == 900")
        _, second, *_ = served.get(f"/api/bugs/{served.waiting_bug('test_discount')}")["case"]["options"]

        page.get_by_role("button", name=second.removeprefix("B) ")).click()

        expect(page.locator(".option")).to_have_count(0)
        assert served.get("/api/bugs/B1")["answers"] == [second]


def test_a_patch_is_accepted_and_the_slider_shows_the_way_there(page, tmp_path):
    root = cart_project(tmp_path)
    (tmp_path / "hold").touch()
    with Served(root) as served:
        page.goto(served.address)
        drop(served, "test_discount", "assert 1100 == 900")
        page.get_by_role("button", name="Fix").click()
        expect(page.get_by_label("Live output: The agent")).to_have_text(
            "reading <b>cart.py</b> with password=[masked]"
        )
        expect(page.locator(".job")).to_contain_text("round 1: calling the agent")
        (tmp_path / "hold").unlink()
        expect(page.locator(".added")).to_contain_text("100 - percent_off")
        page.get_by_role("button", name="Accept patch").click()
        expect(page.get_by_role("status").first).to_have_text("all green")
        assert "100 - percent_off" in (root / "cart.py").read_text()

        repair = next(one for one in served.get("/api/log")["entries"] if one["rule"] == "first_round")
        assert served.cli("replay", "--html", tmp_path / "audit.html").returncode == 0
        for address in (f"{served.address}#audit", (tmp_path / "audit.html").as_uri()):
            page.goto(address)
            expect(page.locator(".moment .badge")).to_have_text("fixed")
            page.get_by_role("slider").fill(str(repair["seq"]))
            expect(page.locator(".moment .badge")).to_have_text("repairing")
            chosen = page.locator("li[aria-current=true]")
            expect(chosen.locator(".rule")).to_have_text("first_round")
            chosen.get_by_role("link", name=f"#{repair['because'][0]}", exact=True).click()
            expect(page.get_by_role("slider")).to_have_value(str(repair["because"][0]))
            page.get_by_role("slider").press("Home")
            expect(page.locator(".moment")).to_contain_text("0 bugs")


def test_the_page_says_when_it_has_lost_the_daemon_and_goes_on_when_it_is_back(page, tmp_path):
    root = write_files(tmp_path / "shop", {"mendloop.toml": "[web]\nport = 0\n"})
    with Served(root) as served:
        page.goto(served.address)
        expect(page.locator(".empty")).to_contain_text("mendloop init")
    expect(page.get_by_text("Lost the daemon.")).to_be_visible()

    write_files(root, {"mendloop.toml": f"[web]\nport = {served.port}\n", "test-results/a.xml": junit("test_later")})
    with Served(root):
        expect(card(page, "test_later")).to_be_visible()
        expect(page.get_by_text("Lost the daemon.")).to_have_count(0)


@pytest.mark.parametrize("view", ["now", "bugs", "bug/{bug}", "audit"])
def test_a_narrow_window_needs_no_sideways_scrolling(page, watching, view):
    drop(watching, f"test_{'long' * 50}", f"OverflowError: {'wide' * 50}")
    bug = watching.waiting_bug("test_long")
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{watching.address}#{view.format(bug=bug)}")
    expect(page.locator("main")).to_contain_text("widewide")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
