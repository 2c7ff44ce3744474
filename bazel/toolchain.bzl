"""Tells sdkpack how the build's own compiler is run, for a check that the host's compiler cannot do.

Both the `sdkpack` rule and the command use this file, so it loads no other. link.bzl explains the `cc` argument.
"""

def describe_toolchain(ctx, cc, toolchain):
    """Describes a C++ toolchain, with the flags of Bazel's command line and without those of any target.

    Args:
      ctx: The context of a rule or an aspect with the cpp fragment.
      cc: A struct of `cc_common` and `CcInfo`.
      toolchain: The CcToolchainInfo.

    Returns:
      A struct: `files` must be on disk to run it, and `description` is what src/input/bazel/toolchain.rs reads.
    """
    common = cc.cc_common
    options = ctx.fragments.cpp
    features = common.configure_features(
        ctx = ctx,
        cc_toolchain = toolchain,
        requested_features = ctx.features,
        unsupported_features = ctx.disabled_features,
    )

    def command(action, variables):
        asked = dict(feature_configuration = features, action_name = action)
        return {
            "tool": common.get_tool_for_action(**asked),
            "arguments": common.get_memory_inefficient_command_line(variables = variables, **asked),
            "environment": common.get_environment_variables(variables = variables, **asked),
        }

    def compile(action, flags):
        return command(action, common.create_compile_variables(feature_configuration = features, cc_toolchain = toolchain, user_compile_flags = flags))

    link_variables = common.create_link_variables(feature_configuration = features, cc_toolchain = toolchain, user_link_flags = options.linkopts)
    has_runtimes = common.is_enabled(feature_configuration = features, feature_name = "static_link_cpp_runtimes")
    runtimes = toolchain.static_runtime_lib(feature_configuration = features) if has_runtimes else depset()
    files = depset(transitive = [toolchain.all_files, runtimes])
    return struct(
        files = files,
        description = {
            "c": compile("c-compile", options.copts + options.conlyopts),
            "cxx": compile("c++-compile", options.copts + options.cxxopts),
            "link": command("c++-link-executable", link_variables),
            "runtimes": [file.path for file in runtimes.to_list()],
            "top_folders": {file.path.partition("/")[0]: True for file in files.to_list() if "/" in file.path}.keys(),
        },
    )
