//! Makes the paths in `[check]` absolute, since the check runs in a folder of its own.

use std::path::Path;

use super::CheckTable;

/// The compiler options whose value is a path, either joined to the option or in the next argument.
const PATH_OPTIONS: [&str; 7] = ["-I", "-L", "-isystem", "-iquote", "-idirafter", "--sysroot=", "--sysroot"];

impl CheckTable {
    pub(crate) fn make_paths_absolute(&mut self, folder: &Path) {
        let absolute = |path: &str| {
            let is_in_sysroot = path.starts_with('=') || path.starts_with("$SYSROOT");
            if is_in_sysroot { path.to_owned() } else { folder.join(path).to_string_lossy().into_owned() }
        };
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_paths_from_the_manifests_folder_change() {
        let flags = "-Ia -L b --sysroot c --sysroot=d -I=/usr/include -isystem /e -DX";
        let mut settings = CheckTable { flags: flags.split(' ').map(String::from).collect(), ..Default::default() };
        settings.make_paths_absolute(Path::new("/m"));
        assert_eq!(
            settings.flags.join(" "),
            "-I/m/a -L /m/b --sysroot /m/c --sysroot=/m/d -I=/usr/include -isystem /e -DX"
        );
    }
}
