"""A rule that presents several targets, or a rule that wraps a library, as one C++ library.

sdkpack declares it in its own package, and then asks about it and builds it in place of those targets.
"""

load(":cc.bzl", "CC")
load(":link.bzl", "LINK_ATTRS", "LINK_TOOLCHAINS", "archive_of", "is_shared_library", "library_inputs", "link_inputs")

GroupInfo = provider(
    "What describe.cquery and the link take from a group.",
    fields = {
        "contexts": "The compilation contexts.",
        "direct_headers": "The targets' own public headers.",
        "inputs": "As from `link_inputs()`, or None if there is nothing to link.",
        "toolchain": "The C++ toolchain that the code is compiled with.",
        "outputs": "The folder for the outputs of the package of the first target, or of what that wraps.",
        "folder": "The folder for the outputs of the group's own package.",
        "has_code": "Whether the library is yet to be linked. If not, it is the first of the group's files.",
    },
)

_NodeInfo = provider(
    "One target of the graph, in the configuration that it is built in.",
    fields = {
        "target": "Its label, files and features, and the folder for its package's outputs.",
        "toolchain": "The C++ toolchain of its configuration.",
        "cc_infos": "Its own CcInfo, if it has one. For a rule of Bazel's own, then those of its deps.",
        "inputs": "For a shared library's rule, from `link_inputs()`.",
        "is_origin": "Whether it makes a library itself, as opposed to handing on another target's.",
        "behind": "The nodes of all that it depends on, if it is no origin.",
    },
)

_SHARED_LIBRARY_RULES = ("cc_binary", "cc_shared_library")
_MOST_WRAPPERS = 100

def _linker_inputs(cc_info):
    return cc_info.linking_context.linker_inputs.to_list()

def _dependencies(ctx):
    found = []
    for name in dir(ctx.rule.attr):
        value = getattr(ctx.rule.attr, name, None)
        if name.startswith("_") or name in ("data", "tools", "toolchains"):
            continue
        if type(value) == "dict":
            value = value.keys() + value.values()
        found += [each for each in (value if type(value) == "list" else [value]) if type(each) == "Target"]
    return found

def _node(target, ctx):
    kind = ctx.rule.kind
    cc_infos = [target[CC.CcInfo]] if CC.CcInfo in target else []
    inputs = None
    if kind in _SHARED_LIBRARY_RULES + ("cc_library",):
        cc_infos += [dep[CC.CcInfo] for dep in ctx.rule.attr.deps + getattr(ctx.rule.attr, "roots", []) if CC.CcInfo in dep]
        inputs = link_inputs(target, ctx, CC) if kind in _SHARED_LIBRARY_RULES else None
        is_origin = True
    else:
        is_origin = any([each.owner == target.label and each.libraries for info in cc_infos for each in _linker_inputs(info)])
    label = target.label
    repository = "external/" + label.workspace_name if label.workspace_name else ""
    return [_NodeInfo(
        target = struct(
            label = label,
            files = target[DefaultInfo].files,
            features = getattr(ctx.rule.attr, "features", []),
            outputs = "/".join([part for part in [ctx.bin_dir.path, repository, label.package] if part]),
        ),
        toolchain = ctx.attr._cc_toolchain[CC.cc_common.CcToolchainInfo],
        cc_infos = cc_infos,
        inputs = inputs,
        is_origin = is_origin,
        behind = [] if is_origin else [dep[_NodeInfo] for dep in _dependencies(ctx) if _NodeInfo in dep],
    )]

# A wrapper may call its attribute anything, and only an aspect gets past its transition.
_nodes = aspect(_node, attr_aspects = ["*"], attrs = LINK_ATTRS, fragments = ["cpp"], toolchains = LINK_TOOLCHAINS)

def _origins(node):
    """The nearest targets that make a library: this one, or those that it wraps."""
    level = [node]
    for _ in range(_MOST_WRAPPERS):
        origins = [each for each in level if each.is_origin]
        if origins or not level:
            return origins
        level = {dep.target.label: dep for each in level for dep in each.behind}.values()
    return []

