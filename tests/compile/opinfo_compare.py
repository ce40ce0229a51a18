"""When a compiled result of an OpInfo entry counts as eager's."""

import torch

from tests.compile.opinfo_samples import stated_tolerances

ERROR_RATIO = 4
RULE = f"""
Dtypes, shapes and integers must be equal, in the results and in the inputs afterwards. Floats must
be within torch.testing's default tolerance, or one that the entry states. Failing that, eager's own
rounding may be the cause: then our worst distance from a float64 run must be at most {ERROR_RATIO}
times eager's, and a NaN or an infinity is eager's or that run's. Random operators start from one
seed. The values of `empty` and its kin are not compared.
"""
BY_FLOAT64 = "as close to a float64 run as eager is"
_UNINITIALISED = ("empty", "new_empty")


def _mismatch(ours, eager, **tolerance):
    try:
        torch.testing.assert_close(ours, eager, equal_nan=True, **tolerance)
    except (AssertionError, TypeError) as error:
        return " ".join(str(error).split())
    return None


def _is_as_accurate(ours, eager, exact):
    finite = eager.isfinite() & exact.isfinite()
    # Eager's rounding of a small weight decides whether an infinity gives NaN, and its sign.
    is_exact = ~exact.isfinite() & ((ours == exact) | (ours.isnan() & exact.isnan()))
    others = ~finite & ~is_exact
    if _mismatch(ours[others], eager[others]) or not finite.any():
        return False
    our_error, eager_error = ((x - exact)[finite].abs().max() for x in (ours, eager))
    return bool(our_error <= ERROR_RATIO * eager_error)


def difference(info, ours, eager, exact):
    """None, BY_FLOAT64, or how one value differs. `exact` gives it from a float64 run."""
    if not isinstance(eager, torch.Tensor) or not isinstance(ours, torch.Tensor):
        if type(ours) is not type(eager):
            return f"{type(ours)}, not {type(eager)}"
        return None if ours is eager or ours == eager else _mismatch(ours, eager)
    found, wanted = ((x.dtype, x.shape, x.requires_grad) for x in (ours, eager))
    if found != wanted:
        return f"{found}, not {wanted}"
    message = None if info.name.startswith(_UNINITIALISED) else _mismatch(ours, eager)
    if message is None or not (eager.is_floating_point() or eager.is_complex()):
        return message
    if any(not _mismatch(ours, eager, **t) for t in stated_tolerances(info, eager.dtype)):
        return None
    wide = exact()
    dtype = torch.promote_types(eager.dtype, torch.float64)
    is_excused = wide is not None and _is_as_accurate(ours, eager, wide.to(dtype))
    return BY_FLOAT64 if is_excused else message
