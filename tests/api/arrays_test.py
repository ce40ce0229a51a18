"""NumPy arrays and other DLPack producers, without torch."""

import inspect
import re
import sys
import threading

import numpy as np
import pytest

from opwright import ops, runtime

ONES = np.ones((2, 4), np.float32)
IMAGE = np.zeros((8, 9, 3), np.uint8)


class Foreign:
    """Another library's tensor."""

    def __init__(self, source):
        self.source = source

    def __dlpack__(self):  # as before DLPack 1.0
        return self.source.__dlpack__()

    def __dlpack_device__(self):
        return self.source.__dlpack_device__()

    from_dlpack = classmethod(lambda cls, source: cls(source))


def test_the_result_is_of_the_kind_given():
    result = ops.add(Foreign(ONES), ONES)
    assert type(result) is Foreign
    assert np.from_dlpack(result.source).tolist() == [[2] * 4] * 2
    assert "torch" not in sys.modules


def test_read_only_flipped_and_misaligned_inputs():
    values = np.arange(6, dtype=np.float32)
    misaligned = np.frombuffer(b"\0" + values.tobytes(), np.float32, offset=1)
    assert not misaligned.flags.writeable
    assert ops.add(misaligned, values[::-1]).tolist() == [5] * 6


def test_unusual_arrays_go_through_dlpack():
    deep = np.arange(64.0).reshape((2,) * 6)
    assert np.array_equal(ops.add(deep, deep[..., ::-1]), deep + deep[..., ::-1])
    field = np.zeros(4, [("value", np.float32), ("flag", np.uint8)])["value"]
    with pytest.raises(TypeError, match="cannot be shared through DLPack"):
        ops.add(field, field)


def test_out_is_written_in_place_and_returned():
    whole = np.zeros((2, 8), np.float32)
    out = whole[:, ::2]
    assert ops.softmax(ONES, out=out) is out
    assert whole.tolist() == [[0.25, 0] * 4] * 2


def test_interleaved_views_of_one_buffer_do_not_overlap():
    whole = np.arange(8.0).reshape(2, 4)
    ops.add_(whole[:, :2], whole[:, 2:])
    assert whole.tolist() == [[2, 4, 2, 3], [10, 12, 6, 7]]


def test_an_elementwise_result_lies_as_its_input_does():
    assert ops.add(ONES.T, ONES.T).flags.f_contiguous


