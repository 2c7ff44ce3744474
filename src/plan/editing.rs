//! Gives the bundled libraries their private names, and fits libraries that are linked already.

use super::Plan;
use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::base::progress::Progress;
use crate::fit::list::version_name;
use crate::format::{Libc, Os};
use crate::input::glob::Pattern;
use crate::input::manifest::Exports;
use crate::library::Library;
use crate::tools::memory::return_freed_pages;

impl Plan<'_> {
    /// Then all of the SDK's libraries are, but for those that keep their names.
    pub(crate) fn is_fitted_in_place(&self) -> bool {
        self.is_fitted && self.manifest.library.path.is_some() && !self.manifest.is_static()
    }

    pub(super) fn edit_libraries(&mut self, progress: &dyn Progress) -> Result<()> {
        if self.manifest.is_static() {
            return Ok(());
        }
        let settings = &self.manifest.library;
        let is_linux = matches!(self.package.target.os, Os::Linux(Libc::Gnu | Libc::Musl));
        if is_linux {
            let keep = Pattern::all(&settings.keep_names);
            self.findings.extend(self.idle_names(&keep));
            self.bundle.make_names_private(&self.package.name, &keep)?;
        }
        if settings.path.is_none() || settings.exports != Some(Exports::Headers) {
            return Ok(());
        }
        if !is_linux {
            let problem =
                format!("only a Linux library can be fitted in place, and this SDK is for {}", self.package.target);
            let fix = "remove `library.exports`, and link the library with the list that `sdkpack exports` prints; \
                       or name `bazel.target` in place of `library.path`";
            return Err(Error::usage(problem, fix).at(self.manifest.source.place("library.exports")));
        }
        progress.step("Choosing the exports", None);
        self.fit_in_place()
    }

    fn fit_in_place(&mut self) -> Result<()> {
        self.symbols_before_fitting = Some(export_count(&self.bundle.members[0].library)?);
        let reach = self.interface().reach(&[])?;
        return_freed_pages();
        self.bundle.fit_in_place(&version_name(&self.package.name), &|symbol| reach.keeps(symbol))?;
        self.is_fitted = true;

        let mut names = Vec::new();
        for member in self.bundle.members.iter().filter(|_| !self.manifest.library.keep_exports.is_empty()) {
            member.library.each_symbol(|symbol| names.extend(symbol.defined.then(|| symbol.name.to_owned())))?;
        }
        let idle = reach.idle_patterns(&Vec::from_iter(names.iter().map(String::as_str)));
        self.findings.extend(self.interface().idle_entries(&idle));
        drop(reach);
        return_freed_pages();
        Ok(())
    }

    /// The entries of `library.keep-names` that match no library.
    fn idle_names(&self, keep: &[Pattern]) -> Vec<Finding> {
        let is_idle = |pattern: &&Pattern| {
            !self
                .bundle
                .members
                .iter()
                .any(|member| pattern.matches(&member.file) || pattern.matches(&member.load_name))
        };
        let finding = |pattern: &Pattern| {
            Finding::warning(Code::NoMatch, format!("\"{}\" matches no library of the SDK", pattern.text))
                .at(self.manifest.source.place_of("library.keep-names", &pattern.text))
                .fix("write the library's file name or its SONAME, without a folder")
        };
        keep.iter().filter(is_idle).map(finding).collect()
    }
}

fn export_count(library: &Library) -> Result<usize> {
    let mut count = 0;
    library.each_symbol(|symbol| count += usize::from(symbol.is_linkable()))?;
    Ok(count)
}
