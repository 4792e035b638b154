"""The page of `view`, in a real browser."""

import os
import shutil

import pytest
from fake_secrets import fake_values
from playwright.sync_api import expect, sync_playwright

from memory_skill import UsageError

from support import cli, snapshot, write

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
HOSTILE = '</script><img src=x onerror="document.title=1"> <!-- $script ${x} <b>bold</b>'


@pytest.fixture
def browser():
    if CHROMIUM is None and not os.environ.get("CI"):
        pytest.skip("needs Chromium on PATH")
    # Chromium makes a socket in its temp folder, and a test's own is too deep for a socket's name.
    environ = {name: value for name, value in os.environ.items() if name != "TMPDIR"}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET, env=environ)
        yield browser
        browser.close()


@pytest.fixture
def show(browser, memory, tmp_path):
    """Opens the page. It must raise no error, and ask for nothing but itself."""
    complaints = []
    expect.set_options(timeout=30_000)

    def show(**options):
        memory.view(tmp_path / "page.html")
        address = (tmp_path / "page.html").as_uri()
        page = browser.new_context(offline=True, **options).new_page()
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("request", lambda request: request.url == address or complaints.append(request.url))
        page.goto(address)
        return page

    yield show
    assert complaints == []


@pytest.fixture
def story(memory):
    stall = memory.remember(
        "The worker stalled.", entities="worker,redis", outcome="failure", date="2026-01-05"
    )
    memory.remember("The café menu shipped.", entities="menu", date="2026-02-01", caused_by="worker")
    belief = memory.remember(
        "Split long jobs.", section="beliefs", entities="worker", derived_from=stall.entry.id
    )
    old = memory.remember("Port 80.", section="world_knowledge", scope="project").entry
    memory.remember("Port 8080.", scope="project", supersedes=old.id)
    memory.remember("Upgrade redis.", kind="todo", entities="redis")
    return belief.entry


def test_it_opens_on_what_needs_attention_and_what_is_believed(show, story):
    page = show()

    expect(page.locator("#attention li")).to_have_text(["todoUpgrade redis."])
    belief = page.locator("#panel .entry", has_text="Split long jobs.")
    expect(belief).to_contain_text("60%")
    expect(belief.locator(".reasons")).to_contain_text("The worker stalled.")

    page.get_by_role("tab", name="Timeline").click()
    expect(page.locator("#panel .entry.failure .text")).to_have_text(["The worker stalled."])


def test_search_and_filters_narrow_as_one_types(show, story):
    page = show()
    shown = page.locator("#panel a.text")

    page.get_by_role("searchbox").fill("CAFE ship")
    expect(shown).to_have_text(["The café menu shipped."])

    page.get_by_role("searchbox").fill("")
    page.get_by_label("Scope").select_option("project")
    expect(shown).to_have_text(["Port 8080."])
    page.get_by_label("Replaced and retracted too").check()
    expect(shown).to_have_text(["Port 8080.", "Port 80."])


def test_entities_link_to_each_other(show, story):
    page = show()

    page.locator("#panel .chip", has_text="worker").click()
    page.get_by_role("link", name="redis: 1 shared entry").locator("circle").click()

    expect(page.locator("#chosen")).to_have_text("About redis")
    expect(page.locator("#panel a.text")).to_have_text(["Upgrade redis.", "The worker stalled."])


def test_the_keyboard_reaches_an_entrys_corrections(show, story):
    page = show()

    page.keyboard.press("/")
    page.keyboard.type("port")
    for key in (*["Tab"] * 5, "ArrowLeft", "Tab", "Enter"):
        page.keyboard.press(key)

    expect(page.locator("#all")).to_have_attribute("aria-selected", "true")
    expect(page.locator("dialog li .text")).to_have_text(["Port 80.", "Port 8080."])
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_be_hidden()


def test_the_command_that_it_copies_works(show, story, memory):
    page = show(permissions=["clipboard-read", "clipboard-write"])

    page.get_by_role("link", name="Split long jobs.").click()
    expect(page.locator(".command code")).to_have_text(
        [f"memory-skill {v} {story.id}" for v in ("promote", "forget")]
    )
    page.get_by_role("button", name="Copy").first.click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()

    assert cli(*page.evaluate("navigator.clipboard.readText()").split()[1:]).status == 0
    assert "Split long jobs." in [entry.text for entry in memory.list(scope="project")]


def test_text_stays_text(show, memory):
    memory.remember(HOSTILE, entities=[HOSTILE, "__proto__"], kind="risk", tags={"severity": HOSTILE})
    page = show()

    page.get_by_role("tab", name="Entities").click()
    page.locator("#panel a.text").click(position={"x": 5, "y": 5})

    expect(page.locator("dialog p.text")).to_have_text(HOSTILE)
    assert (page.title(), page.locator("img, b").count()) == ("Agent memory", 0)


def test_it_fits_a_phone_and_follows_the_colour_scheme(show, story, memory):
    memory.remember("x" * 300, section="beliefs", entities="y" * 80, derived_from=story.id)
    page = show(viewport={"width": 340, "height": 700}, color_scheme="dark")

    for tab in page.get_by_role("tab").all():
        tab.click()
        assert page.evaluate("document.documentElement.scrollWidth") <= 340

    expect(page.locator("body")).to_have_css("background-color", "rgb(21, 23, 27)")
    page.get_by_role("button", name="Light or dark").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(247, 247, 244)")


def test_a_large_store_is_drawn_a_page_at_a_time(show, user_folder):
    bullets = (
        f"- **2026-01-{n % 28 + 1:02}** {{entities: e{n % 500}}} Lesson {n}x.\n" for n in range(10_000)
    )
    write(user_folder / "experiences.md", "".join(bullets))
    page = show()

    expect(page.locator("#panel .entry")).to_have_count(40)
    page.get_by_role("button", name="Show more (9,960 left)").click()
    expect(page.locator("#panel .entry")).to_have_count(80)
    page.get_by_role("searchbox").fill("7777x")
    expect(page.locator("#panel a.text")).to_have_text(["Lesson 7777x."])


def test_an_empty_page_says_what_to_do(show):
    expect(show().locator("#panel")).to_contain_text("memory-skill remember")


def test_the_page_holds_no_secret_and_only_the_scope_asked_for(memory, repo, tmp_path):
    value = fake_values()["GitHub token"]
    write(repo / "memory/beliefs.md", f"- Log in with {value}.\n")
    memory.remember("Personal.")

    assert cli("view", "--scope", "project", "--out", tmp_path / "page.html", "--json").json["entries"] == 1

    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert ("Log in with" in page, value in page, "Personal." in page) == (True, False, False)


def test_by_default_it_stays_out_of_the_repository_and_goes_with_a_forget(memory, repo):
    entry = memory.remember("Personal.").entry

    page = memory.view()
    assert os.path.exists(page.file)
    assert snapshot(repo) == {}

    memory.forget(entry.id)
    assert not os.path.exists(page.file)


def test_it_overwrites_only_its_own_page_and_warns_inside_a_repository(memory, repo):
    memory.remember("Personal.")

    with pytest.raises(UsageError, match="left alone"):
        memory.view(write(repo / "index.html", "<p>Ours</p>"))
    for _ in range(2):
        with pytest.warns(UserWarning, match="Do not commit"):
            memory.view(repo / "memory.html")
