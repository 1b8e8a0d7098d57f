"""The page in a headless Chromium, with a slowed server: double clicks, typing ahead, two tabs."""

import mimetypes
import random
import re
import time
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from cloth import write_cloth
from drawings import write_classes
from serving import served
from shiftshot import Inspector
from shiftshot.own_images.options import Options
from shiftshot.review.collection import Collection
from shiftshot.review.inspection import Inspection
from shiftshot.review.journal import read
from shiftshot.review.reading import Reading
from shiftshot.review.session import Session

pytestmark = pytest.mark.xdist_group("review")
expect.set_options(timeout=30_000)
# What each key and click met on the screen, noted before the page handles it.
WATCH = """for (const kind of ["keydown", "click"]) addEventListener(kind, () => {
    const picked = document.querySelectorAll("#view .stage, #view .tile[aria-selected=true]");
    window.met = [...picked].map((element) => +element.dataset.picture);
}, true)"""


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    return write_classes(tmp_path_factory.mktemp("hands") / "pictures", 3, 40)


class Review:
    def __init__(self, session, address, browser):
        self.session, self.address, self.browser, self.pages = session, address, browser, []

    def tab(self, view):
        self.pages.append(page := self.browser.new_page())
        page.on("pageerror", lambda error: pytest.fail(str(error)))
        page.add_init_script(WATCH)
        page.goto(f"{self.address}#{view}")
        expect(page.locator("#view [data-picture]").first).to_be_visible()
        return page

    def saved(self):
        """Each step of the journal, as labels by picture, once every tab has sent its own."""
        for page in self.pages:
            expect(page.locator("#picker")).to_have_attribute("data-unsaved", "0")
        holders, entries = (
            self.session.collection.holders,
            read(self.session.labels.journal.path)[1],
        )
        steps = (e.get("marks") or e.get("checks", {}) for e in entries if e["do"] == "label")
        return [{holders[key][0]: mark and mark[0] for key, mark in s.items()} for s in steps]


@pytest.fixture
def review(pictures, browser, tmp_path):
    with ExitStack() as stack:

        def start(each=2, delay=lambda: 0.15, names=("class 0", "class 1", "class 2"), wait=True):
            given = {
                pictures / f"class {c % 3}/{n + c // 3 * each}.png": name
                for c, name in enumerate(names)
                for n in range(each)
            }
            session = Session(
                Collection(pictures), tmp_path / "j", given, Options(content="drawings"), len
            )
            if wait:
                session.read()
                session.learn()
            found = Review(
                session, stack.enter_context(served(session, tmp_path / "out", delay)), browser
            )
            stack.callback(lambda: [page.close() for page in found.pages])
            return found

        yield start


def pressed(page, key):
    page.keyboard.press(key)
    return page.evaluate("met")


def test_what_is_typed_ahead_of_a_slow_server_is_kept_in_order(review, monkeypatch):
    monkeypatch.setitem(mimetypes.types_map, ".js", "text/plain")
    started = review(delay=lambda: 0.4, names=("parking lot", "class 1", "class 2"))
    page, expected = started.tab("questions"), []
    for typed, key, name in (
        ("undo, user", "Enter", "undo, user"),
        ("", "4", "undo, user"),
        ("park", "Enter", "park"),
        ("parki\t", "Enter", "parking lot"),
        ("PARK", "Enter", "park"),
        ("None of these", "Enter", "unknown"),
    ):
        for letter in typed:
            page.keyboard.press(letter.replace("\t", "Tab"))
        if typed == "park":
            assert re.search(r"new class\s*park\s*Enter", page.inner_text("#main"))
        expected.append(dict.fromkeys(pressed(page, key), name))
    assert started.saved() == expected and len({n for step in expected for n in step}) == 6


def test_a_slow_server_is_shown_as_such(review):
    page = review(delay=lambda: 1.5).tab("questions")
    page.keyboard.press("1")
    expect(page.locator("#status")).to_contain_text("The server is slow")
    expect(page.locator("#status")).to_contain_text("Saved 1 picture as class 0")


def test_a_double_click_is_one_action_and_a_shown_key_acts_in_groups(review):
    started = review(each=1)
    page = started.tab("groups")
    first = [int(tile.get_attribute("data-picture")) for tile in page.locator(".tile").all()]
    page.dblclick(".chip[data-name='class 1']")
    second = pressed(page, "3")
    assert started.saved() == [dict.fromkeys(first, "class 1"), dict.fromkeys(second, "class 2")]
    page.click("#classes a")
    expect(page.locator("#main")).to_contain_text("in sight")
    page.dblclick("#main")
    expect(page.locator("#main")).to_contain_text("Label")
    assert len(started.saved()) == 2


def test_every_click_counts_while_pictures_are_read(review, monkeypatch):
    real = Reading.store
    monkeypatch.setattr(Reading, "store", lambda *a: real(*a) or time.sleep(0.12))
    monkeypatch.setattr("shiftshot.transfer.embedding.MOST_AT_ONCE", 2)
    started = review(delay=lambda: 0, wait=False)
    page = started.tab("questions")
    button = page.query_selector(".chip")
    for _ in range(8):
        button.click(delay=250)
    assert len(started.saved()) == 8 and button.evaluate("element => element.isConnected")


