"""What the contracts of the catalogue have in common."""

load("//rules:defs.bzl", "ulps")

visibility("//ops/...")

CUDA_FLOATS = ["float32", "float16", "bfloat16"]
FLOATS = CUDA_FLOATS + ["float64"]

PIXELS = ["uint8", "uint16", "float32"]
IMAGE_LAYOUTS = ["HWC", "NHWC", "CHW", "NCHW", "HW"]
GREY_RGB_RGBA = [1, 3, 4]
BORDERS = ["constant", "replicate", "reflect", "reflect101", "wrap"]
FILTER_BORDERS = BORDERS[:-1]  # OpenCV's filters do not wrap
RESAMPLING = {"interpolation": ["nearest", "bilinear", "bicubic", "lanczos"], "order": ["auto", "horizontal_first"]}

def float_ulps(limit, reason):
    """`limit` for float32 and float64. A half type is computed in float32 and rounded once."""
    return ulps({"float32": limit, "float64": limit, "float16": 0.51, "bfloat16": 0.51}, reason)
