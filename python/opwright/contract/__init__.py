"""An operator's contract: the facts from which everything else about it is generated."""

from opwright.contract.errors import ContractError
from opwright.contract.model import Contract
from opwright.contract.parse import load, parse

__all__ = ["Contract", "ContractError", "load", "parse"]
