"""Reads an exported folder. Its header is its interface, in every release."""

import json
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

MANIFEST = "export.json"
FORMAT = {"format": "opwright-export", "format_version": 1}
_SOURCE_FOLDERS = ("src", "runtime", "operators")


@dataclass(frozen=True)
class Tensor:
    name: str
    dtype: str
    shape: tuple[str, ...]  # formulas in the dynamic dimensions
    is_changed: bool = False  # in place


@dataclass(frozen=True)
class Folder:
    path: Path
    name: str
    sources: dict[str, bytes]  # all that the build reads

    @property
    def header(self) -> str:
        return self.sources[f"{self.name}.h"].decode(errors="replace")

    def numbers(self, macro: str) -> list[int]:
        """Those in a macro's definition. There are none if the header lacks it."""
        found = re.search(rf"^#define {self.name.upper()}_{macro}\b([^/\n]*)", self.header, re.M)
        return list(map(int, re.findall(r"\d+", found[1]))) if found else []

    def _fields(self, struct: str) -> str:
        found = re.search(
            rf"^typedef struct {{\n([^{{}}]*)}} {self.name}_{struct};", self.header, re.M
        )
        return found[1] if found else ""

    @property
    def dimensions(self) -> list[str]:
        return re.findall(r"^  int64_t (\w+);", self._fields("sizes"), re.M)

    @property
    def most_axes(self) -> int:
        return int(re.findall(r"shape\[(\d+)\]", self._fields("tensor"))[0])

    def tensors(self, side: str) -> list[Tensor]:
        """The "inputs" or the "outputs"."""
        fields = re.findall(r"\*(\w+);  // (\w+) \[(.*)\](, changed)?", self._fields(side))
        return [Tensor(name, dtype, _axes(shape), bool(c)) for name, dtype, shape, c in fields]

    @property
    def state(self) -> list[tuple[Tensor, int]]:
        """Each buffer, with its offset."""
        line = rf"^#define {self.name.upper()}_STATE_(\w+)_OFFSET \D*(\d+)\)  // (\w+) \[(.*)\]"
        parts = re.findall(line, self.header, re.M)
        return [(Tensor(n.lower(), dtype, _axes(shape)), int(at)) for n, at, dtype, shape in parts]


def _axes(shape: str) -> tuple[str, ...]:
    """Only an output's formula can have a comma of its own, and C gives the shapes of those."""
    return tuple(shape.split(", ")) if shape else ()


def listed_files(folder: Path) -> list[str]:
    """Those of the export that is in the folder. Raises ValueError if none is."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        kind, version = (manifest[key] for key in FORMAT)
        is_known = (kind, version) == tuple(FORMAT.values())
        paths = [PurePosixPath(name) for name in manifest["files"]] if is_known else []
    except (FileNotFoundError, NotADirectoryError):
        raise ValueError(
            f"{folder} is no export: it has no {MANIFEST}. Pass the folder that export_c, "
            "export_decoder or `opwright export` wrote."
        ) from None
    except (ValueError, LookupError, TypeError) as error:
        raise ValueError(f"{folder / MANIFEST} is damaged ({error!r}). Export again.") from None
    if not is_known:
        raise ValueError(
            f"{folder / MANIFEST} has the format {kind!r}, version {version!r}; supported: "
            f"{FORMAT['format']!r}, version {FORMAT['format_version']}. Upgrade Opwright."
        )
    if any(path.is_absolute() or ".." in path.parts for path in paths):
        raise ValueError(f"{folder / MANIFEST} lists a file outside its folder. Export again.")
    return list(map(str, paths))


def read(path: Path) -> Folder:
    if not path.exists():
        raise FileNotFoundError(f"there is no folder {path}")
    files = listed_files(path)
    stems = (file.removesuffix(".weights") for file in files if file.endswith(".weights"))
    name = next((s for s in stems if f"{s}.h" in files and re.fullmatch(r"\w+", s, re.A)), None)
    if not name:
        raise ValueError(f"{path / MANIFEST} lists no model. Export again.")
    built = [file for file in files if file.partition("/")[0] in _SOURCE_FOLDERS]
    built += ["Makefile", f"{name}.h"]
    if missing := [file for file in (*built, f"{name}.weights") if not (path / file).is_file()]:
        raise FileNotFoundError(f"the export in {path} lacks {missing[0]}. Export again.")
    return Folder(path, name, {file: (path / file).read_bytes() for file in built})
