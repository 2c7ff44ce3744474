"""Links a target's code again, as a shared library that exports what sdkpack has chosen.

Both the `sdkpack` rule and the command use this file, so it loads no other. Their `cc` argument is a struct of
`cc_common` and `CcInfo`, which are built in up to Bazel 8 and come from rules_cc on Bazel 9.

sdkpack reads the objects that `link()` describes, and writes two files: the linker's arguments and its list of exports.
"""

# What a rule or an aspect needs in order to call `link()`.
LINK_ATTRS = {"_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain")}
LINK_TOOLCHAINS = [config_common.toolchain_type("@bazel_tools//tools/cpp:toolchain_type", mandatory = False)]

# The linker's options that choose exports. Each takes one value.
_EXPORT_OPTIONS = ("version-script", "exported_symbols_list", "unexported_symbols_list", "exported_symbol", "unexported_symbol")

def is_shared_library(file):
    return file.extension in ("so", "dylib", "dll") or ".so." in file.basename

def link_inputs(target, ctx, cc):
    """Gathers what goes into a target's link. Call it from an aspect.

    Args:
      target: A cc_library, a cc_binary or a cc_shared_library.
      ctx: The aspect's context.
      cc: See the top of this file.

    Returns:
      The `inputs` of `link()`, or None if the target is of another kind or has no static code.
    """
    if ctx.rule.kind in ("cc_binary", "cc_shared_library"):
        return _inputs_of_shared_library(target, ctx, cc)
    if cc.CcInfo not in target:
        return None
    return library_inputs(ctx, cc, target[cc.CcInfo], [target.label], target.label, ctx.rule.attr.features)

def library_inputs(ctx, cc, cc_info, owners, label, features):
    """Gathers what goes into the link of static code.

    Args:
      ctx: The context of a rule or an aspect.
      cc: See the top of this file.
      cc_info: The code, with its dependencies.
      owners: The labels whose objects are all linked, as Bazel's own shared library of a target has them.
      label: The target that the library is named after.
      features: That target's features.

    Returns:
      As `link_inputs()`.
    """
    linker_inputs = cc_info.linking_context.linker_inputs.to_list()
    if not any([archive_of(library) for each in linker_inputs for library in each.libraries]):
        return None
    return _inputs(label, features, [_always_linked(each, ctx, cc) if each.owner in owners else each for each in linker_inputs])

def _inputs(label, features, linker_inputs, file_name = None, objects = [], shared = [], flags = [], files = []):
    return struct(
        label = label,
        features = features,
        linker_inputs = linker_inputs,
        file_name = file_name,
        objects = objects,
        shared = shared,
        flags = flags,
        files = files,
    )

def _inputs_of_shared_library(target, ctx, cc):
    outputs = [file for file in target[DefaultInfo].files.to_list() if is_shared_library(file)]
    links = [action for action in target.actions if action.mnemonic == "CppLink" and outputs and outputs[0] in action.outputs.to_list()]
    if not links:
        return None
    linked = {file: True for file in links[0].inputs.to_list()}

    deps = [dep for dep in ctx.rule.attr.deps + getattr(ctx.rule.attr, "roots", []) if cc.CcInfo in dep]
    merged = cc.cc_common.merge_cc_infos(cc_infos = [dep[cc.CcInfo] for dep in deps])
    linker_inputs = _archives_in_srcs(target, ctx, cc) + merged.linking_context.linker_inputs.to_list()
    if getattr(ctx.rule.attr, "dynamic_deps", []):
        # Bazel has left out the code that those libraries hold.
        linker_inputs = [linker_input for linker_input in linker_inputs if _takes_part(linker_input, linked)]
    if ctx.rule.kind == "cc_shared_library":
        # That rule links all of its direct deps, as if they were alwayslink.
        direct = [dep.label for dep in deps]
        linker_inputs = [_always_linked(each, ctx, cc) if each.owner in direct else each for each in linker_inputs]

    of_deps = {file: True for each in linker_inputs for library in each.libraries for file in _files_of(library)}
    others = [file for file in linked if file not in of_deps]
    return _inputs(
        target.label,
        ctx.rule.attr.features,
        linker_inputs,
        file_name = outputs[0].basename,
        objects = _own_objects(target, ctx),
        shared = [file for file in others if "/_solib_" in file.path and is_shared_library(file)],
        flags = _expanded_linkopts(ctx),
        files = getattr(ctx.rule.files, "additional_linker_inputs", []) + _linker_scripts(ctx),
    )

def _linker_scripts(ctx):
    return [file for file in ctx.rule.files.deps if file.extension in ("ld", "lds", "ldscript")]

