"""The `sdkpack` rule for Bazel 6, 7 and 8, where `cc_common` and `CcInfo` are built in."""

load(":rule.bzl", "make_facts_aspect", "make_link_aspect", "make_rule", "with_baseline")

_CC = struct(
    cc_common = cc_common,  # buildifier: disable=native-cc-common
    CcInfo = CcInfo,  # buildifier: disable=native-cc-info
)
_facts = make_facts_aspect(_CC)
_link = make_link_aspect(_CC)
_sdkpack = make_rule(_CC, [_facts, _link])

def sdkpack(name, **attributes):
    """Packs an SDK. rule.bzl describes the attributes."""
    _sdkpack(name = name, **with_baseline(attributes))
