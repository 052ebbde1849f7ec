"""Verify a stream's TLS certificate against the system's certificate authorities."""

import os
import socket
import ssl
from pathlib import Path
from urllib.parse import urlsplit

from robot_tral.sources.live import TIMEOUTS, BrokenStreamError

_DEFAULT_PORTS = {"https": 443, "rtsps": 322}  # As IANA assigns them.
_DEBIAN_AUTHORITIES = Path("/etc/ssl/certs/ca-certificates.crt")
_FIX = (
    "If it is the camera's own, set SSL_CERT_FILE to a PEM copy of it. "
    "The address must use a name that is in the certificate, and the clock must be right."
)


def verified_options(url: str) -> dict[str, str]:
    """Check the certificate at `url`, and return the options that make FFmpeg verify it too.

    FFmpeg alone reports a bad certificate as an I/O error, and its wheels look for the system's
    authorities only where Red Hat keeps them.
    """
    system = _DEBIAN_AUTHORITIES if _DEBIAN_AUTHORITIES.is_file() else None
    trusted = os.environ.get("SSL_CERT_FILE") or system or ssl.get_default_verify_paths().cafile
    if (parts := urlsplit(url)).scheme in _DEFAULT_PORTS:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        try:
            context.load_verify_locations(trusted or _DEBIAN_AUTHORITIES)
        except OSError:
            cause = f"there are no certificates in {trusted or _DEBIAN_AUTHORITIES}"
            raise BrokenStreamError(cause, "Set SSL_CERT_FILE to a PEM file.") from None
        address = (parts.hostname, parts.port or _DEFAULT_PORTS[parts.scheme])
        try:
            with socket.create_connection(address, TIMEOUTS.connect) as connection:
                context.wrap_socket(connection, server_hostname=parts.hostname).close()
        except ssl.SSLCertVerificationError as error:
            cause = f"its certificate is not trusted: {error.verify_message.rstrip('.')}"
            raise BrokenStreamError(cause, _FIX) from None
        except OSError as error:
            # HTTPS may work through a proxy. For RTSPS, an older FFmpeg would verify nothing.
            if parts.scheme == "rtsps":
                raise BrokenStreamError(error.strerror or "it does not answer") from None
    return {"tls_verify": "1", **({"ca_file": str(trusted)} if trusted else {})}
