"""Runs `sdkpack pack` as an action. It is told what it would otherwise ask Bazel."""

load(":licenses.bzl", "copy_licenses", "is_foreign_source")
load(":link.bzl", "LINK_ATTRS", "LINK_TOOLCHAINS", "is_shared_library", "link", "link_inputs")
load(":toolchain.bzl", "describe_toolchain")

_FactsInfo = provider(
    "What sdkpack needs to know of a target and its dependencies.",
    fields = {
        "commands": "A depset of each compile action's source and flags, as tuples.",
        "contexts": "Compilation contexts: the target's own, or else those of its deps.",
        "foreign_sources": "A depset of the source files of other repositories.",
    },
)

_LinkInfo = provider(
    "What sdkpack needs in order to link a target again.",
    fields = {"inputs": "From `link_inputs()`.", "rule": "The kind of the target's rule."},
)

_FOLLOWED = ["deps", "roots", "implementation_deps", "dynamic_deps"]
_SOURCE_ATTRS = ["srcs", "hdrs", "textual_hdrs", "static_library", "pic_static_library", "shared_library"]
_TELLING_FLAGS = ("-D", "-U", "-f", "-m", "-std", "--std", "-Wp,", "-include", "--include", "-imacros", "@")
_FLAGS_WITH_A_VALUE = ("-c", "-D", "-U", "-include", "--include", "-imacros", "-mllvm", "-Xclang", "-Xassembler")

def _abridged(argv):
    """A compile command's source, and the flags that sdkpack reads."""
    kept = []
    for at, word in enumerate(argv):
        if word.startswith(_TELLING_FLAGS) or word in _FLAGS_WITH_A_VALUE or argv[at - 1] in _FLAGS_WITH_A_VALUE:
            kept.append(word)
    return tuple(kept)

def _facts_of(ctx, attributes):
    return [dep[_FactsInfo] for name in attributes for dep in getattr(ctx.rule.attr, name, []) if _FactsInfo in dep]

def make_facts_aspect(cc):
    """Makes the aspect that visits the target and its dependencies.

    Args:
      cc: A struct of `cc_common` and `CcInfo`.

    Returns:
      The aspect.
    """

    def gather(target, ctx):
        own = [target[cc.CcInfo].compilation_context] if cc.CcInfo in target else []
        of_deps = [context for facts in _facts_of(ctx, ["deps", "roots"]) for context in facts.contexts]
        commands = [_abridged(action.argv) for action in target.actions if action.mnemonic == "CppCompile" and action.argv]
        sources = [file for name in _SOURCE_ATTRS for file in getattr(ctx.rule.files, name, []) if is_foreign_source(file)]
        followed = _facts_of(ctx, _FOLLOWED)
        return [_FactsInfo(
            contexts = own or of_deps,
            commands = depset(commands, transitive = [facts.commands for facts in followed]),
            foreign_sources = depset(sources, transitive = [facts.foreign_sources for facts in followed]),
        )]

    return aspect(gather, attr_aspects = _FOLLOWED)

def make_link_aspect(cc):
    """Makes the aspect that visits the target alone.

    Args:
      cc: A struct of `cc_common` and `CcInfo`.

    Returns:
      The aspect.
    """

    def gather(target, ctx):
        return [_LinkInfo(inputs = link_inputs(target, ctx, cc), rule = ctx.rule.kind)]

    return aspect(gather)

def _dirs(context, fields):
    return [path for field in fields for path in getattr(context, field, depset()).to_list()]

def _described(context):
    return {
        "headers": [file.path for file in context.headers.to_list()],
        "quote_includes": _dirs(context, ["quote_includes"]),
        "includes": _dirs(context, ["includes", "system_includes", "external_includes"]),
        "defines": context.defines.to_list(),
    }

def _as_built(ctx):
    """The shared library that the target itself builds, or None."""
    files = ctx.files.library
    is_cc_library = ctx.attr.library[_LinkInfo].rule == "cc_library"
    return files[0] if len(files) == 1 and is_shared_library(files[0]) and not is_cc_library else None

def _run(ctx, command, params, inputs, outputs, mnemonic, message):
    arguments = command + [ctx.file.manifest.path, "--root=.", "--bazel-params=" + params.path]
    arguments += ["--set={}={}".format(key, value) for key, value in ctx.attr.set.items()]
    if ctx.attr.variant:
        arguments.append("--variant=" + ctx.attr.variant)
    headers = [context.headers for context in ctx.attr.library[_FactsInfo].contexts]
    ctx.actions.run(
        executable = ctx.executable.tool,
        arguments = arguments,
        inputs = depset([params, ctx.file.manifest] + ctx.files.baseline + ctx.files.data + inputs, transitive = headers),
        outputs = outputs,
        use_default_shell_env = True,
        mnemonic = mnemonic,
        progress_message = message,
    )

def _fit(ctx, cc, params, runfiles):
    """Has sdkpack choose the exports, and Bazel link to them."""
    arguments = ctx.actions.declare_file(ctx.label.name + ".sdkpack/link.args")
    exports = ctx.actions.declare_file(ctx.label.name + ".sdkpack/exports.list")
    fitted = link(ctx, cc, ctx.attr.library[_LinkInfo].inputs, arguments, exports)
    inputs = fitted.objects + runfiles
    _run(ctx, ["exports", "--for-link"], params, inputs, [arguments, exports], "SdkPackExports", "Choosing the exports of %{label}")
    return fitted

