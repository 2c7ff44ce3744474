"""Finds the sdkpack command, so that it is an input of each action that runs it."""

def _sdkpack_tool(ctx):
    path = ctx.os.environ.get("SDKPACK") or ctx.which("sdkpack")
    if not path:
        fail("sdkpack is not in PATH. Install it, name it in SDKPACK, or set the rule's `tool`.")

    # From Bazel 7 on, the sandbox hides /tmp, and a link into it would dangle. A copy needs `watch` to stay fresh.
    if hasattr(ctx, "watch"):
        ctx.watch(ctx.path(path).realpath)
        copied = ctx.execute(["cp", path, "sdkpack"])
        if copied.return_code != 0:
            fail("cannot copy {}: {}".format(path, copied.stderr))
    else:
        ctx.symlink(path, "sdkpack")
    ctx.file("BUILD.bazel", 'exports_files(["sdkpack"])\n')

sdkpack_tool = repository_rule(_sdkpack_tool, environ = ["PATH", "SDKPACK"], local = True)

def _tool(_ctx):
    sdkpack_tool(name = "sdkpack_tool")

tool = module_extension(_tool)
