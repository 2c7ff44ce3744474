"""The `sdkpack` rule for Bazel 9, where `CcInfo` comes from rules_cc."""

load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load(":rule.bzl", "make_aspect", "make_rule")

_facts = make_aspect(CcInfo)
sdkpack = make_rule(_facts)
