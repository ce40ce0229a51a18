"""Reads what mkop wrote."""

import ast
import json

from opwright.contract import parse


def contract_in(folder, position=-1):
    call = ast.parse((folder / "BUILD.bazel").read_text()).body[position].value
    fields = {k.arg: json.loads(json.dumps(ast.literal_eval(k.value))) for k in call.keywords}
    assert fields.pop("visibility") == ["//visibility:public"]
    return parse({"format_version": 1} | fields)


def snapshot(ops):
    return {path: path.is_file() and path.read_bytes() for path in ops.rglob("*")}
