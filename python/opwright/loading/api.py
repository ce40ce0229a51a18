"""opwright.load."""

import os
from pathlib import Path
from typing import Any

from opwright.loading import folder
from opwright.loading.decoder import Decoder
from opwright.loading.model import Model


def load(out_dir: str | os.PathLike[str]) -> Any:
    """Opens an exported folder: a `Decoder` if export_decoder wrote it, and else a `Model`.

    The first use compiles its C, so load only folders that you trust. Nothing is written to the
    folder. Each result has its own state, and all share the pages of the mapped weights.

    Raises:
      ValueError: The folder is no export, or its weights are damaged or another model's.
      FileNotFoundError: The folder, or one of its files, is missing.
      CompilerError: There is no C compiler or make, or the build failed.
    """
    found = folder.read(Path(out_dir).absolute())
    return Decoder(found) if found.numbers("VOCABULARY") else Model(found)
