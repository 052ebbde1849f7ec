"""The HTTP API, against a real server with the real models."""

import hashlib
import io
import re
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
from PIL import ExifTags, Image

from masks import from_run_lengths
from robot_tral.imaging import read_picture
from support import ROOT, call, name_at, refusal, script, wait_until
from web_support import OBJECTS, Api, served


def names(result):
    return {found["name"] for found in result["objects"]}


def test_a_program_finds_and_teaches_with_no_camera(models, table, tmp_path):
    with served() as api:
        assert (api.state()["status"], api.state()["source"]) == ("no task", "none")
        assert "no task yet" in api.fault(400, "GET", "view")
        assert "bowl" in api.ask("GET", "plan", params={"task": "cereal breakfast"})["objects"]
        misspelt = api.ask("GET", "plan", params={"task": "get the bowll"})
        assert misspelt["notes"] == ['I read "bowll" as "bowl".']
        api.ask("PUT", "task", {"task": "fruit", "objects": ["apple", "bowl"]})
        assert "empty" in api.fault(400, "PUT", "task", {"task": " "})
        seen = api.ask("POST", "find", content=table.read_bytes())
        assert names(seen) == {"apple", "bowl"}
        (bowl,) = api.ask("POST", "find?name=bowl&masks=true", content=table.read_bytes())[
            "objects"
        ]
        assert from_run_lengths(bowl["mask"])[[360, 302], [290, 202]].tolist() == [True, False]
        assert not names(api.ask("POST", "find?min_confidence=1", content=table.read_bytes()))

        spot = {"picture": seen["picture"], "place": [570, 235]}
        assert name_at(api.ask("POST", "outline", spot)["box"]) == "apple"
        example = api.ask("POST", "point", {**spot, "answer": "x"})["example"]
        assert names(api.ask("POST", "find", content=table.read_bytes())) == {"bowl"}
        api.ask("PATCH", f"examples/{example['id']}", {"answer": "+Sam's apple"})
        assert api.state()["task"]["objects"][2]["scope"] == "particular"
        found = api.ask("POST", "find?name=Sam's apple", content=table.read_bytes())
        assert names(found) == {"Sam's apple"}

        lesson = api.get("lesson").content
        api.ask("DELETE", f"examples/{example['id']}")
        assert api.state()["answers"] == 0
        assert api.fault(400, "POST", "lesson", content=lesson[:-30]).startswith("That file is not")
        assert api.ask("POST", "lesson", content=lesson)["added"] == 1
        assert len(api.ask("GET", "examples", params={"name": "sams apple"})) == 1
        assert read_picture(api.get(f"examples/{example['id']}/picture").content).width > 100

        printed = call(script("python"), ROOT / "examples/find_over_http.py", api.url, table)
        assert "bowl" in printed


def test_a_sent_jpeg_is_kept_as_it_is_unless_it_holds_metadata(models, demo):
    def sent(**metadata):
        demo[0].save(buffer := io.BytesIO(), "JPEG", **metadata)
        return buffer.getvalue()

    (exif := Image.Exif())[ExifTags.Base.Artist] = "Sam"
    with served(*OBJECTS) as api:
        for content, is_kept in (
            (sent(), True),
            (sent(exif=exif), False),
            (sent(comment="Sam"), False),
            (sent() + b"Sam", False),
            (sent() + sent(exif=exif), False),
            (sent()[:-2] + b"\xff\xfe\x00\x05Sam\xff\xd9", False),
        ):
            result = api.ask("POST", "find", content=content)
            assert "bowl" in names(result)
            assert (result["picture"] == hashlib.sha256(content).hexdigest()) == is_kept
        assert api.get(f"http://127.0.0.1:{api.port}/docs").status_code == 404
        assert "cannot be read" in api.fault(400, "POST", "find", content=sent()[:5000])


