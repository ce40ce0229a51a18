"""The committed reference pages are what the contracts and the rules give today."""

import re
from pathlib import Path

from docs import reference

ADVICE = f"run `{reference.UPDATE}`"


def committed(name):
    return Path("docs", name).read_text(encoding="utf-8")


def test_the_operators_are_up_to_date():
    """A new one joins at the next update, so that adding it need change no page."""
    page = committed(reference.OPERATORS)
    listed = re.findall(r"^## (\w+)$", page, re.MULTILINE)
    contracts = [p for p in Path("ops").glob("*/*.gen/contract.json") if p.parent.stem in listed]
    assert listed, ADVICE
    assert page == reference.operators_page(contracts), ADVICE


def test_the_rules_are_up_to_date():
    assert committed(reference.RULES) == reference.rules_page(Path("rules/defs.bzl")), ADVICE


def test_no_word_of_a_docstring_is_lost():
    def words(text):
        return set(re.findall(r"\w+", text))

    docstrings = re.findall(r'"""(.*?)"""', Path("rules/defs.bzl").read_text(), re.DOTALL)
    page = reference.rules_page(Path("rules/defs.bzl"))
    assert words(" ".join(docstrings)) <= words(page)
