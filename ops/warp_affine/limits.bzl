"""The conditions on where a matrix may send a pixel."""

# Positions are clamped at 2^30, which changes no pixel unless the border repeats the image. These
# bound each coordinate: from the matrix's rows, or from its inverse's times the determinant.
_NEAR = "border in ('constant', 'replicate') or {} or {} <= 1073741824 * {}"

_REACH = "abs(matrix[{}]) * (size[1] - 1) + abs(matrix[{}]) * (size[0] - 1) + abs({})"

_MINOR = "matrix[{}] * matrix[{}] - matrix[{}] * matrix[{}]"

_AREA = "abs({})".format(_MINOR.format(0, 4, 1, 3))

_TOO_FAR = "a border that repeats the image needs source positions within 2^30 pixels; move the result nearer, or use the constant or replicate border"

WITHIN_REACH = {
    _NEAR.format("not inverse", _REACH.format(0, 1, "matrix[2]"), 1): _TOO_FAR,
    _NEAR.format("not inverse", _REACH.format(3, 4, "matrix[5]"), 1): _TOO_FAR,
    _NEAR.format("inverse", _REACH.format(4, 1, _MINOR.format(1, 5, 4, 2)), _AREA): _TOO_FAR,
    _NEAR.format("inverse", _REACH.format(3, 0, _MINOR.format(3, 2, 0, 5)), _AREA): _TOO_FAR,
}
