"""`shiftshot review` as a process, with its page in a headless Chromium."""

import csv
import os
import re
import shutil
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from drawings import write_classes
from serving import Server

pytestmark = pytest.mark.xdist_group("review")
MARKUP = '<img src=x onerror="document.title=1">'
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    write_classes(folder / "pictures", 3, 60)
    (folder / "pictures" / f"{MARKUP}.png").write_text("not a picture")
    (folder / "secret.txt").write_text("not to be served")
    server = Server(folder, "pictures", "--content", "drawings")
    yield server
    server.kill()


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        assert not os.environ.get("CI"), "needs chromium"
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        yield browser.new_context(viewport={"width": 1100, "height": 640})
        browser.close()


def test_only_its_own_page_gets_answers_and_only_of_its_pictures(server):
    own = urlsplit(server.address)
    assert own.hostname == "127.0.0.1" and len(own.path) > 30
    assert server.status(own.path) == server.status(f"{own.path}pictures/1/small") == 200
    for path in ("/", "/pictures/1/small", "/main.js", f"{own.path[:-2]}/", "/%C3%A9/"):
        assert server.status(path) == 403
    assert server.status(own.path, Host=f"shiftshot.example:{own.port}") == 403
    state = f"{own.path}api/state", "POST", "{}"
    assert server.status(*state, Origin=f"http://{own.netloc}") == 200
    for origin in ("https://shiftshot.example", "null", "http://127.0.0.1:1"):
        assert server.status(*state, Origin=origin) == 403
    for path in ("pictures/181/small", "pictures/-1/small", "../secret.txt", "%2e%2e/_server.py"):
        assert server.status(own.path + path) == 404
    for body in ("{", '{"pictures": [[-1, null, null]], "label": "x", "new": true}'):
        assert server.status(f"{own.path}api/label", "POST", body) == 422
    assert server.status(*state, **{"Content-Length": str(1 << 30)}) == 413
    listening = psutil.Process(server.process.pid).net_connections()
    assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}


def test_from_no_labels_to_an_export_and_through_a_restart(server, browser):
    page, requested, errors = browser.new_page(), [], []
    page.on("request", lambda request: requested.append(urlsplit(request.url).hostname))
    page.on("pageerror", errors.append)
    keys, count = page.keyboard, page.locator("#count")
    names = [MARKUP, "second", "third"]

    def name_of(element):  # The broken picture comes first, and then each class's sixty.
        return names[(int(element.get_attribute("data-picture")) - 1) // 60]

    def labelled():
        return int(count.inner_text().split()[0])

    def wait_until_read():
        expect(count).to_contain_text("of 181")
        expect(page.locator("#reading")).to_be_empty()

    def answer(view, act):
        before = view.get_attribute("data-picture")
        act()
        expect(view).not_to_have_attribute("data-picture", before)

    page.goto(server.address)
    wait_until_read()
    page.reload()
    first, named = page.locator(".group .tile").first, set()
    while len(named) < 3:
        expect(page.locator("#typed")).to_be_focused()
        if (name := name_of(first)) in named:
            answer(first, page.get_by_role("button", name="Skip").click)
            continue
        keys.type(name)
        answer(first, lambda: keys.press("Enter"))
        expect(page.locator("#typed")).to_have_value("")
        named.add(name)
    expect(page.locator("#classes span", has_text="<img")).to_have_text(MARKUP)

    keys.press("Escape")
    keys.press("q")
    question, start = page.locator(".ask"), labelled()
    expect(page.locator(".guess.primary")).to_be_visible()
    keys.press("o")
    for words in ("Nearest examples", "What the model saw"):
        expect(page.locator("dialog")).to_contain_text(words)
    keys.press("Escape")
    asked = question.get_attribute("data-picture")
    answer(question, lambda: keys.press("n"))
    expect(page.locator("#record")).to_contain_text("0 of 1")
    keys.press("u")
    expect(question).to_have_attribute("data-picture", asked)
    assert labelled() == start

    keys.press("k")
    expect(page.get_by_text("Check at random")).to_be_visible()
    for _ in range(10):
        expect(page.locator("#record")).to_contain_text("Needs a random check")
        answer(question, page.locator("#chips").get_by_role("button", name=name_of(question)).click)
    expect(page.locator("#record")).to_contain_text(re.compile(r"\d+% \(\d+% to \d+%\)"))

    other = browser.new_page()
    for tab in (page, other):
        tab.goto(f"{server.address}#class/second")
        expect(tab.locator(".sheet .tile").first).to_be_visible()
    assert 6 < page.locator(".tile").count() < 45  # Only those near the screen.
    other.locator(".tile").first.click()
    other.locator("#chips").get_by_role("button", name="third").click()
    expect(count).to_contain_text(f"{start + 11} of")
    for key in ("ArrowRight", "Shift+ArrowRight", "Shift+ArrowRight", "Enter"):
        keys.press(key)
    expect(page.locator("#toast")).to_contain_text("Left alone: 1 picture")
    expect(count).to_contain_text(f"{start + 13} of")
    other.close()

    expect(page.locator("#views a", has_text="mislabelled").locator("b")).to_have_text("1")
    keys.press("m")
    # With a list, Playwright waits for the last view's captions to go. With a string, they fail it.
    expect(page.locator(".caption")).to_have_text(["third → second?"])
    page.locator(".tile").click()
    page.locator("#chips").get_by_role("button", name="second").click()
    expect(page.get_by_text("No label looks wrong")).to_be_visible()
    keys.press("b")
    expect(page.locator(".faults li")).to_contain_text(f"{MARKUP}.pngnot a PNG")

    page.locator("#classes a", has_text="third").click()
    expect(page.locator("#view .heading h2")).to_have_text("third")
    keys.press("F2")
    keys.type("second")
    keys.press("Enter")
    expect(page.locator("#classes a")).to_have_count(3)
    expect(page.locator("#view .heading h2")).to_have_text("second")

    server.kill()
    expect(page.locator("#trouble")).to_contain_text("does not answer")
    server.start()
    page.goto(server.address)
    wait_until_read()
    assert labelled() == start + 13
    page.locator("#undo").click()  # The merge.
    expect(page.locator("#classes a")).to_have_count(4)
    page.get_by_role("button", name="Export").click()
    keys.press("Enter")
    expect(page.locator(".result")).to_contain_text("classes, classifier.safetensors, labels.csv")

    table = (server.folder / "pictures-labelled/export-1/labels.csv").read_text("utf-8-sig")
    _, *rows = csv.DictReader(table.splitlines())
    assert sum(row["source"] == "person" for row in rows) == start + 13
    assert sum(row["label"] == names[at // 60] for at, row in enumerate(rows)) >= 170
    assert page.title() == "pictures · shiftshot" and not errors and {*requested} == {"127.0.0.1"}
