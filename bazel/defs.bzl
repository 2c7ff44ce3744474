"""The `sdkpack` rule for Bazel 6, 7 and 8, where `CcInfo` is built in."""

load(":rule.bzl", "make_aspect", "make_rule")

_facts = make_aspect(CcInfo)  # buildifier: disable=native-cc-info
sdkpack = make_rule(_facts)
