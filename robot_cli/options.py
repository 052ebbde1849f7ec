"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Models = Annotated[
    Path | None,
    Option(
        "--models",
        metavar="DIR",
        help="The model bundle. Default: $ROBOT_TRAL_MODELS, or in your data folder.",
    ),
]
Memory = Annotated[
    Path | None,
    Option(
        "--memory",
        metavar="DIR",
        help="Where answers are kept. Default: $ROBOT_TRAL_MEMORY, or in your data folder.",
    ),
]
Device = Annotated[
    str | None,
    Option(
        "--device",
        metavar="NAME",
        help="auto, cpu, cuda or tensorrt. Default: $ROBOT_TRAL_DEVICE, or auto.",
    ),
]
Threads = Annotated[
    int | None,
    Option(
        "--threads",
        metavar="N",
        help="Use at most N CPU cores. Default: $ROBOT_TRAL_THREADS, or all.",
    ),
]
Json = Annotated[bool, Option("--json", help="Print one JSON object a line, and nothing else.")]
TaskText = Annotated[
    str, Option("--task", metavar="TEXT", help='The task in words, such as "cereal breakfast".')
]
Source = Annotated[
    str | None,
    Option(
        "--source",
        metavar="SOURCE",
        help="A camera (0, /dev/video2, csi:0), picture, folder, video, URL, bag, ros:TOPIC, "
        "gst:PIPELINE or demo. Default: the first colour camera.",
    ),
]
Topic = Annotated[
    str | None, Option("--topic", metavar="NAME", help="Which of a bag's cameras to read.")
]
Rotate = Annotated[
    int, Option("--rotate", metavar="DEGREES", help="Turn each frame clockwise: 90, 180 or 270.")
]
MapFrame = Annotated[
    str | None,
    Option(
        "--map-frame",
        metavar="NAME",
        help="The tf frame that the object map's places are in. Default: map, or else world.",
    ),
]
Remember = Annotated[
    bool,
    Option("--remember/--no-remember", help="Record what is found in the object map, for `where`."),
]
Objects = Annotated[
    str | None, Option("--objects", metavar="A,B", help="The task's objects, in place of the plan.")
]
Budget = Annotated[
    int | None,
    Option(
        "--budget",
        metavar="N",
        help="How many questions to ask; 0 only records the task. "
        "Default: until more would not help.",
    ),
]
Head = Annotated[
    str,
    Option(
        "--head",
        metavar="NAME",
        help="The classifier: default, fitted-descriptions, linear-clip or linear-resnet.",
    ),
]
WholeFrame = Annotated[
    bool | None,
    Option(
        "--whole-frame/--no-whole-frame",
        help="Treat each picture as one object. Default: as the task was last taught.",
        show_default=False,
    ),
]
LOOPBACK, PORT = "127.0.0.1", 8765
Host = Annotated[
    str,
    Option(
        "--host",
        metavar="ADDRESS",
        help="Where the page listens. 0.0.0.0 lets a phone on the same network reach it.",
    ),
]
Port = Annotated[int, Option("--port", metavar="N", help="The page's port. 0 takes a free one.")]
# So that a script can pass the same two folders to every command.
IgnoredModels = Annotated[Path | None, Option("--models", hidden=True)]
IgnoredMemory = Annotated[Path | None, Option("--memory", hidden=True)]
