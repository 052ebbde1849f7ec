"""The commands, and the one place where faults become messages."""

import errno
import fcntl
import io
import os
import signal
import sys
from contextlib import suppress
from importlib.metadata import version
from typing import Annotated

import typer

from robot_cli.commands import (
    bench,
    doctor,
    evaluate,
    export,
    find,
    memory,
    plan,
    ros,
    run,
    serve,
    where,
)
from robot_cli.output import say, tell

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
    serve.serve,
    find.find,
    where.where,
    ros.ros,
    doctor.doctor,
    bench.bench,
    evaluate.evaluate,
):
    app.command()(command)
app.add_typer(memory.app, name="memory")


def _show_version(is_wanted: bool) -> None:
    if is_wanted:
        say(version("robot-tral"))
        raise typer.Exit


@app.callback()
def _robot_tral(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Teach a robot a task's objects with a few questions, then find them."""


def main() -> None:
    """Run the command line. A fault that a user can fix ends it with one line and status 1."""
    # A service manager's stop tidies up as Ctrl-C does. A shell's `&` would leave SIGINT ignored.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    # NumPy's idle threads would otherwise spin, and take the cores from the models.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    _prepare_standard_streams()
    arguments = sys.argv[1:]
    own = arguments.index("--ros-args") if "--ros-args" in arguments else len(arguments)
    try:
        app(arguments[:own], prog_name="robot-tral", obj=arguments[own:])
    except Exception as error:
        if (message := _explain(error)) is None:
            raise
        tell(f"Error: {message}")
        with suppress(OSError):  # Output that cannot be written would fail again at exit.
            sys.stdout.close()
        sys.exit(1)


def _prepare_standard_streams() -> None:
    """Put /dev/null in the place of each closed stream, so that no other file gets its number.

    Input and output are opened the wrong way round, so they fail only if a command uses them.
    """
    for name, access in (("stdin", os.O_WRONLY), ("stdout", os.O_RDONLY), ("stderr", os.O_WRONLY)):
        if getattr(sys, name) is None:
            os.set_inheritable(number := os.open(os.devnull, access), True)
            setattr(sys, name, os.fdopen(number, "r" if name == "stdin" else "w", closefd=False))
    if isinstance(sys.stdin, io.TextIOWrapper) and isinstance(sys.stdout, io.TextIOWrapper):
        # Neither a stray byte nor a bare locale must end the run, or spoil a name.
        sys.stdin.reconfigure(encoding="utf-8", errors="surrogateescape", newline=None)
        sys.stdout.reconfigure(errors="backslashreplace")


def _explain(error: Exception) -> str | None:
    """Return the cause and the fix of `error`, or None if it is a bug."""
    code = error.errno if isinstance(error, OSError) else None
    if isinstance(error, MemoryError) or code == errno.ENOMEM:
        return "There is not enough free memory. Close other programs, or give smaller pictures."
    if code == errno.EBADF and fcntl.fcntl(1, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY:
        return "Standard output is closed. Send it to a file or a pipe, or to /dev/null."
    if code == errno.EBADF and fcntl.fcntl(0, fcntl.F_GETFL) & os.O_ACCMODE == os.O_WRONLY:
        return "Standard input is closed, so no answer can be read. Give a terminal or a pipe."

    # Imported late, since it is slow and may itself need memory.
    from robot_tral import RobotTralError
    from robot_tral.sources.passwords import without_passwords

    if isinstance(error, RobotTralError):
        return without_passwords(str(error))
    if not isinstance(error, OSError):
        return None
    if code is None:  # A library's own complaint, which need not be about the disk.
        return f"A file cannot be read or written ({error}). Check the input, and the disk's space."
    place = without_passwords(str(error.filename or "The disk"))
    if isinstance(error, FileExistsError | NotADirectoryError):
        return f"{place} is a file, or lies below one. Give a folder."
    return f"{place} cannot be used ({error.strerror}). Check its space and permissions."
