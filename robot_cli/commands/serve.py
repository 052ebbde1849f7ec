"""robot-tral serve"""

import math
import signal
from contextlib import closing
from functools import partial
from typing import Annotated

import typer

from robot_cli import options
from robot_cli.output import tell


def serve(
    task: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="Default: the last one taught, or chosen on the page."),
    ] = None,
    objects: options.Objects = None,
    source: options.Source = None,
    topic: options.Topic = None,
    rotate: options.Rotate = 0,
    budget: options.Budget = None,
    whole_frame: options.WholeFrame = None,
    remember: options.Remember = True,
    map_frame: options.MapFrame = None,
    host: options.Host = options.LOOPBACK,
    port: options.Port = options.PORT,
    device: options.Device = None,
    threads: options.Threads = None,
    models: options.Models = None,
    memory: options.Memory = None,
    json: options.Json = False,
) -> None:
    """Serve a page for teaching from a phone or laptop, and an HTTP API for programs."""
    from robot_tral.web import require_web

    require_web()
    from robot_cli.links import announce
    from robot_cli.progress import ShownProgress
    from robot_tral import Robot, SourceError, TaskError
    from robot_tral.sources import open_source
    from robot_tral.sources.cameras import first_colour_camera
    from robot_tral.web.server import listen, serving
    from robot_tral.web.shared import SharedSession, WatchedProgress

    try:
        source = first_colour_camera() if source is None and topic is None else source
        opener = partial(
            open_source, source, topic=topic, rotate=rotate, sampled=True, map_frame=map_frame
        )
    except SourceError:
        tell("There is no camera, so only photos can teach. For a view, give --source.")
        opener = None
    settings = {"budget": budget, "whole_frame": whole_frame, "patience": math.inf}
    with (
        listen(host, port) as listener,
        closing(ShownProgress()) as shown,
        Robot(
            models, memory, progress := WatchedProgress(shown), device=device, threads=threads
        ) as robot,
        closing(SharedSession(robot, progress, opener, remembers=remember, **settings)) as session,
    ):
        if task is None and (tasks := robot.contents().tasks):
            task = tasks[0].text
        if task is not None:
            session.begin(task, objects)
        elif objects is not None:
            raise TaskError("Those objects belong to no task. Give --task too.")
        with serving(session, listener) as links:
            announce(links, as_json=json)
            tell("Press Ctrl-C to finish. Each answer is saved as it is given.")
            while True:
                signal.pause()
