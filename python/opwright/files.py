"""Users' files: where they are, and how to replace one safely."""

import os
import shutil
from pathlib import Path


def user_path(text: str) -> Path:
    """`bazel run` changes the working directory, and says where the user was."""
    return Path(os.environ.get("BUILD_WORKING_DIRECTORY", "."), Path(text).expanduser()).absolute()


def write_atomically(path: Path, content: str | bytes) -> None:
    """An interruption leaves the old file whole. A link stays a link."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
