//! Makes the paths in `[check]` absolute, since the check runs in a folder of its own.

use std::path::Path;

use super::CheckSettings;

/// The compiler options whose value is a path, either joined to the option or in the next argument.
const PATH_OPTIONS: [&str; 6] = ["-I", "-L", "-isystem", "-iquote", "-idirafter", "--sysroot="];

impl CheckSettings {
    pub(crate) fn make_paths_absolute(&mut self, folder: &Path) {
        let absolute = |path: &str| folder.join(path).to_string_lossy().into_owned();
        for program in self.compilers.iter_mut().chain(self.runner.first_mut()) {
            if program.contains('/') && folder.join(&program).exists() {
                *program = absolute(program);
            }
        }
        let mut flags = self.flags.iter_mut();
        while let Some(flag) = flags.next() {
            let Some(option) = PATH_OPTIONS.into_iter().find(|option| flag.starts_with(option)) else { continue };
            if flag != option {
                *flag = format!("{option}{}", absolute(&flag[option.len()..]));
            } else if let Some(path) = flags.next() {
                *path = absolute(path);
            }
        }
    }
}
