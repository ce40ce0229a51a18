"""The servers of --config=remote and --config=remote_exec, and whether they answer."""

import os
import re
import shlex
import socket
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from flags import Flags
from store import SetupError, say

_PORTS = {"http": 80, "https": 443, "grpc": 443, "grpcs": 443}
_PROBE_SECONDS = 3


def _address(url: str) -> tuple[str, int] | None:
    try:
        parts = urlsplit(url)
        if parts.scheme in _PORTS and parts.hostname:
            return parts.hostname, parts.port or _PORTS[parts.scheme]
    except ValueError:
        pass
    return None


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


@dataclass(frozen=True)
class _Service:
    config: str
    flag: str
    variable: str
    noun: str
    schemes: tuple[str, ...]
    page: str

    def configured(self) -> str:
        """No message repeats the value, which may hold a secret."""
        url = os.environ.get(self.variable, "")
        if re.search("[@?]", url):
            raise SetupError(
                f"{self.variable} has a user, a password or a query, which Bazel would write to "
                "its logs. Give the bare URL, and put credentials in ~/.netrc."
            )
        is_valid = _address(url) and urlsplit(url).scheme in self.schemes
        if url and (not is_valid or re.search(r"\s", url)):
            raise SetupError(
                f"{self.variable} is not the URL of a {self.noun}. Supported: "
                f"SCHEME://HOST[:PORT][/PATH], with a scheme among {', '.join(self.schemes)}."
            )
        return url

    def lines(self) -> list[str]:
        """Of a bazelrc."""
        lines = Path(__file__).with_name(f"{self.config}.bazelrc").read_text().splitlines()
        if url := self.configured():
            lines.append(f"common:{self.config} {shlex.quote(f'{self.flag}={url}')}")
        return lines

    def is_missing(self, flags: Flags) -> bool:
        """Bazel would wait for a silent server anew at each action, so it is asked once, here."""
        if not (flags.builds and flags.has_config(self.config)):
            return False
        if not (url := [self.configured(), *flags.values(self.flag)][-1]):
            say(
                f"--config={self.config} has no {self.noun}, so this build is local. "
                f"Set {self.variable} to its URL; see docs/{self.page}.md."
            )
            return True
        address = None if flags.values("--remote_proxy") else _address(url)
        if address and (reason := _silence(address)):
            place = ":".join(map(str, address))
            say(f"the {self.noun} at {place} does not answer ({reason}), so this build is local.")
            return True
        return False


_CACHE = _Service("remote", "--remote_cache", "OPWRIGHT_REMOTE_CACHE", "cache", (*_PORTS,), "cache")
_EXECUTOR = _Service(
    *("remote_exec", "--remote_executor", "OPWRIGHT_REMOTE_EXECUTOR"),
    *("server", ("grpc", "grpcs"), "remote_execution"),
)


def settings(flags: Flags) -> tuple[list[str], list[str]]:
    """Lines of a bazelrc, and flags for the end of the command line."""
    lines = [*_CACHE.lines(), "common:remote_exec --config=hermetic"]
    if _EXECUTOR.is_missing(flags):
        return lines, ["--remote_executor=", "--remote_cache=", "--jobs=auto"]
    is_cacheless = not flags.has_config(_EXECUTOR.config) and _CACHE.is_missing(flags)
    return lines + _EXECUTOR.lines(), ["--remote_cache="] * is_cacheless
