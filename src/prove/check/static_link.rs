//! What the check does for a static library, whose faults show only in a consumer's link.

use super::task::{Failure, Task};
use crate::base::finding::Code;

pub(super) const NOT_WHOLE: Failure = Failure {
    code: Code::LinkFailed,
    problem: "did not link to every object of the static library",
    fix: "add the code that is missing to the target's deps or to `library.link-also`, or name the system's library \
          that has it in `library.system`; if the loading program has it, list it in `library.host-symbols`",
};

impl Task<'_> {
    /// Links every object, so that the linker looks for all that any consumer could need. `None` for a shared library.
    pub(super) fn whole_archive_flags(&self) -> Option<Vec<String>> {
        let check = self.check;
        let flags = &check.metadata.flags;
        flags.static_link.as_ref().filter(|_| !check.allows(Code::UndefinedSymbol))?;
        let archive = format!("{}/lib/{}", check.workspace.relative_sdk(), flags.archive_file());
        let (before, after) = check.platform().whole_archive;
        Some([before, &archive].into_iter().chain(after).map(str::to_owned).collect())
    }

    /// Says so if this host cannot link a library that the SDK leaves to it, even into an empty program.
    pub(super) fn absent_link_library(&self) -> Option<String> {
        let options = &self.check.metadata.flags.static_link.as_ref()?.options;
        let source = self.write_source("empty", "int main(void) { return 0; }\n").ok()?;
        let folders: Vec<&String> = options.iter().filter(|option| option.starts_with("-L")).collect();
        let links = |library: &[&String]| {
            let linker = self.compiler().args([&source, "-o", "empty"]).args(&self.check.options.flags);
            linker.args(&folders).args(library).output().is_some()
        };
        let absent = options.iter().find(|option| option.starts_with("-l") && !links(&[option]))?;
        links(&[]).then(|| format!("this host's linker does not find {absent}"))
    }
}