def _sdkpack(ctx, cc):
    target = ctx.attr.library
    facts = target[_FactsInfo]
    as_built = _as_built(ctx)
    can_link = target[_LinkInfo].inputs != None
    if not facts.contexts or not (as_built or can_link):
        fail("{} is not a cc_library, a cc_binary with linkshared = True, or a cc_shared_library".format(target.label))

    # A rule cannot read the manifest. So unless `set` says which library is wanted, Bazel links both.
    wanted = ctx.attr.set.get("library.exports")
    is_static = ctx.attr.set.get("library.kind") == "static"
    params = ctx.actions.declare_file(ctx.label.name + ".params.json")

    # The runfiles hold the data, and the libraries that it needs, where its run path leads.
    runfiles = [file for file in target[DefaultInfo].default_runfiles.files.to_list() if file != as_built]
    fitted = _fit(ctx, cc, params, runfiles) if can_link and (is_static or not (as_built and wanted == "as-built")) else None

    # A static library is made from the objects, so nothing needs the link, and Bazel does not run it.
    inputs = runfiles + (fitted.objects if fitted else []) + (fitted.files if fitted and not is_static else [])
    if as_built and not is_static and not (fitted and wanted == "headers"):
        inputs.append(as_built)

    sources = facts.foreign_sources.to_list()
    copies = copy_licenses(ctx, sources) if sources and ctx.attr.find_licenses else None
    if copies:
        inputs.append(copies)

    toolchain = describe_toolchain(ctx, cc, ctx.attr._cc_toolchain[cc.cc_common.CcToolchainInfo]) if ctx.attr.check else None
    if toolchain:
        inputs += toolchain.files.to_list()

    ctx.actions.write(params, json.encode({
        "label": str(target.label),
        "kind": _kind(ctx, as_built),
        "library": as_built.path if as_built else _beside_target(ctx, fitted.library),
        "contexts": [_described(context) for context in facts.contexts],
        "commands": facts.commands.to_list(),
        "runfiles": [file.path for file in runfiles],
        "link": fitted.description if fitted else None,
        "toolchain": toolchain.description if toolchain else None,
        "copies": copies.path if copies else None,
    }))

    # The archive's name holds the target, which is known only once the library is read.
    out = ctx.actions.declare_directory(ctx.label.name)
    command = ["pack", "--no-cache", "--out=" + out.path] + ([] if ctx.attr.check else ["--no-check"])
    _run(ctx, command, params, inputs, [out], "SdkPack", "Packing %{label}")
    return [DefaultInfo(files = depset([out]))]

def _kind(ctx, as_built):
    if not as_built:
        return "library"
    return "shared_library" if ctx.attr.library[_LinkInfo].rule == "cc_shared_library" else "binary"

def _beside_target(ctx, library):
    """A path for a cc_library's shared library, from which sdkpack can tell the target's repository."""
    label = ctx.attr.library.label
    repository = "external/" + label.workspace_name if label.workspace_name else ""
    return "/".join([part for part in [ctx.bin_dir.path, repository, label.package, library.basename] if part])

def make_rule(cc, aspects):
    """Makes the rule.

    Args:
      cc: A struct of `cc_common` and `CcInfo`.
      aspects: From `make_facts_aspect()` and `make_link_aspect()`.

    Returns:
      The rule.
    """
    attrs = {
        "library": attr.label(mandatory = True, aspects = aspects, doc = "A cc_library, or a shared library's target."),
        "manifest": attr.label(mandatory = True, allow_single_file = True, doc = "The sdkpack.toml."),
        "baseline": attr.label(allow_single_file = True, doc = "The sdkpack.baseline beside the manifest."),
        "data": attr.label_list(allow_files = True, doc = "Licences, and other files that the manifest names."),
        "variant": attr.string(doc = "As --variant."),
        "set": attr.string_dict(doc = "As --set."),
        "check": attr.bool(default = True, doc = "Whether to run the check."),
        "find_licenses": attr.bool(default = True, doc = "Whether a local action finds other repositories' licences."),
        "tool": attr.label(
            default = Label("@sdkpack_tool//:sdkpack"),
            allow_files = True,
            executable = True,
            cfg = "exec",
            doc = "The sdkpack command.",
        ),
    }
    return rule(
        lambda ctx: _sdkpack(ctx, cc),
        doc = "Packs an SDK. Its output is a folder with the archives, their digests and reports.",
        attrs = attrs | LINK_ATTRS,
        fragments = ["cpp"],
        toolchains = LINK_TOOLCHAINS,
    )

def with_baseline(attributes):
    """Adds the baseline that lies beside the manifest, since an action sees no file that it is not given.

    Args:
      attributes: Those of the rule, as a BUILD file gives them.

    Returns:
      The same, with `baseline` if the manifest is in this package and has one.
    """
    manifest = attributes.get("manifest")
    if "baseline" in attributes or type(manifest) != "string":
        return attributes
    path = manifest.removeprefix("//" + native.package_name() + ":").removeprefix(":")
    if path.startswith(("//", "@")):
        return attributes
    found = native.glob([path[:path.rfind("/") + 1] + "sdkpack.baseline"], allow_empty = True)
    return attributes | {"baseline": found[0]} if found else attributes
