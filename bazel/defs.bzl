"""gemmgen_library: from spec files to a C library with their kernels built in."""

load("@rules_cc//cc:defs.bzl", "cc_library")

def _generate(ctx, specs, out, directory, flags = [], then = "true", scripts = []):
    archs = ctx.var.get("gemmgen_archs")
    ctx.actions.run_shell(
        command = '"$@" >/dev/null && ' + then,
        arguments = [ctx.executable._gemmgen.path, "-o", directory] + flags +
                    (["--archs", archs, "--skip-unfit"] if archs else []) + [spec.path for spec in specs],
        tools = [ctx.executable._gemmgen],
        inputs = specs + scripts,
        outputs = [out],
        mnemonic = "GemmGen",
    )

# Bazel cannot see inside a spec when it plans. So one action writes a spec's kernels and a
# manifest of them, and a second compiles by that manifest.
def _kernels_impl(ctx):
    registry = ctx.actions.declare_file(ctx.label.name + "/registry.c")
    _generate(ctx, ctx.files.specs, registry, registry.dirname, ["--registry-only"])
    archives = []
    sampling = ctx.files._sampling if ctx.var.get("gemmgen_compile") == "sample" else []
    for spec in ctx.files.specs:
        stem = "".join([c if c.isalnum() else "_" for c in spec.short_path.elems()]) + "_%x" % (hash(spec.short_path) & 0xffff)
        sources = ctx.actions.declare_directory("%s/%s" % (ctx.label.name, stem))
        archive = ctx.actions.declare_file("%s/lib%s.a" % (ctx.label.name, stem))

        # The registry holds the costs, and a change to those should compile no kernel again.
        then = 'rm "$3/registry.c"' + (' && %s "$3"' % sampling[0].path if sampling else "")
        _generate(ctx, [spec], sources, sources.path, then = then, scripts = sampling)
        ctx.actions.run(
            executable = ctx.file._compile,
            arguments = [ctx.file._nvcc.path, sources.path, archive.path],
            inputs = [sources, ctx.file._nvcc, ctx.file._runtime],
            outputs = [archive],
            use_default_shell_env = True,  # nvcc finds gcc on PATH
            mnemonic = "Nvcc",
            progress_message = "Compiling the kernels of " + spec.short_path,
        )
        archives.append(archive)
    return [DefaultInfo(files = depset([registry] + archives))]

_kernels = rule(_kernels_impl, attrs = {
    "specs": attr.label_list(allow_files = [".yaml", ".yml"], allow_empty = False),
    "_compile": attr.label(default = ":compile_kernels.sh", allow_single_file = True),
    "_gemmgen": attr.label(default = "//gen:gemmgen", executable = True, cfg = "exec"),
    "_runtime": attr.label(default = ":lean_runtime.cuh", allow_single_file = True),
    "_sampling": attr.label_list(default = [":keep_sample.sh", ":sample_kernels.awk"], allow_files = True),
    "_nvcc": attr.label(default = "@gemmgen_cuda//:nvcc", allow_single_file = True),
})

def gemmgen_library(name, specs, **kwargs):
    """The runtime with exactly these specs' kernels. A program links one such library.

    Args:
      name: the cc_library to depend on.
      specs: YAML files.
      **kwargs: passed to the cc_library.
    """
    _kernels(name = name + "_kernels", specs = specs)
    cc_library(
        name = name,
        srcs = [name + "_kernels"],
        deps = [Label("//runtime")],
        alwayslink = True,  # the runtime refers to the registry
        linkstatic = True,
        **kwargs
    )
