"""Builds exported folders, and calls them through their headers' functions."""

import ctypes
import re
import subprocess
import threading
from ctypes import c_char_p, c_int, c_int64, c_size_t, c_void_p

import pytest
import torch

OK, BAD_ARGUMENT, TOO_LITTLE_MEMORY, BAD_WEIGHTS, BAD_INPUT = range(5)
_WORK = ctypes.CFUNCTYPE(None, c_void_p, c_int)
_RUN = ctypes.CFUNCTYPE(None, c_void_p, c_int, _WORK, c_void_p)


class Pool(ctypes.Structure):
    _fields_ = (("threads", c_int), ("run", _RUN), ("self", c_void_p))


def side_by_side(count, work):
    threads = [threading.Thread(target=work, args=(k,)) for k in range(count)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def pool_of(threads):
    """Its `counts` has the number of workers of each parallel loop."""

    def run(_, count, work, job):
        pool.counts.append(count)
        side_by_side(count, lambda k: work(job, k))

    pool = Pool(threads, _RUN(run))
    pool.counts = []
    return pool


def command(*words):
    words = list(map(str, words))
    return subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def make(folder, *words):
    """Returns what it printed, which has no warning."""
    done = command("make", "-s", "-j2", "-C", folder, *words)
    assert done.returncode == 0, done.stdout
    assert "warning" not in done.stdout, done.stdout
    return done.stdout


@pytest.fixture(scope="module", autouse=True)
def quick_builds(tmp_path_factory):
    """For opwright.load: a cache of its own, and little of the optimiser, which takes most time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("OPWRIGHT_CFLAGS", "-Og")
        yield


def linked(path, *folders):
    """One library with all of each model."""
    archives = [archive for folder in folders for archive in folder.glob("build/*.a")]
    whole = ["-Wl,--whole-archive", *archives, "-Wl,--no-whole-archive"]
    done = command("cc", "-shared", "-Wl,-z,defs", *whole, "-lm", "-o", path)
    assert done.returncode == 0, done.stdout
    return ctypes.CDLL(str(path))


def garbage(size):
    """Not aligned, and followed by bytes that must stay as they are."""
    return torch.full((size + 4099,), 0xFF, dtype=torch.uint8)[3 : size + 3]


def _span(memory):
    return c_void_p(memory.data_ptr()), c_size_t(memory.numel())


def _pointers(tensors):
    return (c_void_p * len(tensors))(*(x if x is None else x.data_ptr() for x in tensors))


class Model:
    def __init__(self, library, folder, name):
        self._library, self.folder, self.name = library, folder, name
        self.header = (folder / f"{name}.h").read_text()
        self.file = (folder / f"{name}.weights").read_bytes()
        self.memory = garbage(self.macro("MODEL_BYTES")[0])
        assert self.load(self.file, self.memory) == OK, self.error()

    def macro(self, name):
        line = re.search(rf"#define {self.name.upper()}_{name}\b(.*)", self.header)[1]
        return [int(number) for number in re.findall(r"\d+", line)]

    def function(self, name, result=c_int):
        function = self._library[f"{self.name}_{name}"]
        function.restype = result
        return function

    def error(self):
        return self.function("error", c_char_p)().decode()

    def most_workspace(self, threads=1):
        fixed, each = self.macro("WORKSPACE_BYTES")
        return fixed + each * threads

    def workspace(self, sizes, threads=1):
        if not sizes:
            return self.most_workspace(threads)
        return self.function("workspace_bytes", c_size_t)((c_int64 * len(sizes))(*sizes), threads)

    def load(self, contents, memory):
        """The file is wiped afterwards."""
        file = torch.frombuffer(bytearray(contents + b" "), dtype=torch.uint8).clone()
        workspace = garbage(self.most_workspace())
        spans = (*_span(memory), c_void_p(file.data_ptr()), c_size_t(len(contents)))
        status = self.function("load")(*spans, *_span(workspace), None)
        file.fill_(0xFF)
        return status

    def run(self, sizes, inputs, outputs, pool=None, workspace=None, memory=None):
        if workspace is None:
            workspace = garbage(self.workspace(sizes, pool.threads if pool else 1))
        status = self.function("run")(
            c_void_p((self.memory if memory is None else memory).data_ptr()),
            *[(c_int64 * len(sizes))(*sizes)] * bool(sizes),
            _pointers(inputs),
            _pointers(outputs),
            *_span(workspace),
            pool and ctypes.byref(pool),
        )
        assert (workspace.as_strided([4096], [1], workspace.numel() + 3) == 0xFF).all()
        return status

    def results(self, sizes, inputs, like, pool=None):
        outputs = [torch.empty(x.shape, dtype=x.dtype) for x in like]
        assert self.run(sizes, inputs, outputs, pool) == OK, self.error()
        return outputs
