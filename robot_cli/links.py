"""Tell the person where the page is."""

import io
import sys

import segno

from robot_cli.output import emit, say, tell
from robot_tral.web.server import Links


def announce(links: Links, *, as_json: bool) -> None:
    if as_json:
        emit(event="serving", url=links.urls[0])
    elif links.is_local:
        say(f"The page is at {links.urls[0]}")
        say(f"Over SSH, forward it with: ssh -L {links.port}:127.0.0.1:{links.port} ROBOT")
        say("For a phone on the same network, start with --host 0.0.0.0.")
    else:
        segno.make(links.urls[0], error="l").terminal(code := io.StringIO(), 2, compact=True)
        # White on black whatever the terminal's own colours, or a camera may not read it.
        start, end = ("\x1b[97;40m", "\x1b[0m") if sys.stdout.isatty() else ("", "")
        print(*(start + line + end for line in code.getvalue().splitlines()), sep="\n")
        say(f"The page is at {links.urls[0]}")
        for url in links.urls[1:]:
            say(f"            or {url}")
    if not links.is_local:
        tell("This is plain HTTP: others on that network can read the pictures and the link.")
