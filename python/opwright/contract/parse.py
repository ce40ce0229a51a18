"""From the JSON that op_library writes to a checked Contract."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from opwright.contract.aten import Rule, implied_rules, parse_rule
from opwright.contract.bench import parse_cases
from opwright.contract.dtypes import DTYPES, LEADING
from opwright.contract.errors import FieldError, choose_from
from opwright.contract.expression import parse_expression
from opwright.contract.fields import Fields, expect, subset
from opwright.contract.kinds import check_kind
from opwright.contract.model import (
    AUTOCASTS,
    EXPAND,
    FORMAT_VERSION,
    KINDS,
    LAYOUTS,
    MAX_PARAMS,
    MAX_RESULTS,
    MAX_TENSORS,
    Contract,
    Exemption,
    Requirement,
    Tolerance,
)
from opwright.contract.names import check_operator_name, check_symbol
from opwright.contract.resolve import bind
from opwright.contract.schema import RESULT, Param, parse_schema
from opwright.contract.shapes import Pattern, Signature, parse_pattern

FIELDS = (
    *("format_version", "name", "build_file", "brief", "kind", "schema", "choices", "inplace"),
    *("shapes", "broadcast", "axis", "define", "requires", "lies_like", "backward", "autocast"),
    *("dtypes", "tensor_dtypes", "cuda_dtypes", "no_cuda", "allow_spills"),
    *("layouts", "channels", "no_layouts", "prepare", "whole_pixels", "result_layout"),
    *("reference", "waiver", "oracles", "approval", "tolerance", "equivalent_mutants"),
    *("no_effect", "no_second_opinion", "fingerprint"),
    *("bench", "bench_memory", "flops", "aten", "modules"),
    *("keepdim", "whole_rows", "statistic", "at_most", "seed", "contiguous", "no_cpu"),
)


def load(path: Path) -> Contract:
    return parse(json.loads(path.read_text(encoding="utf-8")))


def parse(raw: Mapping[str, Any]) -> Contract:
    fields = Fields(raw)
    if (version := raw.get("format_version")) != FORMAT_VERSION:
        problem = f"it is {version}, and this release reads {FORMAT_VERSION}"
        raise fields.error("format_version", problem, "upgrade Opwright")
    for key in raw:
        if key not in FIELDS:
            raise fields.error(key, "there is no such field", choose_from(key, FIELDS[3:]))
    with fields.about("name"):
        check_operator_name(fields.name)
    with fields.about("backward"):
        if (backward := fields.get("backward", str)) and backward != EXPAND:
            check_operator_name(backward)
    with fields.about("kind") as kind:
        (kind,) = subset(["custom" if kind is None else kind], KINDS)
    with fields.about("dtypes"):
        dtypes = subset(fields.required("dtypes", list, '["float32"]'), list(DTYPES))
    with fields.about("cuda_dtypes") as chosen:
        cuda_dtypes = dtypes if chosen is None else subset(chosen, dtypes)
    with fields.about("layouts"):
        layouts = subset(fields.get("layouts", list), LAYOUTS)
    with fields.about("channels"):
        channels = subset(fields.get("channels", list), range(1, 32))
    fields.get("allow_spills", str)
    with fields.about("autocast") as autocast:
        (autocast,) = subset([autocast or AUTOCASTS[0]], AUTOCASTS)
    params, results = _params(fields, kind)
    with fields.about("lies_like") as lies_like:
        subset([lies_like] if lies_like else [], [p.name for p in params if p.is_tensor])

    contract = Contract(
        name=fields.name,
        build_file=fields.build_file,
        brief=fields.text("brief"),
        kind=kind,
        params=params,
        results=results,
        signatures=_signatures(fields, kind, params, results),
        definitions={},
        requirements=(),
        broadcast=kind == "elementwise" or fields.get("broadcast", bool),
        axis=fields.get("axis", str) or None,
        dtypes=dtypes,
        cuda_dtypes=() if fields.text("no_cuda") else cuda_dtypes,
        no_cuda=fields.text("no_cuda"),
        layouts=tuple(layout for layout in LAYOUTS if layout in layouts),
        channels=channels,
        no_layouts=fields.text("no_layouts"),
        prepare=fields.get("prepare", bool),
        whole_pixels=fields.get("whole_pixels", bool),
        result_layout=fields.get("result_layout", str) or None,
        inplace=fields.get("inplace", bool),
        backward=backward if backward not in ("", EXPAND) else None,
        autocast=autocast,
        lies_like=lies_like or None,
        reference=fields.text("reference"),
        waiver=fields.text("waiver"),
        oracles=fields.texts("oracles"),
        approval=fields.text("approval"),
        tolerance=_tolerance(fields, dtypes),
        bench=(),
        bench_memory=(),
        flops=parse_expression("1"),
        equivalent_mutants=fields.texts("equivalent_mutants"),
        no_effect=_no_effect(fields, params),
        fingerprint=fields.text("fingerprint"),
        keepdim=fields.get("keepdim", str) or None,
        whole_rows=fields.get("whole_rows", bool),
        statistic=fields.get("statistic", bool),
        counted=next(iter(fields.texts("at_most")), None),
        contiguous=_contiguous(fields, (*params, *results)),
        no_cpu=fields.text("no_cpu"),
        expands=backward == EXPAND,
    )
    contract = _with_expressions(fields, contract)
    contract = replace(contract, no_second_opinion=_exemptions(fields, contract))
    check_kind(fields, contract)
    return replace(_with_benchmarks(fields, contract), aten=_aten(fields, contract))


def _contiguous(fields: Fields, params: tuple[Param, ...]) -> tuple[str, ...]:
    """A written argument stands for its new value, which is what the kernel gets."""
    tensors = [param.name for param in params if param.is_tensor]
    with fields.about("contiguous") as given:
        if given is None or isinstance(given, bool):
            names = tuple(tensors) if given else ()
        else:
            names = subset([_result_key(name) for name in expect(given, list)], tensors)
    return tuple(p.name for p in params if (p.name in names or p.updates in names) and not p.alias)


def _seed(param: Param) -> Param:
    if param.optional != param.has_default or param.default is not None:
        fix = f"write `int? {param.name}=None`, or `int {param.name}`"
        raise FieldError(f"`{param.name}` would repeat its numbers in every call by default", fix)
    return replace(param, is_seed=True, optional=False)


def _result_key(name: str) -> str:
    return RESULT if name == "return" else name


def _params(fields: Fields, kind: str) -> tuple[tuple[Param, ...], tuple[Param, ...]]:
    with fields.about("schema"):
        params, results = parse_schema(fields.required("schema", str, '"(Tensor x) -> Tensor"'))
        every = {param.name: param for param in (*params, *results)}
        tensors = [name for name, param in every.items() if param.is_tensor]
        if len(params) >= MAX_PARAMS or len(tensors) > MAX_TENSORS or len(results) > MAX_RESULTS:
            limits = (
                f"{MAX_PARAMS - 1} arguments, {MAX_RESULTS} results and {MAX_TENSORS} tensors in "
                "all"
            )
            raise FieldError("it is too long", f"keep to {limits}")
        if kind == "image" and "layout" in every:
            raise FieldError(
                "it declares `layout`", "remove it: every image operator gets that argument"
            )

    with fields.about("choices"):
        choices = fields.get("choices", dict)
        strings = [param.name for param in params if param.type == "str"]
        subset(list(choices), strings)
        for name in strings:
            every[name] = _with_choices(every[name], expect(choices.get(name, []), list))

    with fields.about("seed") as seed:
        for name in subset([seed] if seed else [], [p.name for p in params if p.type == "int"]):
            every[name] = _seed(every[name])

    with fields.about("tensor_dtypes"):
        for key, value in fields.get("tensor_dtypes", dict).items():
            (name,) = subset([_result_key(key)], tensors)
            allowed = subset(value if isinstance(value, list) else [value], [LEADING, *DTYPES])
            if not allowed or (len(allowed) > 1 and (every[name] in results or every[name].alias)):
                raise FieldError(
                    f"`{key}` has {len(allowed)} dtypes",
                    "give a result or a written argument one, and any other input one or more",
                )
            every[name] = replace(every[name], dtypes=allowed)
        for result in results:
            if result.updates:
                every[result.name] = replace(result, dtypes=every[result.updates].dtypes)
        params, results = (tuple(every[p.name] for p in group) for group in (params, results))
        if not any(p.is_tensor and p.dtypes == (LEADING,) and not p.optional for p in params):
            raise FieldError(
                "no required input follows `dtypes`", "leave one out of `tensor_dtypes`"
            )

    if kind == "image":
        layout = Param(
            "layout", "str", optional=True, keyword_only=True, has_default=True, choices=LAYOUTS
        )
        params = (*params, layout)
    return params, results


def _with_choices(param: Param, values: list[Any]) -> Param:
    if not values:
        raise FieldError(
            f"the string `{param.name}` has none", f'add choices = {{"{param.name}": ["a", "b"]}}'
        )
    for value in values:
        if not re.fullmatch(r"\w{1,40}", expect(value, str), re.ASCII):
            raise FieldError(
                f"{value!r} cannot name a C enumerator", "use letters, digits and underscores"
            )
    if len({value.upper() for value in values}) < len(values):
        raise FieldError(f"`{param.name}` has a choice twice, case aside", "remove one")
    if param.default is not None and param.default not in values:
        problem = f"the default of `{param.name}`, {param.default!r}, is not among them"
        raise FieldError(problem, choose_from(param.default, values))
    return replace(param, choices=tuple(values))


def _signatures(
    fields: Fields, kind: str, params: tuple[Param, ...], results: tuple[Param, ...]
) -> tuple[Signature, ...]:
    tensors = [param for param in (*params, *results) if param.is_tensor]
    with fields.about("shapes") as given:
        if given is None and kind == "reduction":
            row = "[D]" if fields.raw.get("axis") else "[...]"
            given = {t.name: "[]" if t in results else row for t in tensors if not t.updates}
        elif given is None and (kind == "elementwise" or fields.raw.get("axis")):
            given = {tensor.name: "[...]" for tensor in tensors}
        if not given:
            raise FieldError(
                "it is missing", 'add one, as in shapes = {"x": "[..., D]", "return": "[..., D]"}'
            )
        alternatives = given if isinstance(given, list) else [given]
        return tuple(_signature(expect(raw, dict), kind, params, tensors) for raw in alternatives)


def _signature(
    raw: dict[str, Any], kind: str, params: tuple[Param, ...], tensors: list[Param]
) -> Signature:
    texts = {_result_key(key): expect(text, str) for key, text in raw.items()}
    when = parse_expression(texts.pop("when")) if "when" in texts else None
    subset(list(texts), [tensor.name for tensor in tensors])
    patterns: dict[str, Pattern] = {}
    symbols: dict[str, tuple[str, int]] = {}
    for tensor in tensors:
        if tensor.updates:
            texts[tensor.name] = (
                f"like({tensor.updates})" if kind == "custom" else texts[tensor.updates]
            )
        if tensor.name not in texts:
            key = "return" if tensor.name == RESULT else tensor.name
            raise FieldError(f"`{key}` has no shape", f'add one, as in "{key}": "[..., D]"')
        pattern = patterns[tensor.name] = parse_pattern(texts[tensor.name])
        if pattern.like:
            if tensor in params:
                raise FieldError(f"the input `{tensor.name}` is `{pattern.text}`", "list its sizes")
            subset([pattern.like], [p.name for p in params if p.is_tensor])
        elif tensor not in params:
            if any(dim.or_one for dim in pattern.dims):
                raise FieldError(
                    f"the result's shape `{pattern.text}` is ambiguous", "remove `| 1`"
                )
            if pattern.batched and not any(patterns[p.name].batched for p in params if p.is_tensor):
                raise FieldError(
                    "a result has `...`, but no input has", "add it to an input's shape"
                )
        elif not tensor.optional:
            for at, dim in enumerate(pattern.dims, -len(pattern.dims)):
                symbol = dim.size.symbol
                if symbol and not dim.or_one and all(symbol != p.name for p in params):
                    check_symbol(symbol)
                    symbols.setdefault(symbol, (tensor.name, at))
    if when:
        when.check({param.name: param.variable for param in params}, "bool")
    return Signature(patterns, symbols, when, frozenset(t.name for t in tensors if t not in params))


def _implied_requirements(contract: Contract) -> dict[str, str]:
    if contract.driver == "fold" and any(r.dtypes != (LEADING,) for r in contract.results):
        limit = "a row must have fewer than 2^31 elements"
        return {f"{size} < {2**31}": limit for size in contract.signatures[0].symbols}
    return {
        f"len({p.name}) in (1, C)": f"{p.name} must be one number, or one for each channel"
        for p in contract.params
        if p.extent == "C"
    }


def _with_expressions(fields: Fields, contract: Contract) -> Contract:
    """Adds `define` and `requires`, and checks every expression under every signature."""
    defined = fields.texts("define")
    signatures = tuple(
        replace(s, symbols={name: at for name, at in s.symbols.items() if name not in defined})
        for s in contract.signatures
    )
    contract = replace(contract, signatures=signatures)
    with fields.about("define"):
        for name, text in defined.items():
            check_symbol(name)
            size = parse_expression(text)
            for signature in signatures:
                size.check(contract.scope(signature), "int")
            contract = replace(contract, definitions={**contract.definitions, name: size})
    with fields.about("requires"):
        conditions = {**fields.texts("requires"), **_implied_requirements(contract)}
        requirements = tuple(Requirement(parse_expression(c), m) for c, m in conditions.items())
        for signature in signatures:
            for requirement in requirements:
                requirement.condition.check(contract.requirement_scope(signature), "bool")
    with fields.about("at_most"):
        for name, text in fields.texts("at_most").items():
            check_symbol(name)
            size = parse_expression(text)
            for signature in signatures:
                if name != contract.counted or name in contract.scope(signature):
                    fix = "name one size, which no input or definition has"
                    raise FieldError(
                        f"`{name}` is not the only new size, which is not supported", fix
                    )
                size.check(contract.scope(signature), "int")
            contract = replace(contract, definitions={**contract.definitions, name: size})
    with fields.about("shapes"):
        for signature in signatures:
            for pattern in signature.patterns.values():
                if pattern.wanted:
                    pattern.wanted.check(contract.scope(signature), "bool")
                for dim in pattern.dims:
                    dim.size.check(contract.scope(signature), "int")
    return replace(contract, requirements=requirements)


def _reason(key: str, text: str) -> str:
    if not text.strip():
        raise FieldError(f"`{key}` has no reason", "say why, or remove it")
    return " ".join(text.split())


def _no_effect(fields: Fields, params: tuple[Param, ...]) -> dict[str, str]:
    reasons = fields.texts("no_effect")
    with fields.about("no_effect"):
        subset(list(reasons), [param.name for param in params if not param.is_tensor])
        return {name: _reason(name, text) for name, text in reasons.items()}


def _exemptions(fields: Fields, contract: Contract) -> tuple[Exemption, ...]:
    """A reason alone is for every call."""
    with fields.about("no_second_opinion") as given:
        if isinstance(given, str):
            reasons = {"True": given} if given.strip() else {}
        else:
            reasons = fields.texts("no_second_opinion")
        exemptions = tuple(
            Exemption(parse_expression(condition), _reason(condition, text))
            for condition, text in reasons.items()
        )
        for signature in contract.signatures:
            for exemption in exemptions:
                exemption.condition.check(contract.exemption_scope(signature), "bool")
        return exemptions


def _with_benchmarks(fields: Fields, contract: Contract) -> Contract:
    """`flops` may name sizes that only the benchmarked signatures have."""
    timed, weighed = (parse_cases(fields, field, contract) for field in ("bench", "bench_memory"))
    used = [bind(contract, case.shapes, case.attributes).signature for case in (*timed, *weighed)]
    with fields.about("flops"):
        flops = parse_expression(fields.get("flops", str) or "1")
        for signature in used or contract.signatures[:1]:
            flops.check(contract.scope(signature), "int")
    return replace(contract, bench=timed, bench_memory=weighed, flops=flops)


def _aten(fields: Fields, contract: Contract) -> tuple[Rule, ...]:
    with fields.about("aten") as given:
        # ATen's would draw other numbers, write to no argument, or have a size that is known.
        if contract.seed or contract.written or contract.counted:
            if given:
                problem = "a rule is not supported beside `seed`, `at_most` or a written argument"
                raise FieldError(problem, "remove it")
            return ()
        if given is None:
            return implied_rules(contract.reference, contract.params)
        facts = contract.name, contract.params, len(contract.results), contract.dtypes
        return tuple(parse_rule(expect(text, str), *facts) for text in expect(given, list))


def _tolerance(fields: Fields, dtypes: tuple[str, ...]) -> Tolerance:
    with fields.about("tolerance") as given:
        if given is None:
            return Tolerance({}, "")
        if not isinstance(given, dict) or set(given) != {"ulps", "reason"}:
            raise FieldError(
                f"found {given!r}", 'write ulps(4, reason = "..."), with ulps from defs.bzl'
            )
        if not (reason := " ".join(expect(given["reason"], str).split())):
            raise FieldError("it has no reason", "say where the error comes from")
        limits = given["ulps"]
        if not isinstance(limits, dict):
            limits = dict.fromkeys([d for d in dtypes if DTYPES[d].floating] or dtypes, limits)
        subset(list(limits), dtypes)
        for limit in limits.values():
            if type(limit) not in (int, float) or not limit > 0:
                raise FieldError(
                    f"a limit is {limit!r}", "give a positive number, or none for bit-exact"
                )
        return Tolerance({dtype: limits[dtype] for dtype in dtypes if dtype in limits}, reason)
