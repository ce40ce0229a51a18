"""Debian's builds of the rule sets that Opwright needs, for machines that cannot reach GitHub."""

import os
from pathlib import Path

import debian
from store import SetupError, digest, ensure, is_installed, require, run

_SUITE = "forky"
_KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
# Repository: (package, its folder under usr/share/bazel)
_PACKAGES = {
    "rules_python": ("bazel-rules-python", "rules/python"),
    "rules_cc": ("bazel-rules-cc", "rules/cc"),
    "rules_license": ("bazel-rules-license", "rules/license"),
    "bazel_skylib": ("bazel-skylib", "tools/skylib"),
    "platforms": ("bazel-platforms", "tools/platforms"),
}
_DEBIAN = f"debian-rules-{digest(_SUITE, repr(_PACKAGES))}"
_UPSTREAM = "upstream-rules"
_PROBE = (
    "https://github.com/bazelbuild/rules_python/releases/download/0.22.1/rules_python-0.22.1.tar.gz"
)
_NO_APT = "GitHub is out of reach, and Debian's builds of Bazel's rule sets are fetched with it."


def _github_answers() -> bool:
    import urllib.request  # slow to import, and needed once

    try:
        urllib.request.urlopen(urllib.request.Request(_PROBE, method="HEAD"), timeout=10).close()
    except OSError:
        return False
    return True


def _mirror(apt: str) -> str:
    """The system's own Debian mirror."""
    listing = run([apt, "indextargets", "--no-release-info", "--format", "$(REPO_URI)"])
    for uri in listing.split():
        if uri.rstrip("/").endswith("/debian"):
            return uri
    raise SetupError("GitHub is out of reach, and apt's sources name no Debian mirror. Add one.")


def _install(folder: Path) -> None:
    apt = require(["apt-get"], _NO_APT)
    if not _KEYRING.exists():
        raise SetupError(f"{_KEYRING} is missing. Install debian-archive-keyring.")
    source = f"deb [signed-by={_KEYRING}] {_mirror(apt)} {_SUITE} main"
    debian.unpack(folder, [package for package, _ in _PACKAGES.values()], _NO_APT, source)
    for _, inside in _PACKAGES.values():
        (folder / "usr/share/bazel" / inside / "WORKSPACE").touch()


def overrides() -> dict[str, Path]:
    """Local folders that stand in for upstream's releases; none where GitHub answers."""
    source = os.environ.get("OPWRIGHT_RULES")
    if source not in (None, "", "upstream", "debian"):
        raise SetupError(f"OPWRIGHT_RULES is {source!r}; supported: upstream, debian.")
    if not source and not is_installed(_DEBIAN) and (is_installed(_UPSTREAM) or _github_answers()):
        ensure(_UPSTREAM, "a note that GitHub answers", Path.mkdir)
        source = "upstream"
    if source == "upstream":
        return {}
    folder = ensure(_DEBIAN, "Debian's builds of Bazel's rule sets", _install) / "usr/share/bazel"
    return {repository: folder / inside for repository, (_, inside) in _PACKAGES.items()}
