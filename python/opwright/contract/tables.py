"""The build's tables, from toolchains/dtypes.bzl and toolchains/isas.bzl."""

import json
from pathlib import Path

TABLES = json.loads(Path(__file__).with_name("tables.json").read_bytes())
