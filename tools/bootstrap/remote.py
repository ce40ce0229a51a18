"""--config=remote: which cache it means, and whether that answers. See docs/cache.md."""

import os
import re
import shlex
import socket
from pathlib import Path
from urllib.parse import urlsplit

from store import SetupError, say

_VARIABLE = "OPWRIGHT_REMOTE_CACHE"
_PORTS = {"http": 80, "https": 443, "grpc": 443, "grpcs": 443}
_BUILDING = ("build", "test", "run", "coverage")
_PROBE_SECONDS = 3


def _address(url: str) -> tuple[str, int] | None:
    try:
        parts = urlsplit(url)
        if parts.scheme in _PORTS and parts.hostname:
            return parts.hostname, parts.port or _PORTS[parts.scheme]
    except ValueError:
        pass
    return None


def _configured() -> str:
    """No message repeats the value, which may hold a secret."""
    url = os.environ.get(_VARIABLE, "")
    if re.search("[@?]", url):
        raise SetupError(
            f"{_VARIABLE} has a user, a password or a query, which Bazel would write to its logs. "
            "Give the bare URL, and put credentials in ~/.netrc."
        )
    if url and (not _address(url) or re.search(r"\s", url)):
        raise SetupError(
            f"{_VARIABLE} is not the URL of a cache. Supported: SCHEME://HOST[:PORT][/PATH], "
            f"with a scheme among {', '.join(_PORTS)}."
        )
    return url


def settings() -> list[str]:
    """Lines of a bazelrc."""
    lines = Path(__file__).with_name("remote.bazelrc").read_text().splitlines()
    if url := _configured():
        lines.append(f"common:remote {shlex.quote(f'--remote_cache={url}')}")
    return lines


def _standing_flags(workspace: Path) -> list[str]:
    """Those of the usual bazelrc files that hold always, or under --config=remote."""
    flags = []
    for file in (workspace / ".bazelrc", workspace / "user.bazelrc", Path.home() / ".bazelrc"):
        for line in file.read_text(errors="replace").splitlines() if file.is_file() else ():
            head, *words = [word.strip("'\"") for word in line.partition("#")[0].split()] or [""]
            if head.partition(":")[2] in ("", "remote"):
                flags += words
    return flags


def _values(flags: list[str], name: str) -> list[str]:
    """Of `--name=value` and `--name value`."""
    return [
        after if flag == name else flag.partition("=")[2]
        for flag, after in zip(flags, [*flags[1:], ""], strict=False)
        if flag.partition("=")[0] == name
    ]


def _silence(address: tuple[str, int]) -> str | None:
    """Why nothing answers. HTTP, gRPC and TLS servers all reply to these bytes, or hang up."""
    try:
        with socket.create_connection(address, _PROBE_SECONDS) as connection:
            connection.sendall(b"HEAD /opwright-probe HTTP/1.0\r\n\r\n")
            connection.recv(1)
    except ConnectionResetError:
        pass
    except (OSError, UnicodeError) as error:
        return str(getattr(error, "strerror", None) or error)
    return None


def without_a_dead_cache(arguments: list[str], workspace: Path) -> list[str]:
    """Bazel would wait for a silent cache anew at each action, so it is asked once, here."""
    end = arguments.index("--") if "--" in arguments else len(arguments)
    own = arguments[:end]
    flags = _standing_flags(workspace) + own
    if not set(own) & set(_BUILDING) or "remote" not in _values(flags, "--config"):
        return arguments
    url = [_configured(), *_values(flags, "--remote_cache")][-1]
    if not url:
        say(f"--config=remote has no cache. Set {_VARIABLE} to its URL; see docs/cache.md.")
    address = None if _values(flags, "--remote_proxy") else _address(url)
    if address and (reason := _silence(address)):
        host, port = address
        say(f"the cache at {host}:{port} does not answer ({reason}), so this build is local.")
        return [*own, "--remote_cache=", *arguments[end:]]
    return arguments
