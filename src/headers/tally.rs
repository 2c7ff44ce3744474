//! Counts headers, for the commands that show how many there are.

use serde::Serialize;

use crate::base::logical;

#[derive(Clone, Copy, Default, Serialize)]
pub(crate) struct Amount {
    pub files: usize,
    pub bytes: u64,
}

impl Amount {
    pub(crate) fn add(&mut self, bytes: u64) {
        self.files += 1;
        self.bytes += bytes;
    }
}

impl std::iter::Sum for Amount {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::default(), |sum, next| Self { files: sum.files + next.files, bytes: sum.bytes + next.bytes })
    }
}

/// Headers may have any name, so this only decides which of the files that nothing includes count as headers.
pub(crate) fn looks_like_header(path: &str) -> bool {
    looks_like_whole_header(path) || has_extension(path, &["H", "inc", "inl", "ipp", "tcc", "def", "cuh", "td", "tpp"])
}

/// Not a fragment, a table or the like, but one that a C or C++ source would include by itself.
pub(crate) fn looks_like_whole_header(path: &str) -> bool {
    has_extension(path, &["h", "hh", "hpp", "hxx", "h++"])
}

fn has_extension(path: &str, extensions: &[&str]) -> bool {
    !logical::is_hidden(path) && path.rsplit_once('.').is_some_and(|(_, extension)| extensions.contains(&extension))
}
