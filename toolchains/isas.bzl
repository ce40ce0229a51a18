"""The instruction sets. C, Python and exported Makefiles get theirs from this table, through tables.bzl."""

visibility("//...")

def _isa(cpu, features = []):
    """One instruction set.

    Args:
      cpu: The processor family, or None for all.
      features: What it needs beyond the family's own, as named by GCC's -m flags, by
        __builtin_cpu_supports and, in capitals, by the compiler's macros.
    """
    return struct(cpu = cpu, features = features)

# Within a family, the narrowest comes first. An ISA's place here is its number in ow_isa_id, which
# built operators hold. So a new one goes at the end.
ISAS = {
    "baseline": _isa(None),
    "avx2": _isa("x86_64", ["avx2", "fma", "f16c"]),
    "avx512": _isa("x86_64", ["avx512f", "avx512bw", "avx512dq", "avx512vl", "fma", "f16c"]),
    "neon": _isa("aarch64"),
}

ISA_COPTS = {
    name: ["-DOW_TARGET_" + name.upper()] + ["-m" + feature for feature in isa.features] if isa.cpu else []
    for name, isa in ISAS.items()
}
