"""The aspects with which the sdkpack command has Bazel link a library, and describe its toolchain."""

load(":cc.bzl", "CC")
load(":group.bzl", "GroupInfo")
load(":link.bzl", "LINK_ATTRS", "LINK_TOOLCHAINS", "link", "link_inputs")
load(":toolchain.bzl", "describe_toolchain")

def _link(target, ctx):
    group = target[GroupInfo] if GroupInfo in target else None
    inputs = group.inputs if group else link_inputs(target, ctx, CC)
    if not inputs:
        fail("sdkpack finds no objects to link in this target. To ship its library as it is, remove library.exports.")
    fitted = link(ctx, CC, inputs, ctx.file._arguments, ctx.file._exports, group.toolchain if group else None)
    description = ctx.actions.declare_file(ctx.label.name + ".sdkpack/link.json")
    ctx.actions.write(description, json.encode(fitted.description))

    # These copies tell a later run with --no-build how the library was linked.
    copies = []
    for file in (ctx.file._arguments, ctx.file._exports):
        copy = ctx.actions.declare_file(ctx.label.name + ".sdkpack/" + file.basename)
        ctx.actions.expand_template(template = file, output = copy, substitutions = {})
        copies.append(copy)

    as_built = target[DefaultInfo].files.to_list()
    runfiles = [file for file in target[DefaultInfo].default_runfiles.files.to_list() if file not in as_built]
    return [OutputGroupInfo(
        sdkpack_objects = depset([description] + fitted.objects + runfiles),
        sdkpack_library = depset(fitted.files + copies),
    )]

sdkpack_link = aspect(
    _link,
    attrs = LINK_ATTRS | {
        "_arguments": attr.label(default = Label(":link.args"), allow_single_file = True),
        "_exports": attr.label(default = Label(":exports.list"), allow_single_file = True),
    },
    fragments = ["cpp"],
    toolchains = LINK_TOOLCHAINS,
)

def _toolchain(target, ctx):
    own = ctx.attr._cc_toolchain[CC.cc_common.CcToolchainInfo]
    toolchain = describe_toolchain(ctx, CC, target[GroupInfo].toolchain if GroupInfo in target else own)
    description = ctx.actions.declare_file(ctx.label.name + ".sdkpack/toolchain.json")
    ctx.actions.write(description, json.encode(toolchain.description))
    return [OutputGroupInfo(sdkpack_toolchain = depset([description], transitive = [toolchain.files]))]

sdkpack_toolchain = aspect(_toolchain, attrs = LINK_ATTRS, fragments = ["cpp"], toolchains = LINK_TOOLCHAINS)
