"""How an export is refused."""

from opwright.frontend.fallback import UnsupportedError


class ExportError(UnsupportedError, ValueError):
    """A model cannot be exported, or not to that place. Nothing was written."""