def _files_of(library):
    files = [library.static_library, library.pic_static_library, library.dynamic_library, library.interface_library]
    return [file for file in files if file] + (library.objects or []) + (library.pic_objects or [])

def _takes_part(linker_input, linked):
    files = [file for library in linker_input.libraries for file in _files_of(library)]
    return not files or any([file in linked for file in files])

def archive_of(library):
    return library.pic_static_library or library.static_library

def _own_objects(target, ctx):
    groups = target[OutputGroupInfo]
    compiled = groups.compilation_outputs.to_list() if hasattr(groups, "compilation_outputs") else []
    return [file for file in compiled + getattr(ctx.rule.files, "srcs", []) if file.extension in ("o", "obj")]

def _archives_in_srcs(target, ctx, cc):
    libraries = [
        cc.cc_common.create_library_to_link(actions = ctx.actions, static_library = file, alwayslink = file.extension == "lo")
        for file in getattr(ctx.rule.files, "srcs", [])
        if file.extension in ("a", "lo")
    ]
    return [cc.cc_common.create_linker_input(owner = target.label, libraries = depset(libraries))]

def _always_linked(linker_input, ctx, cc):
    libraries = []
    for library in linker_input.libraries:
        archive = archive_of(library)
        if archive and not library.alwayslink:
            library = cc.cc_common.create_library_to_link(actions = ctx.actions, pic_static_library = archive, alwayslink = True)
        libraries.append(library)
    return _changed(linker_input, cc, libraries, linker_input.user_link_flags)

def _changed(linker_input, cc, libraries, flags):
    return cc.cc_common.create_linker_input(
        owner = linker_input.owner,
        libraries = depset(libraries),
        user_link_flags = list(flags),
        additional_inputs = depset(linker_input.additional_inputs),
    )

def _expanded_linkopts(ctx):
    attr = ctx.rule.attr
    targets = {each.label: each for name in ("additional_linker_inputs", "deps", "srcs") for each in getattr(attr, name, [])}
    variables = {}
    for toolchain in getattr(attr, "toolchains", []):
        if platform_common.TemplateVariableInfo in toolchain:
            variables.update(toolchain[platform_common.TemplateVariableInfo].variables)

    if ctx.rule.kind == "cc_shared_library":
        return [ctx.expand_location(flag, targets.values()) for flag in attr.user_link_flags]
    flags = []
    for option in attr.linkopts:
        located = ctx.expand_location(option, targets.values())
        flags += ctx.tokenize(ctx.expand_make_variables("linkopts", located, variables))
    return flags

def _without_export_lists(flags):
    """Drops the target's own version script or list of exports, since a linker takes only one.

    Args:
      flags: A compiler's flags for a link.

    Returns:
      The other flags, and the paths of the version scripts.
    """
    kept = []
    values = []
    awaits_value = None
    for flag in flags:
        is_for_linker = flag.startswith("-Wl,")
        if flag == "-Xlinker" and awaits_value:
            continue
        words = []
        for word in flag.split(",")[1:] if is_for_linker else [flag]:
            option, has_value, value = word.partition("=")
            if awaits_value:
                values.append((awaits_value, word))
                awaits_value = None
            elif not option.startswith("-") or option.lstrip("-") not in _EXPORT_OPTIONS:
                words.append(word)
            elif has_value:
                values.append((option.lstrip("-"), value))
            else:
                awaits_value = option.lstrip("-")
        if words:
            kept.append(",".join(["-Wl"] + words) if is_for_linker else flag)
        elif kept[-1:] == ["-Xlinker"]:
            kept.pop()
    return kept, [value for option, value in values if option == "version-script"]

def _flags_for_shared(file, ctx, folder, is_macho):
    """Links a library under _solib_, and lets the loader find it from `folder`."""
    here = [part for part in "/".join([ctx.bin_dir.path, ctx.label.workspace_root, ctx.label.package, folder]).split("/") if part]
    there = "../" * len(here) + file.dirname
    if is_macho:
        return [file.path, "-Wl,-rpath,@loader_path/" + there]
    return ["-L" + file.dirname, "-l:" + file.basename, "-Wl,-rpath,$ORIGIN/" + there]

def _objects_of(inputs):
    """Lists the files that sdkpack reads in order to choose the exports.

    Args:
      inputs: From `link_inputs()`.

    Returns:
      A struct of lists of files: `whole` are linked in any case, and `lazy` where something needs them.
      `shared` are the shared libraries that it needs, and `named` are the files that the linker's flags may name.
    """
    named = inputs.files + [file for linker_input in inputs.linker_inputs for file in linker_input.additional_inputs]
    found = struct(whole = list(inputs.objects), lazy = [], shared = list(inputs.shared), named = named)
    for linker_input in inputs.linker_inputs:
        for library in linker_input.libraries:
            archive = archive_of(library)
            if archive:
                (found.whole if library.alwayslink else found.lazy).append(archive)
            elif library.dynamic_library:
                found.shared.append(library.dynamic_library)
    found.lazy.extend([file for file in named if file.extension == "a"])
    return found

