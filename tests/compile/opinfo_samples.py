"""Seeded calls from PyTorch's OpInfo database."""

import math
import random
import re
from dataclasses import dataclass, replace

import torch
from torch.testing._internal import common_methods_invocations as database
from torch.testing._internal.common_device_type import precisionOverride, toleranceOverride
from torch.utils import _pytree as pytree

DTYPES = (
    *("float32", "float64", "float16", "bfloat16", "complex64"),
    *("int8", "int16", "int32", "int64", "uint8", "bool"),
)
ERRORS = "errors"  # takes the place of a dtype, for the calls that must raise
_WITHOUT_GAPS = ("as_strided", "resize", "sparse")  # they address memory, or have no strides
ENTRIES = {info.full_name: info for info in database.op_db}
# The entries for random operators seed the generator themselves, which Dynamo cannot trace.
database.wrapper_set_seed = lambda op, *args, **kwargs: op(*args, **kwargs)


def tensors(tree):
    return [leaf for leaf in pytree.tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


_NAN, _INFINITIES = [math.nan], [math.inf, -math.inf]
# The non-finite values for those entries whose result in eager is arbitrary with the others.
_NON_FINITE = {
    # They sort with a comparison that NaN breaks.
    "mode|unique": _INFINITIES,
    # For NaN they return a variable that they never set.
    r"special\..*(chebyshev|laguerre|legendre)_polynomial_.": _INFINITIES,
    # Whether the mean that they save is NaN or infinite depends on the vectors' width.
    "native_(group|layer)_norm": _NAN,
    # With few keys, a row of NaN scores gives zeros.
    r"nn\.functional\.scaled_dot_product_attention": [],
    # LAPACK makes numbers of NaN. We raise, or report a failure in `info`.
    r"(linalg\.)?(qr|geqrf|pinv|pinverse|cholesky_ex|cholesky_inverse)": [],
}


def _extremes(dtype, name):
    if dtype.is_floating_point:
        own = (values for pattern, values in _NON_FINITE.items() if re.fullmatch(pattern, name))
        return [*next(own, _NAN + _INFINITIES), 0.0, -0.0, 1.0, -1.0]
    return [0, 1, torch.iinfo(dtype).min, torch.iinfo(dtype).max]


@dataclass(frozen=True)
class Sample:
    dtype: str
    number: int  # its place among the entry's samples
    args: tuple
    kwargs: dict
    is_view: bool = False  # whether a result shows the memory of an argument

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
            widens = widen and (x.is_floating_point() or x.is_complex())
            dtype = torch.promote_types(x.dtype, torch.float64) if widens else x.dtype
            memory = storages.setdefault((whole.data_ptr(), dtype), whole.to(dtype, copy=True))
            made = torch.empty(0, dtype=dtype)
            made.set_(memory.untyped_storage(), x.storage_offset(), x.shape, x.stride())
            return made.requires_grad_(x.requires_grad)

        return pytree.tree_map_only(torch.Tensor, copied, (self.args, self.kwargs))

    def with_extremes(self, name, seed):
        """The same call, with some of its data replaced. Indices and counts are left alone."""
        args, kwargs = self.copy()
        chooser = random.Random(f"{self} {seed}")
        for x in tensors((args, kwargs)):
            is_data = x.is_floating_point() or (x is args[0] and x.dtype != torch.bool)
            if is_data and x.numel() > 1 and x.layout == torch.strided and not x.is_complex():
                for _ in range(min(x.numel() // 2, chooser.choice((1, 3, 12)))):
                    place = tuple(map(chooser.randrange, x.shape))
                    x.detach()[place] = chooser.choice(_extremes(x.dtype, name))
        return replace(self, args=args, kwargs=kwargs)


def supported(info, settings):
    """The dtypes that the entry runs in, and ERRORS if it has such samples."""
    backward = settings.backward
    if (backward and not info.supports_autograd) or not operator(info, settings):
        return []
    known = info.supported_backward_dtypes("cpu") if backward else info.supported_dtypes("cpu")
    dtypes = [name for name in DTYPES if getattr(torch, name) in known]
    if backward:
        return [name for name in dtypes if "float" in name]
    return dtypes + [ERRORS] * bool(info.error_inputs_func)


def operator(info, settings):
    return info.get_inplace() if settings.inplace else info.get_op()


def _all_samples(info, dtype, settings):
    # The entry's own methods are slow: they walk the stack, and reseed for each sample.
    if dtype == ERRORS:
        return [error.sample_input for error in info.error_inputs_func(info, "cpu")]
    make = (settings.thorough and info.reference_inputs_func) or info.sample_inputs_func
    return list(make(info, "cpu", getattr(torch, dtype), settings.backward))


def samples(info, dtype, settings):
    """A seeded choice. Each dtype has its own, so together they cover more."""
    torch.default_generator.manual_seed(settings.seed)
    found = _all_samples(info, dtype, settings)
    chooser = random.Random(f"{info.full_name} {dtype} {settings.seed}")
    count = min(settings.samples[dtype], len(found))
    for number in sorted(chooser.sample(range(len(found)), count)):
        given = found[number]
        if settings.noncontiguous and not info.name.startswith(_WITHOUT_GAPS):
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
