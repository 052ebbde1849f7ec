"""The commands, and the one place where faults become messages."""

import io
import os
import signal
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from robot_cli.commands import bench, doctor, evaluate, export, find, memory, plan, ros, run
from robot_cli.output import tell

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    export.export,
    plan.plan,
    run.run,
    find.find,
    ros.ros,
    doctor.doctor,
    bench.bench,
    evaluate.evaluate,
):
    app.command()(command)
app.add_typer(memory.app, name="memory")


def _show_version(is_wanted: bool) -> None:
    if is_wanted:
        print(version("robot-tral"))
        raise typer.Exit


@app.callback()
def _robot_tral(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Teach a robot a task's objects with a few questions, then find them."""


def main() -> None:
    # A service manager's stop tidies up as Ctrl-C does. A shell's `&` would leave SIGINT ignored.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    # NumPy's idle threads would otherwise spin, and take the cores from the models.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    if isinstance(sys.stdin, io.TextIOWrapper) and isinstance(sys.stdout, io.TextIOWrapper):
        # Neither a stray byte nor a bare locale must end the run, or spoil a name.
        sys.stdin.reconfigure(encoding="utf-8", errors="surrogateescape", newline=None)
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = sys.argv[1:]
    own = arguments.index("--ros-args") if "--ros-args" in arguments else len(arguments)
    try:
        app(arguments[:own], prog_name="robot-tral", obj=arguments[own:])
    except (FileExistsError, NotADirectoryError) as error:
        tell(f"Error: {error.filename} is a file, or lies below one. Give a folder.")
        sys.exit(1)
    except OSError as error:
        place = error.filename or "The disk"
        tell(f"Error: {place} cannot be used ({error.strerror}). Check its space and permissions.")
        sys.exit(1)
    except Exception as error:
        from robot_tral import RobotTralError

        if not isinstance(error, RobotTralError):
            raise
        tell(f"Error: {error}")
        sys.exit(1)
