"""A real server in its own process, and a real browser."""

import json
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from urllib.parse import parse_qs, urlsplit

import httpx

from support import require, script, wait_until

PHONE = {"viewport": {"width": 390, "height": 750}, "has_touch": True, "is_mobile": True}
LAPTOP = {"viewport": {"width": 1280, "height": 760}}
OBJECTS = ("--task", "breakfast", "--objects", "cereal,milk,bowl,spoon")


class Api(httpx.Client):
    def __init__(self, url):
        link = urlsplit(url)
        self.url, self.port, (self.token,) = url, link.port, parse_qs(link.query)["token"]
        headers = {"Authorization": f"Bearer {self.token}"}
        base = f"http://{link.netloc}/api/"
        super().__init__(base_url=base, headers=headers, timeout=120, trust_env=False)

    def ask(self, method, path, body=None, **options):
        """The JSON of a call that must work."""
        reply = self.request(method, path, json=body, **options)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def fault(self, status, method, path, body=None, **options):
        """The message of a call that must be refused."""
        reply = self.request(method, path, json=body, **options)
        assert reply.status_code == status, reply.text
        return reply.json()["error"]

    def state(self):
        return self.ask("GET", "state")

    def question(self):
        return wait_until(lambda: self.state()["question"])

    def view(self, **query):
        return self.ask("GET", "view", params=query)


@contextmanager
def served(*arguments):
    """Yields a client of `robot-tral serve`, which has to end cleanly. It remembers if told to."""
    command = [script("robot-tral"), "serve", "--json", "--port", "0", "--no-remember"]
    command += map(str, arguments)
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as server,
    ):
        try:
            if line := server.stdout.readline():
                with Api(json.loads(line)["url"]) as api:
                    api.process = server
                    yield api
        finally:
            server.terminate()
            try:
                code = server.wait(60)
            finally:
                server.kill()
                log.seek(0)
                print(printed := log.read())
        assert (code, "Traceback" in printed) == (130, False)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    require(
        program := shutil.which("chromium") or shutil.which("chromium-browser"), "needs Chromium"
    )
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


def at_pixel(stage, x, y, size=(640, 480)):
    """Where a picture's pixel is on the screen."""
    box = stage.bounding_box()
    return box["x"] + box["width"] * x / size[0], box["y"] + box["height"] * y / size[1]