def test_only_the_token_from_its_own_page_gets_in_and_bad_requests_are_named(models, table):
    with served(*OBJECTS, "--source", table) as api:
        picture = api.question()["picture"]
        described = api.get(api.base_url.join("/openapi.json")).json()["paths"]
        routes = [(method, path) for path, methods in described.items() for method in methods]
        assert len(routes) >= 19
        with httpx.Client(base_url=api.base_url.join("/"), trust_env=False) as stranger:
            for method, path in routes:
                path = path.replace("{picture}", picture)
                for headers in ({}, {"Authorization": "Bearer é".encode()}):
                    assert stranger.request(method, path, headers=headers).status_code == 401
            assert (stranger.get("/").status_code, stranger.get(api.url).status_code) == (401, 200)
            assert stranger.post(f"/api/undo?token={api.token}").status_code == 401
        for foreign in ({"Origin": "http://other.test"}, {"Sec-Fetch-Site": "cross-site"}):
            assert "Other sites" in api.fault(403, "GET", f"pictures/{picture}", headers=foreign)

        assert "MB" in api.fault(413, "POST", "photos", content=bytes(50_000_001))
        assert "MB" in api.fault(413, "POST", "answer", content=(bytes(60_000) for _ in range(2)))
        assert "picture format" in api.fault(400, "POST", "photos", content=b"text")
        assert "body.question" in api.fault(422, "POST", "answer", {"answer": "y"})
        assert "no longer" in api.fault(409, "POST", "point", {"picture": "0", "answer": "x"})
        outside = {"picture": picture, "place": [900, 9], "answer": "x"}
        assert "640x480" in api.fault(400, "POST", "point", outside)
        assert api.state()["answers"] == 0
        assert "already in use" in refusal("serve", "--port", api.port)


def test_of_many_answers_at_once_one_is_saved_and_undo_gives_its_question_back(models, table):
    with served(*OBJECTS, "--source", table, "--budget", 1) as api, ThreadPoolExecutor(6) as pool:

        def statuses(path, body):
            return sorted(pool.map(lambda _: api.post(path, json=body).status_code, range(6)))

        first = api.question()
        assert statuses("answer", {"question": first["id"], "answer": "y"}) == [200] + [409] * 5
        wait_until(lambda: api.state()["status"] == "finished")
        assert api.state()["answers"] == 1
        assert statuses("undo", {"step": api.state()["step"]}) == [200] + [409] * 5
        again = api.question()
        assert (again["number"], again["box"], api.state()["answers"]) == (1, first["box"], 0)


def test_an_answer_lands_on_the_frame_that_was_seen_and_a_stalled_camera_reports_nothing(
    models, demo, stream
):
    scene, is_running = [demo[0]], threading.Event()
    is_running.set()
    camera = stream(is_running.wait(120) and scene[0] for _ in range(30_000))
    with served(*OBJECTS, "--source", camera, "--budget", 0) as api:
        seen = wait_until(lambda: api.view()["result"])
        assert "bowl" in names(seen)
        api.ask("POST", "outline", {"picture": seen["picture"], "place": [570, 235]})

        with socket.create_connection(("127.0.0.1", api.port)) as never_reads:
            request = f"GET /api/pictures/{seen['picture']}?token={api.token} HTTP/1.1\r\nHost: a"
            never_reads.sendall(f"{request}\r\n\r\n".encode() * 300)
            scene[0] = demo[11]
            wait_until(lambda: (now := api.view()["result"]) and "bowl" not in names(now))
        pointed = {"picture": seen["picture"], "place": [290, 360], "answer": "+Sam's bowl"}
        assert name_at(api.ask("POST", "point", pointed)["example"]["box"]) == "bowl"

        is_running.clear()
        time.sleep(2)
        assert (api.view()["status"], api.view()["result"]) == ("stalled", None)
        scene[0] = demo[0]
        is_running.set()
        wait_until(lambda: (now := api.view()["result"]) and "Sam's bowl" in names(now))


def test_on_a_network_it_prints_a_qr_code_and_a_warning(models, offline):
    """In a namespace that has only loopback, so nothing else can reach it."""
    up = ("sh", "-c", 'ip link set lo up && exec "$@"', "sh")
    command = [*offline, *up, script("robot-tral"), "serve", "--host", "0.0.0.0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, text=True, **pipes) as server:
        printed = ""
        while "Ctrl-C" not in printed and (line := server.stdout.readline()):
            printed += line
        server.terminate()
    code = re.findall(r"^[ █▀▄]{20,}$", printed, re.M)
    assert 12 < len(code) < 20, "it fits a terminal of 24 rows"
    assert "plain HTTP" in printed
    assert Api(re.search(r"http://\S+", printed)[0]).port == 8765