def _direct_headers(node):
    """Those that it lists, or makes itself as a foreign build does, or else those of its deps."""
    contexts = [info.compilation_context for info in node.cc_infos]
    listed = [context.direct_public_headers + context.direct_textual_headers for context in contexts]
    made = [file for context in contexts[:1] for file in context.headers.to_list() if file.owner == node.target.label]
    return (listed[0] if listed else []) or (made if not node.inputs else []) or [file for files in listed for file in files]

def _is_code(library):
    """A build other than Bazel's may make both kinds of library. Its archive need not suit a shared link."""
    return archive_of(library) and (library.objects or library.pic_objects or not library.dynamic_library)

def _shared_files(libraries):
    return [library.resolved_symlink_dynamic_library or library.dynamic_library for library in libraries if library.dynamic_library and not _is_code(library)]

def _part(target):
    """What one target brings: code to link, or else shared libraries."""
    node = target[_NodeInfo]
    origins = _origins(node)
    files = node.target.files.to_list()
    own_infos = [target[CC.CcInfo]] if CC.CcInfo in target else []
    has_headers = not node.is_origin and any([info.compilation_context.headers for info in own_infos])
    cc_infos = own_infos if has_headers else own_infos + [info for origin in origins for info in origin.cc_infos]

    linker_inputs = [each for info in own_infos for each in _linker_inputs(info)]
    labels = [origin.target.label for origin in origins]
    own = [each for each in linker_inputs if each.owner in labels or any([archive_of(library) in files for library in each.libraries])]
    own_libraries = [library for each in own for library in each.libraries]
    libraries = [library for each in linker_inputs for library in each.libraries]
    own_shared = [file for file in files if is_shared_library(file)] or _shared_files(own_libraries)
    has_code = any([_is_code(library) for library in (own_libraries if own_shared else libraries)])
    return struct(
        origin = (origins + [node])[0],
        relinks = origins[0].inputs if len(origins) == 1 else None,
        contexts = [info.compilation_context for info in cc_infos],
        direct_headers = _direct_headers(node) or [file for origin in origins for file in _direct_headers(origin)],
        code = own_infos if has_code else [],
        owners = [each.owner for each in own] if has_code else [],
        shared = [] if has_code else own_shared + _shared_files(libraries),
        outputs = files + [file for origin in origins for file in origin.target.files.to_list()],
    )

def _group(ctx):
    parts = [_part(target) for target in ctx.attr.targets]
    with_code = [part for part in parts if part.code]
    first = (with_code + parts)[0]
    inputs = first.relinks if len(parts) == 1 else None
    if with_code:
        merged = CC.cc_common.merge_cc_infos(cc_infos = [info for part in parts for info in part.code])
        owners = [owner for part in parts for owner in part.owners]
        inputs = library_inputs(ctx, CC, merged, owners, ctx.attr.targets[0].label, first.origin.target.features)

    contexts = [context for part in parts for context in part.contexts]
    shared = depset([file for part in parts for file in part.shared])
    outputs = {file: True for part in parts for file in part.outputs + part.shared}
    runfiles = [file for target in ctx.attr.targets for file in target[DefaultInfo].default_runfiles.files.to_list() if file not in outputs]
    return [
        DefaultInfo(files = shared, runfiles = ctx.runfiles(runfiles)),
        OutputGroupInfo(compilation_prerequisites_INTERNAL_ = depset(runfiles, transitive = [shared] + [context.headers for context in contexts])),
        GroupInfo(
            contexts = contexts,
            direct_headers = [file for part in parts for file in part.direct_headers],
            inputs = inputs,
            toolchain = first.origin.toolchain,
            outputs = first.origin.target.outputs,
            folder = "/".join([ctx.bin_dir.path, ctx.label.package]),
            has_code = bool(with_code),
        ),
    ]

sdkpack_group = rule(_group, attrs = {"targets": attr.label_list(aspects = [_nodes])})
