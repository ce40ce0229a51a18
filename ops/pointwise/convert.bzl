"""What the contracts of the conversions between dtypes have in common."""

visibility("//ops/...")

CONVERSION_REQUIRES = {
    "1 <= min(H, W)": "the image must not be empty",
    "-1e18 <= scale <= 1e18 and -1e18 <= offset <= 1e18": "scale and offset must be numbers from -1e18 to 1e18",
}