def test_numpy_scalars_serve_as_numbers():
    result = ops.resize(IMAGE, np.array([4, 5]), antialias=np.True_)
    assert result.shape == (4, 5, 3)
    assert ops.softmax(ONES, np.int64(0)).tolist() == [[0.5] * 4] * 2


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda: ops.add([1], ONES),
            TypeError,
            "add: a is of type list; supported: a torch tensor, a NumPy",
        ),
        (lambda: ops.add(ONES, None), TypeError, "add: b is of type NoneType"),
        (
            lambda: ops.add(ONES, ONES.astype(float)),
            TypeError,
            "add: b has dtype float64; supported: float32, to match a",
        ),
        (
            lambda: ops.add(ONES, ONES.astype(">f4")),
            TypeError,
            "add: b has dtype >f4, and cannot be shared",
        ),
        (lambda: ops.add(ONES, np.ma.array(ONES)), TypeError, "its mask would be lost"),
        (
            lambda: ops.add(ONES, ONES.T),
            ValueError,
            "add: a has shape [2, 4] and b has shape [4, 2]; their shapes must broadcast",
        ),
        (
            lambda: ops.add_(ONES[0].copy(), ONES),
            ValueError,
            "has shape [4]; the result has shape [2, 4]",
        ),
        (lambda: ops.add_(np.broadcast_to(ONES, (2, 4)), ONES), ValueError, "is read-only"),
        (
            lambda: ops.softmax(ONES.astype(np.int32)),
            TypeError,
            "softmax: x has dtype int32; supported: float32, float64, float16, bfloat16",
        ),
        (
            lambda: ops.softmax(ONES, 2),
            ValueError,
            "softmax: dim is 2 and x has shape [2, 4]; supported: -2 to 1",
        ),
        (
            lambda: ops.softmax(ONES, 1.0),
            TypeError,
            "softmax: dim is of type float; supported: an integer",
        ),
        (lambda: ops.softmax(ONES, 2**70), ValueError, "softmax: dim is too large"),
        (
            lambda: ops.rms_norm(ONES, ONES[0, :3]),
            ValueError,
            "rms_norm: weight has shape [3]; expected [D] with D = 4",
        ),
        (
            lambda: ops.rms_norm(ONES, ONES[0], float("nan")),
            ValueError,
            "rms_norm: eps is nan; eps must be zero or more",
        ),
        (lambda: ops.rms_norm(ONES, ONES[0], "1"), TypeError, "rms_norm: eps is of type str"),
        (
            lambda: ops.resize(IMAGE, 4),
            TypeError,
            "resize: size is of type int; supported: a list or tuple",
        ),
        (
            lambda: ops.resize(IMAGE, (4,)),
            ValueError,
            "resize: size is [4]; size must be (height, width)",
        ),
        (lambda: ops.resize(IMAGE, (2**40, 2**40)), ValueError, "must be 1 to 65536"),
        (
            lambda: ops.resize(IMAGE, (4, 4), "bilinear\0"),
            ValueError,
            'supported: "nearest", "bilinear"',
        ),
        (lambda: ops.resize(IMAGE, (4, 4), "é" * 99), ValueError, "resize: interpolation is"),
        (
            lambda: ops.resize(IMAGE.transpose(2, 0, 1), (4, 4)),
            ValueError,
            "has 9 channels; supported: 1, 2, 3, 4. The layout is ambiguous: "
            'if the channels come first, pass layout="CHW"',
        ),
        (
            lambda: ops.add(*(np.broadcast_to(ONES[0, 0], s) for s in [(2**25, 1), (2**25,)])),
            ValueError,
            "at most 16 TiB",
        ),
        (lambda: runtime.set_isa("mmx"), ValueError, "this processor has: baseline"),
        (lambda: runtime.set_num_threads(-1), ValueError, "supported: 1 to 256"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=re.escape(message)):
        call()


def test_an_overlapping_out_is_refused_and_untouched():
    values = np.arange(9, dtype=np.float32)
    with pytest.raises(ValueError, match="out overlaps a in memory"):
        ops.add(values[:-1], values[:-1], out=values[1:])
    assert values.tolist() == list(range(9))


def test_a_row_has_the_same_bits_alone_in_a_batch_and_across_memory():
    rng = np.random.default_rng(0)
    for length in (2, 3, 4, 5, 15, 33, 70, 2100):
        x = rng.standard_normal((40, length)).astype(np.float32)
        alone = np.stack([ops.softmax(row) for row in x])
        assert np.array_equal(ops.softmax(x), alone)
        assert np.array_equal(ops.softmax(np.ascontiguousarray(x.T), 0).T, alone)


def test_a_long_row_keeps_its_precision():
    x = np.full(3_000_001, 0.1, np.float32)
    assert np.abs(ops.rms_norm(x, np.ones_like(x), 0.0) - 1).max() < 4e-7


def test_the_gil_is_released():
    x = np.ones((500, 1000), np.float32)
    go, progress = threading.Event(), []
    other = threading.Thread(target=lambda: go.wait() and progress.append(True))
    other.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so that only a release lets the other thread run
    try:
        go.set()
        out = np.empty_like(x)
        for _ in range(2000):
            if not progress:
                ops.softmax(x, out=out)
        ran = bool(progress)
    finally:
        sys.setswitchinterval(interval)
        other.join()
    assert ran


def test_functions_document_themselves():
    assert list(inspect.signature(ops.rms_norm).parameters) == ["x", "weight", "eps", "out"]
    assert "CPU dtypes: float32, float16, bfloat16, float64" in ops.rms_norm.__doc__
    assert {"add", "add_", "resize", "rms_norm", "softmax"} <= set(ops.__all__)
