"""Serve the page and the API on a thread."""

import ipaddress
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import ifaddr
import uvicorn

from robot_tral.errors import ServerError
from robot_tral.web.app import make_app
from robot_tral.web.context import Service
from robot_tral.web.presenting import Presenter
from robot_tral.web.shared import SharedSession


@dataclass(frozen=True)
class Links:
    urls: tuple[str, ...]
    """Each has the token. The one that a phone is likeliest to reach comes first."""
    port: int
    is_local: bool
    """Whether only this machine can reach them."""


def listen(host: str, port: int) -> socket.socket:
    """Return a listening socket. It is opened early, so that a taken port is reported at once."""
    if not 0 <= port < 2**16:
        raise ServerError(f"{port} is not a port. Give 1 to 65535, or 0 for any free one.")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        # To the system, an empty host means every network.
        listener = socket.create_server((host.strip("[]") or "127.0.0.1", port), family=family)
    except (OSError, TypeError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise ServerError(
            f"Cannot listen on {host} port {port} ({cause}). Give another --port, or for --host "
            "one of this machine's addresses or 0.0.0.0."
        ) from error
    # Connections inherit this. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


@contextmanager
def serving(session: SharedSession, listener: socket.socket) -> Iterator[Links]:
    """Serve `session` under a new random token for as long as the block lasts."""
    token = secrets.token_urlsafe(16)
    service = Service(session, Presenter(session))
    config = uvicorn.Config(
        make_app(service, token),
        log_config=None,
        log_level="error",
        access_log=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=5,
    )
    server = uvicorn.Server(config)
    links = _links(listener, token)
    thread = threading.Thread(target=server.run, args=[[listener]], name="serve", daemon=True)
    thread.start()
    try:
        yield links
    finally:
        service.is_closing = server.should_exit = True
        thread.join()


def _links(listener: socket.socket, token: str) -> Links:
    host, port, *_ = listener.getsockname()
    address = ipaddress.ip_address(host)
    hosts = _own_addresses() if address.is_unspecified else [host]
    if address.version == 6:
        hosts = [socket.gethostname() if address.is_unspecified else f"[{host}]"]
    urls = tuple(f"http://{each}:{port}/?token={token}" for each in hosts)
    return Links(urls, port, address.is_loopback)


def _own_addresses() -> list[str]:
    """Return this machine's IPv4 addresses: Wi-Fi first, then Ethernet, and loopback last."""
    adapters = sorted(
        ifaddr.get_adapters(),
        key=lambda each: (each.name == "lo", each.name[:2] != "wl", each.name[:1] != "e"),
    )
    return [ip.ip for adapter in adapters for ip in adapter.ips if isinstance(ip.ip, str)]
