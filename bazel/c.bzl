"""Flags and small rules for the project's own C code."""

load("@rules_cc//cc:defs.bzl", "CcInfo")

_WARNINGS = ["-D_GNU_SOURCE", "-Wall", "-Wextra", "-Wshadow", "-Werror"]
C_FLAGS = ["-std=c11", "-Wmissing-prototypes"] + _WARNINGS
CXX_FLAGS = ["-std=c++17"] + _WARNINGS

def _embed_impl(ctx):
    out = ctx.actions.declare_file(ctx.label.name + ".o")
    arguments = [out.path, ctx.label.name]
    for file in ctx.files.srcs:
        arguments += [file.owner.name if ctx.attr.by_path else file.basename, file.path]
    ctx.actions.run(
        executable = ctx.file._script,
        arguments = arguments,
        inputs = ctx.files.srcs,
        outputs = [out],
        use_default_shell_env = True,
        mnemonic = "Embed",
    )
    return [DefaultInfo(files = depset([out]))]

embedded_files = rule(
    _embed_impl,
    doc = "An object that defines an EmbeddedFile array, named as the target, of the files' bytes.",
    attrs = {
        "by_path": attr.bool(doc = "Names each file by its path in its package, and not by its last part."),
        "srcs": attr.label_list(allow_files = True),
        "_script": attr.label(default = ":embed.sh", allow_single_file = True),
    },
)

def _static_archive_impl(ctx):
    inputs = ctx.attr.library[CcInfo].linking_context.linker_inputs.to_list()
    archives = [lib.pic_static_library or lib.static_library for i in inputs for lib in i.libraries]
    out = ctx.actions.declare_file(ctx.attr.out)
    script = ["create " + out.path] + ["addlib " + a.path for a in archives] + ["save", "end"]
    ctx.actions.run_shell(
        command = 'printf "%s\\n" "$@" | ar -M',
        arguments = script,
        inputs = archives,
        outputs = [out],
        use_default_shell_env = True,
        mnemonic = "MergeArchives",
    )
    return [DefaultInfo(files = depset([out]))]

static_archive = rule(
    _static_archive_impl,
    doc = "One archive of a cc_library and all that it depends on.",
    attrs = {"library": attr.label(providers = [CcInfo]), "out": attr.string()},
)

def _linked_executable(ctx, target):
    executable = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.symlink(output = executable, target_file = target, is_executable = True)
    return executable

def _script_impl(ctx):
    runfiles = ctx.runfiles(ctx.files.data).merge_all([d[DefaultInfo].default_runfiles for d in ctx.attr.data])
    return [DefaultInfo(executable = _linked_executable(ctx, ctx.file.src), runfiles = runfiles)]

_SCRIPT_ATTRS = {
    "data": attr.label_list(allow_files = True),
    "src": attr.label(allow_single_file = True, mandatory = True),
}

script_test = rule(
    _script_impl,
    doc = "sh_test left Bazel's core in 9; this needs no rules_shell.",
    test = True,
    attrs = _SCRIPT_ATTRS,
)

script_binary = rule(
    _script_impl,
    doc = "Likewise for sh_binary.",
    executable = True,
    attrs = _SCRIPT_ATTRS,
)

def _sanitize_impl(settings, _attr):
    flags = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    return {
        "//command_line_option:copt": settings["//command_line_option:copt"] + flags + ["-O1", "-g1"],
        "//command_line_option:linkopt": settings["//command_line_option:linkopt"] + flags,
    }

_OPTIONS = ["//command_line_option:copt", "//command_line_option:linkopt"]
_sanitize = transition(implementation = _sanitize_impl, inputs = _OPTIONS, outputs = _OPTIONS)

def _sanitized_impl(ctx):
    return [DefaultInfo(executable = _linked_executable(ctx, ctx.executable.binary))]

sanitized_binary = rule(
    _sanitized_impl,
    doc = "A cc_binary, and all that it depends on, built with ASan and UBSan.",
    executable = True,
    attrs = {"binary": attr.label(cfg = _sanitize, executable = True)},
)
