"""Teach and find from another process, such as a ROS 1 node: python drive_json.py [SOURCE]

It needs only the standard library, so any Python 3 can run it.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

program = shutil.which("robot-tral") or str(Path(sys.executable).with_name("robot-tral"))
source = ["--source", sys.argv[1] if len(sys.argv) > 1 else "demo", "--json"]

command = [program, "run", "--task", "cereal breakfast", "--budget", "2", *source]
with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
    for event in map(json.loads, run.stdout):
        if event["event"] == "question":
            # A real program would speak event["text"], and listen.
            print("y", file=run.stdin, flush=True)
        elif event["event"] == "done":
            print("saved", event["answers"], "answers")

with subprocess.Popen([program, "find", "bowl", *source], stdout=subprocess.PIPE) as find:
    for frame in map(json.loads, find.stdout):
        if frame["objects"]:
            print("bowl at", frame["objects"][0]["box"])
            find.terminate()
            break
