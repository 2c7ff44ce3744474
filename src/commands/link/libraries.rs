//! Places the links to the libraries, so that the loader finds each one although none is edited.
//!
//! The loader takes `$ORIGIN` from the link, not from its target. So a needed library also gets a link where the
//! build's run path leads. That may be above lib/, as with `$ORIGIN/../../_solib_k8`. Then lib/ itself becomes a link
//! to a folder that is deep enough for the climb to stay inside the SDK:
//!
//! ```text
//! lib -> .libs/_/lib
//! .libs/_/lib/libmain.so
//! .libs/_solib_k8/libneeded.so
//! ```

use super::link_to;
use crate::base::logical::{self, concat, file_name, parent};
use crate::content::{Item, Items};
use crate::format::BinaryFormat;
use crate::library::{Bundle, Bundled};

/// One of the empty folders that a run path climbs through.
const RUNG: &str = "_/";
/// More than any run path climbs.
const MAX_RUNGS: usize = 64;
const DEEP_TOP: &str = ".libs";

pub(super) fn add(mut items: Items, bundle: &Bundle, format: BinaryFormat) -> Items {
    // Lay the links out far deeper than needed, then drop the rungs that no link has climbed.
    let deepest_lib = format!("{}{}", RUNG.repeat(MAX_RUNGS), format.library_folder());
    let links = links_around(&deepest_lib, bundle);
    let unclimbed = links.keys().map(|path| rungs_above(path)).min().unwrap_or(MAX_RUNGS);
    let top = if unclimbed == MAX_RUNGS { "" } else { DEEP_TOP };
    let place = |path: &str| concat(top, &path[unclimbed * RUNG.len()..]);

    if top == DEEP_TOP {
        items = with_lib_moved(items, &place(&deepest_lib));
    }
    for (path, link) in links {
        items.insert(place(&path), link);
    }
    items
}

fn rungs_above(path: &str) -> usize {
    path.split_inclusive('/').take_while(|part| *part == RUNG).count().min(MAX_RUNGS)
}

/// A link in `lib` for each name of each library, and one wherever a run path looks for a needed library.
fn links_around(lib: &str, bundle: &Bundle) -> Items {
    let mut links = Items::new();
    // The folder in which the loader will find each library, which is that library's `$ORIGIN`.
    let mut origins = vec![lib.to_owned(); bundle.members.len()];
    for (index, member) in bundle.members.iter().enumerate() {
        links.insert(concat(lib, &member.file), link_to(&member.path));
        if let Some(soname) = member.library.facts.soname.as_ref().filter(|name| !name.contains('/')) {
            links.insert(concat(lib, soname), link_to(&member.path));
        }
        for (needed, &supplier) in &member.needs {
            let name = file_name(needed);
            let link = link_to(&bundle.members[supplier].path);
            links.insert(concat(lib, name), link.clone());
            let Some(searched) = logical::join(&origins[index], route_to(member, name)) else { continue };
            links.insert(concat(&searched, name), link);
            if supplier > index {
                origins[supplier] = searched;
            }
        }
    }
    links
}

/// The entry of `member`'s run path that leads to the library `name` in the build tree, or else its first.
fn route_to<'a>(member: &'a Bundled, name: &str) -> &'a str {
    let leads_there = |route: &&str| member.path.with_file_name(route).join(name).is_file();
    member.relative_runpath().find(leads_there).or(member.relative_runpath().next()).unwrap_or_default()
}

fn with_lib_moved(items: Items, new_lib: &str) -> Items {
    let mut moved = Items::new();
    for (path, item) in items {
        match logical::below(&path, "lib") {
            Some(rest) => moved.insert(concat(new_lib, rest), item),
            None => moved.insert(path, item),
        };
    }
    moved.insert("lib".to_owned(), Item::Symlink(new_lib.to_owned()));
    // pkg-config finds include/ through lib/pkgconfig/../..
    let prefix = parent(new_lib);
    moved.insert(concat(prefix, "include"), Item::Symlink(logical::relative(prefix, "include")));
    moved
}
