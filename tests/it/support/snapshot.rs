//! Holds what a command printed against the files in tests/it/snapshots. `INSTA_UPDATE=always` rewrites them.

use regex::Regex;

use super::{REPO, Run};

/// What differs between runs and hosts, and what stands for it.
const VARYING: [(&str, &str); 7] = [
    (r"/[^\s'\x22]*sdkpack-test-\w+", "<top>"),
    (r"\.sdkpack-tmp-\w+", "<scratch>"),
    (r"\b[0-9a-f]{64}\b", "<digest>"),
    (r"\b\d+\.\d+ s\b", "<time>"),
    (r"\b\d+\.\d [kMG]B\b", "<size>"),
    (r"127\.0\.0\.1:\d+", "<server>"),
    (r"\b(x86_64|aarch64)-linux-gnu\b", "<target>"),
];

/// Compares `text` with the snapshot `<folder>/<name>.snap`.
#[track_caller]
pub fn snapshot(folder: &str, name: &str, text: &str) {
    let mut text = text.replace(REPO, "<repo>");
    for (pattern, placeholder) in VARYING {
        text = Regex::new(pattern).unwrap().replace_all(&text, placeholder).into_owned();
    }
    let mut settings = insta::Settings::new();
    settings.set_snapshot_path(format!("{REPO}/tests/it/snapshots/{folder}"));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(name, text));
}

impl Run {
    /// The first finding with this code, as a person sees it.
    #[track_caller]
    pub fn finding(&self, code: &str) -> &str {
        let paragraph = Regex::new(&format!(r"(?m)^(error|warning)\[{code}\]: .*(\n.+)*")).unwrap();
        paragraph.find(&self.stderr).unwrap_or_else(|| panic!("expected the finding {code}\n{self}")).as_str()
    }

    /// Compares that finding with its snapshot. One test does this for each code.
    #[track_caller]
    pub fn shows_finding(&self, code: &str) -> &Self {
        snapshot("findings", code, self.finding(code));
        self
    }
}
