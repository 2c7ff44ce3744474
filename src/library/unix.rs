//! What ELF and Mach-O systems have in common: the loader and the linker find a library through further names in lib/.

use std::collections::BTreeMap;

use super::Bundled;
use super::bundle::link_name_of;
use super::format::LinkFiles;
use crate::base::error::{Error, Result};
use crate::content::Item;
use crate::format::Role;

/// How a platform's linker finds a library.
pub(super) struct Linker {
    /// For `-lfoo`, it opens `libfoo.<extension>`.
    pub extension: &'static str,
    /// Whether that file may be a script that names several libraries.
    pub reads_scripts: bool,
}

impl Linker {
    pub(super) fn link_files(&self, members: &[Bundled], link_name: &str) -> Result<LinkFiles> {
        let main = &members[0];
        let mut files = BTreeMap::new();
        for member in members.iter().filter(|member| member.load_name != member.file) {
            files.insert(member.load_name.clone(), Item::Symlink(member.file.clone()));
        }

        // A linker does not take symbols from the libraries that another one needs, so it must be given them all.
        let needed = members.iter().filter(|member| member.role == Role::Needed);
        let mut link_also: Vec<String> = needed.map(|member| member.file.clone()).collect();
        let link_file = self.file_for(link_name);
        match owner_of(members, &link_file) {
            Some(owner) if owner.role == Role::Main && owner.names().any(|name| *name == link_file) => {}
            Some(owner) => {
                let problem = format!("lib/{link_file} would clash with the library {}", owner.file);
                return Err(Error::usage(problem, "choose another `library.link-name`"));
            }
            None if self.reads_scripts && !link_also.is_empty() => {
                files.insert(link_file, Item::Text(format!("INPUT({} {})\n", main.file, link_also.join(" "))));
                link_also.clear();
            }
            None => {
                files.insert(link_file, Item::Symlink(main.file.clone()));
            }
        }

        // Those who know the project may write `-lparquet` after `-larrow`.
        for member in members[1..].iter().filter(|member| member.is_called) {
            let own_link_file = self.file_for(link_name_of(&member.file));
            if owner_of(members, &own_link_file).is_none() {
                files.entry(own_link_file).or_insert_with(|| Item::Symlink(member.file.clone()));
            }
        }
        Ok(LinkFiles { files, link_also, ..LinkFiles::default() })
    }

    fn file_for(&self, link_name: &str) -> String {
        format!("lib{link_name}.{}", self.extension)
    }
}

/// The member that has this name in lib/. The consumer's file system may ignore case.
fn owner_of<'a>(members: &'a [Bundled], name: &str) -> Option<&'a Bundled> {
    members.iter().find(|member| member.names().any(|own| own.eq_ignore_ascii_case(name)))
}
