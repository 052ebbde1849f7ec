"""Keep a stream's password out of names, messages and the memory."""

import re

# Up to the last @, since a password may hold any character.
_LOGIN = re.compile(r"(?<=:/)(/?).*@|^[^/:]*:(?!/).*@")
_QUERY = re.compile(r"\?\S*=\S*")
_SETTING = re.compile(r"((?:pass\w*|pwd?|token|secret|key)=)(?:\"[^\"]*\"|[^\s&]*)", re.IGNORECASE)


def without_passwords(text: str) -> str:
    return _SETTING.sub(r"\1***", _QUERY.sub("", _LOGIN.sub(r"\1", text)))
