"""Seeded calls from PyTorch's OpInfo database."""

import random
from dataclasses import dataclass

import torch
from torch.testing._internal import common_methods_invocations as database
from torch.testing._internal.common_device_type import precisionOverride, toleranceOverride
from torch.utils import _pytree as pytree

DTYPES = (
    *("float32", "float64", "float16", "bfloat16"),
    *("int8", "int16", "int32", "int64", "uint8", "bool"),
)
ENTRIES = {info.full_name: info for info in database.op_db}
# The entries for random operators seed the generator themselves, which Dynamo cannot trace.
database.wrapper_set_seed = lambda op, *args, **kwargs: op(*args, **kwargs)


@dataclass(frozen=True)
class Sample:
    dtype: str
    number: int  # its place among the entry's samples
    args: tuple
    kwargs: dict

    def __str__(self):
        def brief(x):
            is_tensor = isinstance(x, torch.Tensor) and x.layout == torch.strided
            return f"{str(x.dtype).removeprefix('torch.')}{list(x.shape)}" if is_tensor else x

        call = pytree.tree_map(brief, (self.args, self.kwargs))
        return f"sample {self.number} {call}".replace("'", "").replace("\n", " ")[:240]

    def copy(self, widen=False):
        """(args, kwargs) in new memory, with the same strides, offsets and aliases."""
        storages = {}

        def copied(x):
            if x.layout != torch.strided or x.is_conj() or x.is_neg():
                return x.detach().clone()
            whole = torch.empty(0, dtype=x.dtype).set_(x.untyped_storage())
            dtype = torch.float64 if widen and x.is_floating_point() else x.dtype
            memory = storages.setdefault((whole.data_ptr(), dtype), whole.to(dtype, copy=True))
            made = torch.empty(0, dtype=dtype)
            made.set_(memory.untyped_storage(), x.storage_offset(), x.shape, x.stride())
            return made.requires_grad_(x.requires_grad)

        return pytree.tree_map_only(torch.Tensor, copied, (self.args, self.kwargs))


def supported(info, backward):
    if backward and not info.supports_autograd:
        return []
    known = info.supported_backward_dtypes("cpu") if backward else info.supported_dtypes("cpu")
    dtypes = [name for name in DTYPES if getattr(torch, name) in known]
    return [name for name in dtypes if "float" in name or not backward]


def samples(info, dtype, count, settings):
    """At most `count`. Each dtype has its own choice, so together they cover more."""
    torch.manual_seed(0)
    make = info.reference_inputs if settings.thorough else info.sample_inputs
    found = list(make("cpu", getattr(torch, dtype), requires_grad=settings.backward))
    chooser = random.Random(f"{info.full_name} {dtype} {settings.seed}")
    for number in sorted(chooser.sample(range(len(found)), min(count, len(found)))):
        given = found[number]
        if settings.noncontiguous and not info.name.startswith(("as_strided", "resize")):
            given = given.noncontiguous()
        yield Sample(dtype, number, (given.input, *given.args), dict(given.kwargs))


def stated_tolerances(info, dtype):
    """What the entry itself allows on the CPU, as keywords of assert_close."""
    for rule in info.decorators:
        applies = getattr(rule, "device_type", None) in (None, "cpu")
        applies &= getattr(rule, "cls_name", None) in (None, "TestCommon", "TestInductorOpInfo")
        for item in getattr(rule, "decorators", [rule]) if applies else ():
            if isinstance(item, toleranceOverride) and dtype in item.d:
                yield item.d[dtype]._asdict()
            elif isinstance(item, precisionOverride) and dtype in item.d:
                yield {"atol": item.d[dtype], "rtol": 0}
