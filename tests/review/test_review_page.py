"""`shiftshot review` as a process, with its page in a headless Chromium."""

from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect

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
    for body in ("{", '{"answers": [[-1, "x"]], "new": true}'):
        assert server.status(f"{own.path}api/label", "POST", body) == 422
    assert server.status(*state, **{"Content-Length": str(1 << 30)}) == 413
    listening = psutil.Process(server.process.pid).net_connections()
    assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}


def test_labels_survive_a_kill_and_the_page_says_that_the_server_has_gone(server, browser):
    (page := browser.new_page()).goto(f"{server.address}#broken")
    expect(page.locator(".faults")).to_contain_text(MARKUP)
    page.goto(f"{server.address}#questions")
    expect(page.locator(".stage")).to_be_visible()
    page.keyboard.type(f"/{MARKUP}\n")
    expect(page.locator("#count")).to_have_text("1 of 181 labelled")
    server.kill()
    page.keyboard.press("1")
    expect(page.locator("#trouble")).to_contain_text("Changes not yet saved: 1")
    assert page.locator(".stage").is_visible() and page.title() == "shiftshot review"
    server.start()
    (page := browser.new_page()).goto(server.address)
    expect(page.locator("#count")).to_have_text("1 of 181 labelled")
    expect(page.locator(".chip")).to_have_attribute("data-name", MARKUP)
