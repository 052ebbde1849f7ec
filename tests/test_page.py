"""The page, in a real Chromium, against a real server with the real models."""

import re
import threading

import pytest
from playwright.sync_api import expect

from bag_support import rgbd_topics, write_bag
from rendering import mug, table_with
from robot_tral import Memory
from support import name_at, wait_until
from web_support import LAPTOP, OBJECTS, PHONE, at_pixel, chromium, served

expect.set_options(timeout=90_000)
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def open_page():
    """No page may throw, open an alert, scroll sideways or call another address."""
    faults = []
    with chromium() as browser:

        def open_(api, device):
            page = browser.new_context(**device).new_page()
            page.set_default_timeout(90_000)
            own = api.url.partition("?")[0]
            page.on("pageerror", faults.append)
            page.on("dialog", faults.append)
            page.on("request", lambda call: call.url.startswith(own) or faults.append(call.url))
            page.goto(api.url)
            return page

        yield open_
    assert not faults


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def view_of(page):
    press(page, "View")
    expect(page.locator("#view-stage .box.found").first).to_be_visible()
    return page.locator("#view-stage .stage")


@pytest.mark.parametrize("device", [PHONE, LAPTOP], ids=["phone", "laptop"])
def test_from_an_empty_memory_to_a_lesson_file(models, demo, crops, tmp_path, open_page, device):
    (frames := tmp_path / "frames").mkdir()
    for index in (0, 1):
        demo[index].save(frames / f"{index}.png")
    with served("--source", frames) as api:
        page = open_page(api, device)
        page.get_by_label("Describe the task").fill("cereal breakfast")
        press(page, "Next")
        press(page, "Remove milk")
        page.get_by_label("Another object").fill(MARKUP)
        press(page, "Start teaching")

        guess = api.question()["guess"]
        page.get_by_role("button", name=f"Yes, {guess}").dblclick(delay=60)
        expect(page.get_by_text("Question 2 of")).to_be_visible()
        assert api.state()["answers"] == 1
        page.locator("#undo").click()
        expect(page.get_by_text("Question 1 of")).to_be_visible()
        assert api.state()["answers"] == 0

        stage = view_of(page)
        tap = page.touchscreen.tap if device is PHONE else page.mouse.click
        tap(*at_pixel(stage, 290, 360))
        expect(page.get_by_role("button", name="Yes, bowl").last).to_be_visible()
        page.locator("#sheet").get_by_role("button", name="Not needed").click()
        expect(stage.get_by_text("not needed")).to_be_visible()
        expect(page.locator("#view-found")).not_to_contain_text("bowl")

        page.mouse.click(*at_pixel(stage, 400, 150))
        expect(page.locator("#sheet")).to_be_visible()
        page.mouse.move(*at_pixel(stage, 530, 190))
        page.mouse.down()
        page.mouse.move(*at_pixel(stage, 615, 283), steps=3)
        page.mouse.up()
        page.locator("#sheet").get_by_label("A new object").fill("part 7")
        page.keyboard.press("Enter")
        expect(stage.get_by_text("✓ part 7")).to_be_visible()
        press(page, "Next frame")
        expect(page.get_by_text("Frame 2 of 2")).to_be_visible()
        expect(stage.get_by_text(re.compile(r"part 7 \d+%"))).to_be_visible()

        if device is PHONE:
            press(page, "Objects")
        expect(page.locator("summary", has_text=MARKUP)).to_contain_text("Not taught")
        expect(page.locator("summary", has_text="part 7")).to_contain_text("from another side")
        with page.expect_file_chooser() as chooser:
            press(page, "Add from photos")
        chooser.value.set_files([crops / "spoon/0.png", frames / "0.png", __file__])
        expect(page.get_by_text("not in a known picture format")).to_be_visible()
        with page.expect_response("**/outline"):
            tap(*at_pixel(page.locator("#sheet .stage").nth(1), 500, 400))
        page.locator("#sheet").get_by_role("button", name="spoon", exact=True).click()
        expect(page.get_by_text("Saved 2 photos: spoon.")).to_be_visible()
        assert name_at(api.ask("GET", "examples?name=spoon")[1]["box"]) == "spoon"

        with page.expect_download() as download:
            page.get_by_role("link", name="Download lesson").click()
        page.locator("summary", has_text="spoon").click()
        examples = page.get_by_role("button", name="Example: spoon")
        examples.first.click()
        page.locator("#sheet").get_by_role("button", name="cereal", exact=True).click()
        expect(examples).to_have_count(1)
        examples.click()
        press(page, "Delete this example…")
        press(page, "Delete for good")
        expect(page.locator("#undo")).to_be_disabled()
        expect(page.locator("summary", has_text="spoon")).to_contain_text("Not taught")
        page.set_input_files("#lesson-file", download.value.path())
        expect(page.get_by_text("Added 1 answer and")).to_be_visible()
    with Memory() as memory:
        assert {each.name for each in memory.examples()} == {None, "part 7", "spoon", "cereal"}


