"""The `sdkpack` rule for Bazel 9, where `cc_common` and `CcInfo` come from rules_cc."""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load(":rule.bzl", "make_facts_aspect", "make_link_aspect", "make_rule", "with_baseline")

_CC = struct(cc_common = cc_common, CcInfo = CcInfo)
_facts = make_facts_aspect(_CC)
_link = make_link_aspect(_CC)
_sdkpack = make_rule(_CC, [_facts, _link])

def sdkpack(name, **attributes):
    """Packs an SDK. rule.bzl describes the attributes."""
    _sdkpack(name = name, **with_baseline(attributes))
