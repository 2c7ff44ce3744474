//! Progress on standard error: one live line on a terminal, and plain lines in a log.

use std::io::{IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use indicatif::{ProgressBar, ProgressStyle};

use crate::base::finding::{Finding, Severity};
use crate::base::progress::Progress;
use crate::base::text::{env, printable};

fn is_interactive() -> bool {
    std::io::stderr().is_terminal() && env("TERM").is_some_and(|kind| kind != "dumb")
}

/// With standard error closed, there is nobody left to tell.
fn line(text: &str) {
    let _ = writeln!(anstream::stderr(), "{text}");
}

pub(super) fn show(finding: &Finding) {
    let level = if finding.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let mut report = Group::with_title(level.primary_title(printable(&finding.message)).id(printable(&finding.code)));
    if let Some(place) = &finding.place {
        let file = printable(&place.file);
        report = match &place.text {
            Some(text) => {
                let text = printable(text);
                let without_indent = text.len() - text.trim_start().len()..text.len();
                let marked = AnnotationKind::Primary.span(without_indent);
                report.element(Snippet::source(text).path(file).line_start(place.line).annotation(marked))
            }
            None => report.element(Origin::path(file).line(place.line)),
        };
    }
    line(&format!("{}{}\n", Renderer::styled().render(&[report]), finding.details()));
}

/// Shows what sdkpack's own code logs, for `--verbose`.
pub(super) fn show_log() {
    struct Verbose;
    impl log::Log for Verbose {
        // The HTTP library logs too, and its lines may hold a secret.
        fn enabled(&self, metadata: &log::Metadata<'_>) -> bool {
            metadata.target().starts_with("sdkpack")
        }

        fn log(&self, record: &log::Record<'_>) {
            if self.enabled(record.metadata()) {
                line(&format!("  - {}", printable(&record.args().to_string())));
            }
        }

        fn flush(&self) {}
    }
    if log::set_logger(&Verbose).is_ok() {
        log::set_max_level(log::LevelFilter::Debug);
    }
}

#[derive(Default)]
pub(super) struct Terminal {
    bar: Mutex<Option<ProgressBar>>,
}

impl Terminal {
    fn bar(&self) -> MutexGuard<'_, Option<ProgressBar>> {
        self.bar.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn clear(&self) {
        if let Some(bar) = self.bar().take() {
            bar.finish_and_clear();
        }
    }
}

impl Progress for Terminal {
    fn step(&self, name: &str, bytes: Option<u64>) {
        if !is_interactive() {
            return line(&printable(name));
        }
        self.clear();
        let template =
            if bytes.is_some() { "{spinner} {bar:24} {percent:>3}% {wide_msg}" } else { "{spinner} {msg} ({elapsed})" };
        let style = ProgressStyle::with_template(template).expect("a valid template");
        let bar = ProgressBar::new(bytes.unwrap_or(0)).with_style(style).with_message(printable(name));
        bar.enable_steady_tick(Duration::from_millis(100));
        *self.bar() = Some(bar);
    }

    fn advance(&self, bytes: u64) {
        if let Some(bar) = &*self.bar() {
            bar.inc(bytes);
        }
    }

    fn note(&self, text: &str) {
        let text = format!("  {}", printable(text));
        match &*self.bar() {
            Some(bar) => bar.println(text),
            None => line(&text),
        }
    }

    fn hand_over(&self, name: &str) {
        self.clear();
        line(&printable(name));
    }
}
