"""robot-tral ros"""

from typing import Annotated

import typer

from robot_cli import options


def ros(
    context: typer.Context,
    task: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="Teach this. Default: only find the last task."),
    ] = None,
    objects: options.Objects = None,
    budget: options.Budget = None,
    topic: Annotated[str, typer.Option(metavar="NAME", help="The camera's topic.")] = "image",
    rotate: options.Rotate = 0,
    whole_frame: options.WholeFrame = None,
    remember: options.Remember = True,
    map_frame: options.MapFrame = None,
    device: options.Device = None,
    threads: options.Threads = None,
    models: options.Models = None,
    memory: options.Memory = None,
    json: Annotated[bool, typer.Option("--json", hidden=True)] = False,
) -> None:
    """Run as a ROS 2 node. ROS's own arguments follow --ros-args."""
    from robot_tral.sources.ros import require_ros

    require_ros("vision_msgs")
    from robot_tral.ros.node import run_node

    given = {
        **{"task": task, "objects": objects, "budget": budget, "topic": topic, "rotate": rotate},
        **{"whole_frame": whole_frame, "device": device, "threads": threads},
        **{"remember": remember, "map_frame": map_frame},
        **{"models": models and str(models), "memory": memory and str(memory)},
    }
    run_node({name: value for name, value in given.items() if value is not None}, context.obj or [])
