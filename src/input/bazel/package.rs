//! sdkpack's own Bazel package. It lies in Bazel's output base and is found through `--package_path`, so nothing is
//! written to the workspace. It holds the aspects, and the rule that groups targets.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::{Bazel, output_of};
use crate::base::error::{IoContext, Result};
use crate::base::{digest, scratch};
use crate::tools::process::Process;

pub(super) const PACKAGE: &str = "_sdkpack";

const BUILT_IN_CC: &str = "CC = struct(cc_common = cc_common, CcInfo = CcInfo)\n";
const LOAD_CC: &str = "load('@rules_cc//cc/common:cc_common.bzl', 'cc_common')\n\
    load('@rules_cc//cc/common:cc_info.bzl', 'CcInfo')\n";

/// The folder on Bazel's package path.
pub(super) struct PackageRoot {
    folder: PathBuf,
    /// Another run in the same workspace would write its own list here.
    _lock: File,
}

impl Bazel<'_> {
    /// Puts our folder on the package path of all later commands. Bazel analyses anew whenever that path changes,
    /// so this should come before the first question.
    pub(crate) fn extend_package_path(&mut self) -> Result<()> {
        if self.package_root.is_some() {
            return Ok(());
        }
        let folder = self.folder_in_output_base()?;
        fs::create_dir_all(&folder).context("create", &folder)?;
        let given = self.flags.iter().rev().find_map(|flag| flag.strip_prefix("--package_path="));
        let (given, ours) = (given.unwrap_or("%workspace%"), format!(":{}", folder.display()));
        if !given.ends_with(&ours) {
            self.flags.push(format!("--package_path={given}{ours}"));
        }
        self.package_root = Some(PackageRoot { _lock: scratch::lock_folder(&folder)?, folder });
        Ok(())
    }

    fn folder_in_output_base(&self) -> Result<PathBuf> {
        if let Some(root) = &self.package_root {
            return Ok(root.folder.clone());
        }
        // No build flag moves the output base.
        let info = Process::new(&self.program).in_folder(&self.root).args(["info", "output_base"]);
        let output_base = output_of(info.run()?, "tell its output base")?;
        Ok(Path::new(String::from_utf8_lossy(&output_base).trim_end()).join("sdkpack"))
    }

    pub(super) fn package_folder(&self) -> &Path {
        &self.package_root.as_ref().expect("the package is written before it is used").folder
    }

    pub(super) fn write_package(&mut self, major_version: Option<u32>) -> Result<()> {
        self.extend_package_path()?;
        let loads = if major_version.is_some_and(|version| version <= 8) { "" } else { LOAD_CC };
        let files = [
            ("BUILD", "exports_files(['link.args', 'exports.list'])\n"),
            ("cc.bzl", &format!("{loads}{BUILT_IN_CC}")),
            ("link.bzl", include_str!("../../../bazel/link.bzl")),
            ("toolchain.bzl", include_str!("../../../bazel/toolchain.bzl")),
            ("group.bzl", include_str!("group.bzl")),
            ("aspect.bzl", include_str!("aspect.bzl")),
        ];
        for (name, text) in files {
            write_if_changed(&self.package_folder().join(PACKAGE).join(name), text)?;
        }
        Ok(())
    }

    /// Sets a group's flags before the first question, if `named` will need one or did so in an earlier run.
    /// Bazel would otherwise analyse everything twice in each run.
    pub(super) fn foresee_group(&mut self, named: &[String]) -> Result<()> {
        if named.len() > 1 || self.folder_in_output_base()?.join(package_of_group(named)).exists() {
            self.add_group_flags()?;
        }
        Ok(())
    }

    fn add_group_flags(&mut self) -> Result<()> {
        // The targets need not be visible from our package.
        let flag = "--check_visibility=false".to_owned();
        if !self.flags.contains(&flag) {
            self.flags.push(flag);
        }
        self.extend_package_path()
    }

    /// Declares one target that stands for all of `labels`, and gives its label. The user has spelled them as `named`.
    pub(super) fn declare_group(
        &mut self,
        named: &[String],
        labels: &[&str],
        major_version: Option<u32>,
    ) -> Result<String> {
        self.add_group_flags()?;
        self.write_package(major_version)?;
        let package = package_of_group(named);
        let targets = serde_json::Value::from(labels);
        let build = format!(
            "load('//{PACKAGE}:group.bzl', 'sdkpack_group')\n\
             sdkpack_group(name = 'group', targets = {targets}, testonly = True)\n"
        );
        write_if_changed(&self.package_folder().join(&package).join("BUILD"), &build)?;
        Ok(format!("//{package}:group"))
    }
}

fn package_of_group(named: &[String]) -> String {
    format!("{PACKAGE}/{}", &digest::of_parts(named).to_hex()[..12])
}

/// A file that is written again makes Bazel load its package again.
pub(super) fn write_if_changed(path: &Path, text: &str) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == text.as_bytes()) {
        return Ok(());
    }
    scratch::write(path, text)
}
