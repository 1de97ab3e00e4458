"""A C library from this machine, else from conda-forge, else from its authors' source release."""

_BUILD = """load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = {name},
    srcs = {srcs},
    hdrs = glob(["include/*.h"]),
    copts = {copts},
    includes = ["include"],
    linkstatic = True,
    visibility = ["//visibility:public"],
)
"""

def first_existing(rctx, paths):
    """The first of the paths that exists.

    Args:
      rctx: the repository context.
      paths: where to look.

    Returns:
      A path, or None.
    """
    for path in paths:
        if rctx.path(path).exists:
            return rctx.path(path)
    return None

def _use_prefix(rctx, prefix):
    header = "/include/%s.h" % rctx.attr.library
    folders = ["/lib/x86_64-linux-gnu/", "/lib/aarch64-linux-gnu/", "/lib64/", "/lib/"]
    archive = first_existing(rctx, [prefix + folder + rctx.attr.archive for folder in folders])
    if not archive or not rctx.path(prefix + header).exists:
        return False
    rctx.symlink(prefix + header, header[1:])
    rctx.symlink(archive, rctx.attr.archive)
    rctx.file("BUILD", _BUILD.format(name = repr(rctx.attr.library), srcs = [rctx.attr.archive], copts = []))
    return True

def _use_conda(rctx):
    prefix = str(rctx.path("conda"))
    for name in ["micromamba", "mamba", "conda"]:
        conda = rctx.which(name)
        arguments = ["create", "-q", "-y", "-p", prefix, "--override-channels", "-c", "conda-forge", "--no-deps"]
        if conda and rctx.execute([conda] + arguments + [rctx.attr.conda_package or rctx.attr.library]).return_code == 0:
            return _use_prefix(rctx, prefix)
    return False

def _use_source(rctx):
    if not rctx.download_and_extract(rctx.attr.url, sha256 = rctx.attr.sha256, stripPrefix = rctx.attr.strip_prefix, allow_fail = True).success:
        return False
    if rctx.attr.amalgamated:
        rctx.symlink(rctx.attr.library + ".c", "src/%s.c" % rctx.attr.library)
        rctx.symlink(rctx.attr.library + ".h", "include/%s.h" % rctx.attr.library)
    rctx.file("BUILD", _BUILD.format(
        name = repr(rctx.attr.library),
        srcs = 'glob(["src/*.c", "src/*.h"], allow_empty = True)',
        copts = ["-w"] + [flag.replace("'", "").replace('"', '\\"') for flag in rctx.attr.source_copts],
    ))
    return True

def _library_impl(rctx):
    environ = rctx.os.environ
    ways = environ.get("GEMMGEN_LIBRARIES", "system,conda,source").split(",")
    for prefix in [environ.get("CONDA_PREFIX"), "/usr/local", "/usr"] if "system" in ways else []:
        if prefix and _use_prefix(rctx, prefix):
            return
    if not ("conda" in ways and _use_conda(rctx)) and not ("source" in ways and _use_source(rctx)):
        fail("%s was not found and could not be fetched. Install lib%s-dev." % (rctx.attr.archive, rctx.attr.library))

c_library_repository = repository_rule(
    _library_impl,
    attrs = {
        "amalgamated": attr.bool(doc = "The source release is one file and its header."),
        "archive": attr.string(doc = "The file to link in an installed copy."),
        "conda_package": attr.string(doc = "If it is not the library's name."),
        "library": attr.string(doc = "The name of the target and the header."),
        "sha256": attr.string(),
        "source_copts": attr.string_list(),
        "strip_prefix": attr.string(),
        "url": attr.string(),
    },
    environ = ["CONDA_PREFIX", "GEMMGEN_LIBRARIES"],
)
