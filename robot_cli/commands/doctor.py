"""robot-tral doctor"""

import shutil
import sys
from contextlib import closing
from dataclasses import asdict
from typing import TYPE_CHECKING

import typer

from robot_cli import options
from robot_cli.output import emit, say

if TYPE_CHECKING:
    from robot_tral.doctor import Check


def doctor(
    source: options.Source = None,
    topic: options.Topic = None,
    device: options.Device = None,
    models: options.Models = None,
    memory: options.Memory = None,
    json: options.Json = False,
) -> None:
    """Check this machine, and say how to fix each fault."""
    from robot_cli.progress import ShownProgress
    from robot_tral.doctor import examine

    with closing(ShownProgress()) as progress:
        checks = [*examine(models, memory, device, source, topic, progress), _terminal()]
    is_well = all(check.status != "fault" for check in checks)
    if json:
        emit(ok=is_well, checks=[asdict(check) for check in checks])
    else:
        for check in checks:
            say(f"{check.status:8} {check.name:12} {check.detail}")
            if check.fix:
                say(f"{'':21} Fix: {check.fix}")
    raise typer.Exit(0 if is_well else 1)


def _terminal() -> "Check":
    from robot_cli.pictures import can_show_pictures
    from robot_tral.doctor import Check

    columns, rows = shutil.get_terminal_size()
    if not can_show_pictures():
        cause = "It has no colour" if sys.stdout.isatty() else "There is none"
        fix = "Use `ssh -t` with TERM=xterm-256color and no NO_COLOR."
        return Check("terminal", "warning", f"{cause}, so pictures go to files", fix)
    if columns < 80 or rows < 24:
        return Check("terminal", "warning", f"It is {columns}x{rows}", "Make it 80x24 or larger.")
    return Check("terminal", "ok", f"{columns}x{rows}, with colour", None)
