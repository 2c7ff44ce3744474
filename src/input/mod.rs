//! What the user gives us: the manifest, the tree of files, and Bazel's answers about a target.
//!
//! Only this folder knows how Bazel lays out its files. The folders after it see logical paths in a [`tree::Tree`].

pub(crate) mod baseline;
pub(crate) mod bazel;
pub(crate) mod glob;
pub(crate) mod manifest;
pub(crate) mod origin;
pub(crate) mod tree;
pub(crate) mod typo;
