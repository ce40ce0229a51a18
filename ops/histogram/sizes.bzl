"""The sizes of the images that are measured in 32 bits."""

visibility("//ops/...")

MEASURABLE = {
    "1 <= min(H, W) and max(H, W) <= 65536": "each side of the image must be 1 to 65536",
    "H * W <= 1073741824": "an image must have at most 2^30 pixels",
}
