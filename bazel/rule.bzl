"""Runs `sdkpack pack` as an action. It is told what it would otherwise ask Bazel."""

_FactsInfo = provider(
    "What sdkpack needs to know of a target and its dependencies.",
    fields = {
        "commands": "A depset of each compile action's source and ABI flags, as tuples.",
        "contexts": "Compilation contexts: the target's own, or else those of its deps.",
    },
)

_TELLING_FLAGS = ("-D", "-U", "-f", "-m", "-std", "--std", "-X")
_FLAGS_WITH_A_VALUE = ("-c", "-D", "-U", "-mllvm", "-Xclang", "-Xassembler")

def _abridged(argv):
    """A compile command's source, and the flags that sdkpack reads."""
    kept = []
    for at, word in enumerate(argv):
        if word.startswith(_TELLING_FLAGS) or word in _FLAGS_WITH_A_VALUE or argv[at - 1] in _FLAGS_WITH_A_VALUE:
            kept.append(word)
    return tuple(kept)

def _facts_of(ctx, attributes):
    return [dep[_FactsInfo] for name in attributes for dep in getattr(ctx.rule.attr, name, []) if _FactsInfo in dep]

def make_aspect(cc_info):
    """Makes the aspect that gathers the facts.

    Args:
      cc_info: The `CcInfo` provider.

    Returns:
      The aspect.
    """
    followed = ["deps", "roots", "implementation_deps", "dynamic_deps"]

    def gather(target, ctx):
        own = [target[cc_info].compilation_context] if cc_info in target else []
        of_deps = [context for facts in _facts_of(ctx, ["deps", "roots"]) for context in facts.contexts]
        commands = [_abridged(action.argv) for action in target.actions if action.mnemonic == "CppCompile" and action.argv]
        return [_FactsInfo(
            contexts = own or of_deps,
            commands = depset(commands, transitive = [facts.commands for facts in _facts_of(ctx, followed)]),
        )]

    return aspect(gather, attr_aspects = followed)

def _dirs(context, fields):
    return [path for field in fields for path in getattr(context, field, depset()).to_list()]

def _described(context):
    return {
        "headers": [file.path for file in context.headers.to_list()],
        "quote_includes": _dirs(context, ["quote_includes"]),
        "includes": _dirs(context, ["includes", "system_includes", "external_includes"]),
        "defines": context.defines.to_list(),
    }

def _sdkpack(ctx):
    target = ctx.attr.library
    facts = target[_FactsInfo]
    libraries = [file for file in ctx.files.library if file.extension in ("so", "dylib") or ".so." in file.basename]
    if len(libraries) != 1 or len(ctx.files.library) != 1 or not facts.contexts:
        fail("{} is not a cc_binary with linkshared = True, or a cc_shared_library".format(target.label))

    params = ctx.actions.declare_file(ctx.label.name + ".params.json")
    ctx.actions.write(params, json.encode({
        "label": str(target.label),
        "library": libraries[0].path,
        "contexts": [_described(context) for context in facts.contexts],
        "commands": facts.commands.to_list(),
    }))

    # The archive's name holds the target, which is known only once the library is read.
    out = ctx.actions.declare_directory(ctx.label.name)
    arguments = ["pack", ctx.file.manifest.path, "--root=.", "--no-cache", "--bazel-params=" + params.path, "--out=" + out.path]
    arguments += ["--set={}={}".format(key, value) for key, value in ctx.attr.set.items()]
    arguments += ["--variant=" + ctx.attr.variant] if ctx.attr.variant else []
    arguments += [] if ctx.attr.check else ["--no-check"]

    # The runfiles hold the libraries that it needs, where its run path leads.
    needed = target[DefaultInfo].default_runfiles.files
    ctx.actions.run(
        executable = ctx.executable.tool,
        arguments = arguments,
        inputs = depset(
            [params, ctx.file.manifest] + libraries + ctx.files.data,
            transitive = [needed] + [context.headers for context in facts.contexts],
        ),
        outputs = [out],
        use_default_shell_env = True,
        mnemonic = "SdkPack",
        progress_message = "Packing %{label}",
    )
    return [DefaultInfo(files = depset([out]))]

def make_rule(facts):
    return rule(
        _sdkpack,
        doc = "Packs an SDK. Its output is a folder with the archives, their digests and reports.",
        attrs = {
            "library": attr.label(mandatory = True, aspects = [facts], doc = "The shared library's target."),
            "manifest": attr.label(mandatory = True, allow_single_file = True, doc = "The sdkpack.toml."),
            "data": attr.label_list(allow_files = True, doc = "Licences, and other files that the manifest names."),
            "variant": attr.string(doc = "As --variant."),
            "set": attr.string_dict(doc = "As --set."),
            "check": attr.bool(default = True, doc = "Whether to run the check, with the compiler in the action's PATH."),
            "tool": attr.label(
                default = Label("@sdkpack_tool//:sdkpack"),
                allow_files = True,
                executable = True,
                cfg = "exec",
                doc = "The sdkpack command.",
            ),
        },
    )