def test_the_consoles_keys_with_a_second_person_watching(models, table, open_page):
    with served(*OBJECTS, "--source", table, "--budget", 9) as api:
        page, other = open_page(api, LAPTOP), open_page(api, PHONE)

        def type_at(number, keys):
            expect(page.get_by_text(f"Question {number} of")).to_be_visible()
            expect(page.get_by_label("Something else")).to_be_enabled()
            page.keyboard.type(keys)

        type_at(1, "y")
        expect(other.get_by_text("Question 2 of")).to_be_visible()
        type_at(2, "stapler\n")
        expect(page.locator("#toast")).to_contain_text('Does the task need "stapler"?')
        page.locator("#toast").get_by_role("button", name="Yes").click()
        expect(page.locator("summary", has_text="stapler")).to_be_visible()
        type_at(3, "u")
        expect(page.locator("summary", has_text="stapler")).to_have_count(0)
        type_at(2, "b\n")
        expect(page.get_by_text("Saved: bad box.")).to_be_visible()

        stage = view_of(page)
        stage.focus()
        for key in ["ArrowRight"] * 15 + ["Enter"]:
            page.keyboard.press(key)
        expect(page.locator("#sheet").get_by_label("A new object")).to_be_enabled()
        page.keyboard.type("apple\n")
        (apple,) = wait_until(lambda: api.state()["task"]["objects"][4:])
        assert name_at(apple["latest"][0]["box"]) == "apple"


def test_a_live_view_freezes_stalls_and_reconnects(models, demo, stream, open_page):
    scene, is_running = [demo[0]], threading.Event()
    is_running.set()
    camera = stream(is_running.wait(120) and scene[0] for _ in range(30_000))
    with served(*OBJECTS, "--source", camera, "--budget", 0) as api:
        page = open_page(api, PHONE)
        expect(page.get_by_text("No more questions")).to_be_visible()
        stage = view_of(page)
        page.touchscreen.tap(*at_pixel(stage, 290, 360))
        scene[0] = demo[11]
        wait_until(lambda: (now := api.view()["result"]) and "bowl" not in str(now))
        expect(stage.get_by_text("bowl")).to_be_visible()
        page.get_by_role("button", name="Yes, bowl").click()
        expect(stage.get_by_text("bowl")).to_have_count(0)
        assert name_at(api.ask("GET", "examples?name=bowl")[0]["box"]) == "bowl"

        is_running.clear()
        expect(page.locator("#view").get_by_text("The camera has stalled")).to_be_visible()
        expect(stage).to_be_hidden()
        is_running.set()
        expect(page.get_by_text("Live", exact=True)).to_be_visible()

        page.context.set_offline(True)
        expect(page.locator("#offline")).to_be_visible()
        page.context.set_offline(False)
        expect(page.locator("#offline")).to_be_hidden()
        expect(page.get_by_text("Live", exact=True)).to_be_visible()
    with served("--port", api.port):
        expect(page.get_by_text("This link does not work any more")).to_be_visible()


def test_a_served_bag_fills_the_map_that_the_page_shows(models, tmp_path, open_page):
    frames = [table_with((mug(-0.2, 0.1),), (x, -0.6, 0.45))[0] for x in (0, 0.2)]
    bag = write_bag(tmp_path / "mcap", rgbd_topics(frames))
    lesson = ("--task", "t", "--objects", "mug", "--budget", 0)
    with served(*lesson, "--source", bag, "--remember") as api:
        page = open_page(api, PHONE)
        press(page, "Where")
        expect(page.locator("#where-list")).to_contain_text("2 sightings")
        expect(page.locator("#where-list")).to_contain_text("-0.20, 0.10, 0.05 m in map")
        wait_until(lambda: page.locator("#where-list img").evaluate("image => image.naturalWidth"))
        page.get_by_label("An object to look up").fill(MARKUP)
        expect(page.get_by_text("has not been seen")).to_be_visible()

        (found,) = api.view(masks=True)["result"]["objects"]
        assert frames[0].pose.to_map(found["position"]) == pytest.approx(
            (-0.2, 0.1, 0.05), abs=0.02
        )
        assert found["mask"]["size"] == [480, 640]
        assert "no such object" in api.fault(404, "GET", "where/99/picture")
