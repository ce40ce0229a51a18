"""One layer of the runtime. docs/architecture.md has their order."""

load("@rules_cc//cc:defs.bzl", "cc_library")
load("//toolchains:c.bzl", "COPTS", "isa_libraries")

visibility("//runtime/...")

def runtime_layer(name, below = [], above = [], headers = None, header_deps = [], deps = []):
    """Declares the layer of this folder.

    :headers is what kernels and generated code can include, from include/. :internal is the other
    headers, for the runtime alone. :NAME is the code: the C files here, and those in kernels/ once
    for each ISA. :files is all of its sources.

    Args:
      name: The folder's name.
      below: The layers that it uses.
      above: The layers that may use it.
      headers: The files of :headers, if not all in include/.
      header_deps: What :headers needs, if more or less than the headers of `below`.
      deps: Other libraries that the code needs.
    """
    users = ["//runtime:__pkg__", "//runtime/tests:__pkg__"] + ["//runtime/%s:__pkg__" % layer for layer in above]
    cc_library(
        name = "headers",
        includes = ["include"],
        textual_hdrs = headers or native.glob(["include/**/*.h"]),
        visibility = users,
        deps = header_deps or ["//runtime/%s:headers" % layer for layer in below],
    )
    cc_library(
        name = "internal",
        textual_hdrs = native.glob(["*.h", "kernels/**/*.h"], allow_empty = True),
        visibility = users,
        deps = [":headers"] + ["//runtime/%s:internal" % layer for layer in below],
    )
    native.filegroup(name = "files", srcs = native.glob(["**/*.c", "**/*.h"], allow_empty = True), visibility = users)
    kernels = native.glob(["kernels/*.c"], allow_empty = True)
    cc_library(
        name = name,
        srcs = native.glob(["*.c"], allow_empty = True),
        copts = COPTS,
        linkstatic = True,
        visibility = users,
        deps = [":internal"] + deps + ["//runtime/" + layer for layer in below] +
               (isa_libraries(name = "kernels", srcs = kernels, deps = [":internal"]) if kernels else []),
        alwayslink = True,
    )
