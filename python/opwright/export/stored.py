"""The weights file and the example file. runtime/standalone/stored.h reads them."""

import hashlib
import struct
import zlib
from pathlib import Path

import torch

from opwright.compiler.passes.memory import rounded

VERSION = 1
_HEADER = struct.Struct("<8sIIQ40s")
_MAGIC = {"weights": "OWWEIGHT", "example": "OWSAMPLE"}


class StoredFile:
    """A header, and contiguous tensors at multiples of 64 bytes."""

    def __init__(self, kind: str) -> None:
        self.kind, self.payload_bytes = kind, 0
        self._tensors: list[torch.Tensor] = []
        self._fingerprint = hashlib.blake2b(digest_size=40)

    def add(self, tensor: torch.Tensor) -> int:
        """Returns where it lies in the payload."""
        offset = self.payload_bytes
        self._tensors.append(tensor.detach())
        self.payload_bytes += rounded(tensor.nbytes)
        self.bind(f"{tensor.dtype} {list(tensor.shape)}")
        return offset

    def bind(self, text: str) -> None:
        """The file suits only an export that binds the same."""
        self._fingerprint.update(f"{len(text)} {text}".encode(errors="replace"))

    @property
    def size(self) -> int:
        return _HEADER.size + self.payload_bytes

    @property
    def initializer(self) -> str:
        """Of an ow_stored."""
        digest = ", ".join(map(str, self._fingerprint.digest()))
        return f'{{"{self.kind}", "{_MAGIC[self.kind]}", {self.payload_bytes},\n    {{{digest}}}}}'

    def write(self, path: Path) -> None:
        checksum = 0
        with path.open("wb") as file:
            file.seek(_HEADER.size)
            for tensor in self._tensors:
                # A new tensor, since one element may have any stride and still be contiguous.
                flat = torch.empty(tensor.numel(), dtype=tensor.dtype, device="cpu")
                flat.view(tensor.shape).copy_(tensor)
                padding = bytes(rounded(flat.nbytes) - flat.nbytes)
                for data in (flat.view(torch.uint8).numpy().data, padding) * bool(flat.numel()):
                    checksum = zlib.crc32(data, checksum)
                    file.write(data)
            file.seek(0)
            magic, digest = _MAGIC[self.kind].encode(), self._fingerprint.digest()
            file.write(_HEADER.pack(magic, VERSION, checksum, self.payload_bytes, digest))