def test_enter_means_the_typed_class_and_the_large_view_steps_and_relabels(review):
    started = review(each=6)
    page = started.tab("class/class%200")
    page.keyboard.type("class 2")
    page.locator(".tile").nth(1).click()
    assert page.locator("button:has(kbd:text-is('Enter'))").count() == 1
    chosen = pressed(page, "Enter")
    page.locator(".tile").first.dblclick()
    page.keyboard.press("ArrowRight")
    shown = int(page.get_attribute("#large .stage", "data-picture"))
    assert page.locator("#large .stage img").bounding_box()["height"] > 300
    page.keyboard.press("2")
    assert started.saved() == [dict.fromkeys(chosen, "class 2"), {shown: "class 1"}]

    page.click("nav a[href='#mislabelled']")
    expect(page.locator(".tile")).to_have_count(2)
    page.keyboard.press("Enter")
    page.keyboard.press("=")
    assert [[*step.values()] for step in started.saved()[2:]] in (
        [["class 0"], [name]] for name in ("class 1", "class 2")
    )
    for keys, words in (("Control+z", "Undone"), ("Control+Shift+Z", "Done again")):
        page.keyboard.press(keys)
        expect(page.locator("#status")).to_contain_text(words)


def test_a_check_shows_no_label_and_can_be_skipped_and_files_can_be_found(review, tmp_path):
    started = review()
    page = started.tab("check")
    page.keyboard.press("+")
    assert "class" not in page.inner_text("#views") and page.locator("#main").is_disabled()
    page.keyboard.press("Escape")
    skipped, answered = pressed(page, "PageDown"), pressed(page, "2")
    assert started.saved() == [{skipped[0]: ""}, {answered[0]: "class 1"}]
    page.keyboard.type("#1/17\n")
    expect(page.locator(".tile")).to_have_count(1)
    expect(page.locator(".tile")).to_contain_text("1/17.png")
    page.keyboard.press("Control+s")
    page.keyboard.press("Enter")
    expect(page.locator("dialog")).to_contain_text("✓ Exported")
    assert (tmp_path / "out/export-1/labels.csv").exists()


def test_editing_a_class_says_what_it_does(review):
    page = review().tab("class/class%201")
    page.click("#rename")
    page.keyboard.press("Enter")
    assert page.inner_text("#status") == "" and not page.locator("dialog").count()
    page.click("#remove")
    expect(page.locator("dialog")).to_contain_text("takes the label from 2 pictures")
    page.keyboard.press("Escape")
    page.click("#rename")
    page.keyboard.type("class 0")
    page.get_by_role("button", name="Merge into class 0").click()
    expect(page.locator("#chips")).to_have_text("class 01class 23")


@pytest.mark.parametrize("window", [(400, 760), (640, 360)])
def test_forty_classes_leave_room_in_a_small_window(review, window):
    page = review(
        each=1, names=[f"a very long name of a class, number {n}" for n in range(40)]
    ).tab("search")
    page.set_viewport_size(dict(zip(("width", "height"), window, strict=True)))
    for selector in ("#none", "#typed", "#main", ".chip"):
        expect(page.locator(selector).first).to_be_in_viewport(ratio=0.9)
    assert page.locator(".scroller").bounding_box()["height"] > 140
    assert page.evaluate("document.documentElement.scrollWidth") <= window[0]


def test_random_actions_from_two_tabs_are_all_saved_once_and_in_order(review):
    rng, delays = random.Random(0), random.Random(1)
    started = review(delay=lambda: delays.uniform(0, 0.12))
    pages, asked = [started.tab("questions"), started.tab("search")], ([], [])
    for _ in range(50):
        page = pages[tab := rng.randrange(2)]
        if tab:
            page.keyboard.press("Escape")
            for place in rng.sample(range(12), rng.randint(1, 3)):
                page.locator(".tile img").nth(place).dispatch_event("click")
        way = rng.choice(["key", "click", "type", "none"])
        name = {"type": f"new {tab}{rng.randrange(2)}", "none": "unknown"}.get(
            way, f"class {rng.randrange(3)}"
        )
        if way == "click":
            page.dispatch_event(f".chip[data-name='{name}']", "click")
        else:
            page.keyboard.type(
                {"key": str(int(name[-1:].replace("n", "0")) + 1), "none": "-"}.get(
                    way, f"{name}\n"
                )
            )
        asked[tab].append(dict.fromkeys(page.evaluate("met"), name))
    saved = started.saved()
    # A tab may be refused only a picture that the other has labelled too.
    shared = set.intersection(*({n for step in steps for n in step} for steps in asked))
    own = [
        [{n: step[n] for n in step if n not in shared} for step in steps]
        for steps in (*asked, saved)
    ]
    for steps in own[:2]:
        its = {n for step in steps for n in step}
        assert [step for step in own[2] if its & step.keys()] == [step for step in steps if step]
    assert len(shared) < 8 and len(saved) <= 50


def test_against_normal_pictures_the_large_view_has_the_map(browser, backbone, tmp_path):
    normal = sorted(write_cloth(tmp_path / "normal", range(5)).iterdir())
    write_cloth(write_cloth(tmp_path / "parts", range(10, 13)), [20], spot=(30, 30))
    inspector = Inspector(backbone=backbone, size=56)
    session = Inspection(Collection(tmp_path / "parts"), tmp_path / "j", inspector, normal, len)
    session.read()
    session.learn()
    with served(session, tmp_path) as address:
        started = Review(session, address, browser)
        page = started.tab("")
        page.keyboard.press("+")
        expect(page.locator("#large img[src='pictures/3/map']")).to_have_js_property(
            "naturalWidth", 448
        )
        page.keyboard.press("Enter")
        assert started.saved() == [{3: "unusual"}]
        page.close()