def link(ctx, cc, inputs, arguments, exports, toolchain = None):
    """Declares the link, into the folder NAME.sdkpack.

    Args:
      ctx: The context of a rule or an aspect with `LINK_ATTRS`, `LINK_TOOLCHAINS` and the cpp fragment.
      cc: See the top of this file.
      inputs: From `link_inputs()`.
      arguments: The file with the linker's arguments, which sdkpack writes.
      exports: The file with the list of exports, which sdkpack writes.
      toolchain: The toolchain that compiled the code, if that was in another configuration than `ctx`.

    Returns:
      A struct: `library` is the result, `files` are all that must be on disk to read it, `objects` are all that
      sdkpack reads beforehand, and `description` tells sdkpack of these.
    """
    folder = ctx.label.name + ".sdkpack"
    linker_inputs = []
    own_flags, version_scripts = _without_export_lists(inputs.flags)
    replaces_list = own_flags != inputs.flags
    for linker_input in inputs.linker_inputs:
        flags, scripts = _without_export_lists(linker_input.user_link_flags)
        version_scripts += scripts
        if flags != list(linker_input.user_link_flags):
            replaces_list = True
            linker_input = _changed(linker_input, cc, linker_input.libraries, flags)
        linker_inputs.append(linker_input)

    toolchain = toolchain or ctx.attr._cc_toolchain[cc.cc_common.CcToolchainInfo]
    shared_flags = [flag for file in inputs.shared for flag in _flags_for_shared(file, ctx, folder, _is_macho(toolchain, file))]
    objects = depset(inputs.objects)
    outputs = cc.cc_common.link(
        actions = ctx.actions,
        name = folder + "/" + _stem(inputs),
        output_type = "dynamic_library",
        cc_toolchain = toolchain,
        feature_configuration = cc.cc_common.configure_features(
            ctx = ctx,
            cc_toolchain = toolchain,
            requested_features = ctx.features + [name for name in inputs.features if not name.startswith("-")],
            # sdkpack's arguments name the library, and Apple's toolchain would override them.
            unsupported_features = ["set_install_name"] + ctx.disabled_features + [name[1:] for name in inputs.features if name.startswith("-")],
        ),
        compilation_outputs = cc.cc_common.create_compilation_outputs(objects = objects, pic_objects = objects),
        linking_contexts = [cc.cc_common.create_linking_context(linker_inputs = depset(linker_inputs, order = "topological"))],
        user_link_flags = ["-Wl,@" + arguments.path] + shared_flags + own_flags,
        additional_inputs = [arguments, exports] + inputs.shared + inputs.files,
    ).library_to_link
    linked = outputs.resolved_symlink_dynamic_library or outputs.dynamic_library

    library = linked
    if inputs.file_name:
        library = ctx.actions.declare_file(folder + "/" + inputs.file_name)
        ctx.actions.symlink(output = library, target_file = linked)

    read = _objects_of(inputs)
    return struct(
        library = library,
        files = [library, linked] + read.shared,
        objects = read.whole + read.lazy + read.shared + [file for file in read.named if file.path in version_scripts],
        description = {
            "library": library.path,
            "arguments": arguments.path,
            "exports": exports.path,
            "whole": [file.path for file in read.whole],
            "lazy": [file.path for file in read.lazy],
            "shared": [file.path for file in read.shared],
            "replaces_list": replaces_list,
            "version_scripts": version_scripts,
            "options": [flag for linker_input in linker_inputs for flag in linker_input.user_link_flags],
            "own_options": own_flags + ctx.fragments.cpp.linkopts,
            "named": [file.path for file in read.named],
        },
    )

def _is_macho(toolchain, library):
    """A Mach-O library may be called .so, too."""
    names = " ".join([toolchain.libc, toolchain.target_gnu_system_name, toolchain.cpu])
    return library.extension == "dylib" or any([name in names for name in ("macos", "darwin", "apple")])

def _stem(inputs):
    """Bazel calls its result libSTEM.so or libSTEM.dylib. With the latter, it declares a failing libSTEM.so too."""
    if inputs.file_name:
        # This reads as a mangled name, which never ships, even if a toolchain makes it the SONAME.
        return "sdkpack_Slibrary"
    name = inputs.label.name.split("/")[-1]
    return name.removeprefix("lib") or name
