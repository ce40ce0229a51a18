"""The instruction sets that tests can run: this machine's, or with --config=hermetic a worker's."""

load("//toolchains:isas.bzl", "ISAS")
load(":bootstrap.bzl", "is_hermetic")

visibility("//toolchains/...")

_X86 = [name for name, isa in ISAS.items() if isa.cpu in (None, "x86_64")]

def runnable_isas(ctx):
    """A new server reads the processor's features again.

    Args:
      ctx: The repository's context.

    Returns:
      Their names, the narrowest of a family first.
    """
    asked = is_hermetic(ctx) and ctx.getenv("OPWRIGHT_WORKER_ISA")
    if not asked:
        features = ctx.execute(["grep", "-m1", "^flags", "/proc/cpuinfo"]).stdout.strip().split(" ")
    elif asked in _X86:
        features = [feature for name in _X86[:_X86.index(asked) + 1] for feature in ISAS[name].features]
    else:
        fail("OPWRIGHT_WORKER_ISA is %r; supported: %s." % (asked, ", ".join(_X86)))
    return [name for name, isa in ISAS.items() if all([feature in features for feature in isa.features])]

def worker_isa(ctx):
    """The widest that tests need, with --config=hermetic. Otherwise None."""
    return [name for name in runnable_isas(ctx) if name in _X86][-1] if is_hermetic(ctx) else None
