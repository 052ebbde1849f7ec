"""The teaching page and the HTTP API."""

from importlib.util import find_spec

from robot_tral.errors import ServerError


def require_web() -> None:
    if not all(map(find_spec, ("fastapi", "ifaddr", "segno", "uvicorn"))):
        raise ServerError('The page needs the `web` extra. Run: pip install ".[web]"')
