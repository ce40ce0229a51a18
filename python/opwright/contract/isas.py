"""The instruction sets, narrowest first within a family, and the flags that they compile with."""

from dataclasses import dataclass

from opwright.contract.tables import TABLES


@dataclass(frozen=True)
class Isa:
    name: str
    cpu: str | None  # None for any
    features: list[str]  # as GCC's -m flags name them
    copts: list[str]


ISAS = {row["name"]: Isa(**row) for row in TABLES["isas"]}

# With these, results are the same on all of them.
ARITHMETIC_COPTS: list[str] = TABLES["arithmetic_copts"]
