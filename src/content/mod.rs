//! The bytes of an SDK before they are written.
//!
//! A [`Content`] is one file, most of which stays on disk while `library` edits it. [`Items`] are all the files of an
//! SDK: `plan` makes that map, and `archive` writes it, so that neither needs to know the other.

mod item;
mod pieces;
mod spool;

pub(crate) use self::item::{Item, Items, read_unchanged, records};
pub(crate) use self::pieces::{Content, changed_midway};
pub(crate) use self::spool::Spool;
