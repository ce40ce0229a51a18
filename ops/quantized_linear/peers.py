"""What quantized_linear is timed beside."""

import torch
from torch.nn import functional


def torch_eager(
    x: torch.Tensor, weight: torch.Tensor, scales: torch.Tensor, bias: torch.Tensor | None
) -> torch.Tensor:
    """torch has no product with groups on both sides, so both are expanded to float32."""
    k, half = x.shape[-1], 128
    codes = weight.view(torch.uint8)
    if weight.ndim == 3:
        codes, half = torch.stack([codes & 15, codes >> 4], -1).flatten(1)[:, :k], 8
    integers = (codes if weight.dtype == torch.uint8 else codes ^ half).float() - half
    length = 32 * -(-k // (32 * max(scales.shape[1], 1)))
    dequantised = integers * scales.float().repeat_interleave(length, 1)[:, :k]
    blocks = functional.pad(x.float(), (0, -k % 32)).unflatten(-1, (-(-k // 32), 32))
    step = blocks.abs().amax(-1, keepdim=True) / torch.tensor(127.0, device=x.device)
    rounded = torch.where(step < 2.0**-126, 0, (blocks / step).round() * step).flatten(-2)[..., :k]
    return functional.linear(rounded, dequantised, None if bias is None else bias.float()).to(
        x.dtype
    )
