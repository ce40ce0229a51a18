"""Writes the tables of dtypes and instruction sets for C and for Python."""

load("@bazel_skylib//lib:structs.bzl", "structs")
load("@bazel_skylib//rules:write_file.bzl", "write_file")
load(":c.bzl", "ARITHMETIC_COPTS")
load(":dtypes.bzl", "DTYPES")
load(":isas.bzl", "ISAS", "ISA_COPTS")

visibility("//...")

_HEADER = """\
// Generated from toolchains/dtypes.bzl and toolchains/isas.bzl.
#ifndef OPWRIGHT_TABLES_H_
#define OPWRIGHT_TABLES_H_

typedef enum {{ {dtype_enumerators}, OW_DTYPE_COUNT }} ow_dtype;
typedef enum {{ {isa_enumerators}, OW_ISA_COUNT }} ow_isa_id;

// X(enumerator, name, DLPack code, bits)
#define OW_DTYPES(X){dtypes}

// X(name, enumerator, whether this processor has it), for each ISA that the build compiles.
#define OW_COMPILED_ISAS(X){compiled}
{isas}
#endif
"""

_ISA = """
#ifdef OW_WITH_{upper}
#define OW_IF_WITH_{upper}(X) X({name}, OW_ISA_{upper}, {supported})
#else
#define OW_IF_WITH_{upper}(X)
#endif
"""

def _enumerator(dtype):
    # `bool` is a macro in C.
    return "ow_bool8" if dtype == "bool" else "ow_" + dtype

def _supported(isa):
    return " && ".join(['__builtin_cpu_supports("%s")' % feature for feature in isa.features]) or "1"

def tables_for_c(name, out):
    header = _HEADER.format(
        dtype_enumerators = ", ".join([_enumerator(dtype) for dtype in DTYPES]),
        isa_enumerators = ", ".join(["OW_ISA_" + isa.upper() for isa in ISAS]),
        dtypes = "".join([' \\\n  X(%s, "%s", %d, %d)' % (_enumerator(key), key, dtype.code, dtype.bits) for key, dtype in DTYPES.items()]),
        compiled = "".join([" OW_IF_WITH_%s(X)" % isa.upper() for isa in ISAS]),
        isas = "".join([_ISA.format(name = key, upper = key.upper(), supported = _supported(isa)) for key, isa in ISAS.items()]),
    )
    write_file(name = name, out = out, content = [header])

def tables_for_python(name, out):
    # Lists, since json.encode sorts a dict's keys.
    tables = {
        "dtypes": [structs.to_dict(dtype) | {"name": key, "enumerator": _enumerator(key)} for key, dtype in DTYPES.items()],
        "isas": [{"name": key, "cpu": isa.cpu, "features": isa.features, "copts": ISA_COPTS[key]} for key, isa in ISAS.items()],
        "arithmetic_copts": ARITHMETIC_COPTS,
    }
    write_file(name = name, out = out, content = [json.encode_indent(tables)])
