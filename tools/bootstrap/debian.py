"""Debian's packages, unpacked in a folder. That needs no root, and starts no service."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from store import SetupError, ensure, require, run


def unpack(folder: Path, packages: Iterable[str], why: str, source: str | None = None) -> None:
    """From `source`, a line of a sources.list, or else from the system's own sources.

    `why` ends the message where there is no apt.
    """
    apt, extract = require(["apt-get"], why), require(["dpkg-deb"], why)
    state = folder / "apt"
    for part in ("lists/partial", "cache", "none"):
        (state / part).mkdir(parents=True)
    settings = {
        "Dir::State::lists": state / "lists",
        "Dir::Cache": state / "cache",
        "Acquire::Languages": "none",
    }
    if source:
        (state / "sources.list").write_text(f"{source}\n")
        settings["Dir::Etc::sourcelist"] = state / "sources.list"
        settings["Dir::Etc::sourceparts"] = state / "none"
    private_apt = [apt, *(f"-o{name}={value}" for name, value in settings.items())]
    update_failure = ""
    try:
        run([*private_apt, "update"])
    except SetupError as error:  # perhaps of a source that has none of these packages
        update_failure = f"{error}\n"
    try:
        run([*private_apt, "download", *packages], cwd=state)
    except SetupError as error:
        raise SetupError(f"{update_failure}{error}") from None
    for archive in state.glob("*.deb"):
        run([extract, "-x", archive, folder])
    shutil.rmtree(state)


def nginx() -> Path:
    """A build with the WebDAV module, which a cache needs and conda-forge's lacks."""
    for installed in filter(None, map(shutil.which, ["nginx", "/usr/sbin/nginx"])):
        if "--with-http_dav_module" in run([installed, "-V"]):
            return Path(installed)

    def install(folder: Path) -> None:
        why = "Debian's nginx is fetched with it. Or install an nginx that has the WebDAV module."
        unpack(folder, ["nginx", "nginx-light"], why)  # older releases have it in the second

    return ensure("debian-nginx", "Debian's nginx", install) / "usr/sbin/nginx"
