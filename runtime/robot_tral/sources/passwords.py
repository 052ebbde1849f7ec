"""Keep the secrets in a stream's address out of frame names, messages and the memory."""

import re
from urllib.parse import quote, urlsplit

_HOST = r"(?:[\w.-]+|\[[\w:.%]+\])(?::\d*)?"
# People type passwords unescaped, so `user:password@` may hold any of @/?#. It ends at the first @
# that is followed by a host and then by no other @, except in a query or a path's parameters.
_LOGIN = re.compile(
    rf"[^/:?]*:(?!\d+[/?]).*?(?=@{_HOST}(?:$|[/?#][^@]*$|/[^@]*[?=]|\?\w+=))", re.DOTALL
)
# A URL ends at a frame's number, or else at the first space after its login. `Path` halves a `//`.
_URL = re.compile(
    r"\b(?:[a-z][a-z\d+]*://|(?:rtsp|http)s?:/)(?:.*(?=#\d+$)|(?:[^\s/]*:.*@)?\S*)", re.IGNORECASE
)
_SECRET_PROPERTY = re.compile(
    r"""((?:pass|pw|token|secret|key|auth|cookie|header)[\w-]* *= *)(?:"[^"]*"|'[^']*'|\S*)""",
    re.IGNORECASE,
)


def without_passwords(text: str) -> str:
    """Return a frame name, pipeline or message with each URL in it reduced by `public_url`.

    A pipeline's secret properties become `***`. File paths and a final `#NUMBER` are unchanged.
    """
    if text.startswith("gst:") or " ! " in text:
        text = _SECRET_PROPERTY.sub(r"\1***", text)
    return _URL.sub(lambda url: public_url(url[0]), text)


def escaped_url(url: str) -> str:
    """Return `url` with a lower-case scheme and a percent-encoded login, as parsers need it."""
    scheme, _, rest = url.partition(":/")
    rest = rest.removeprefix("/")
    if login := _LOGIN.match(rest):
        rest = quote(login[0], safe=":%", errors="surrogateescape") + rest[login.end() :]
    return f"{scheme.lower()}://{rest}"


def public_url(url: str) -> str:
    """Return the scheme, host, port and path of `url`, without the path's parameters.

    Where the host cannot be told from a part of a password, the result is `scheme://***`.
    """
    hidden = f"{url.partition(':/')[0]}://***"
    try:
        parts = urlsplit(escaped_url(url))
    except ValueError:
        return hidden
    login, _, host = parts.netloc.rpartition("@")
    path = re.split(r"[^/;&]*=|[;&]", parts.path)[0]
    may_end_login = "@" in (parts.path + parts.query + parts.fragment if login else path)
    if may_end_login or not re.fullmatch(f"(?:{_HOST})?", host):
        return hidden
    return f"{parts.scheme}://{host}{path}"
