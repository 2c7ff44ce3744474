//! `completions`, `man` and `schema`: what sdkpack generates about itself.

use clap::CommandFactory;
use clap_mangen::Man;
use serde_json::json;

use super::args::Cli;
use super::{CommandOutput, Console};
use crate::base::error::{IoContext, Result};
use crate::format;
use crate::input::manifest;

pub(super) fn completions(shell: clap_complete::Shell, console: &Console) -> Result<CommandOutput> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "sdkpack", &mut script);
    generated(&script, console)
}

pub(super) fn man(console: &Console) -> Result<CommandOutput> {
    generated(&man_page().context("write", "the man page")?, console)
}

pub(super) fn schema(console: &Console) -> Result<CommandOutput> {
    console.output(&manifest::json_schema(), format::to_json, &[])
}

fn generated(bytes: &[u8], console: &Console) -> Result<CommandOutput> {
    let text = String::from_utf8_lossy(bytes);
    console.output(&json!({"text": text}), |_| text.to_string(), &[])
}

/// One page, with a section for each command.
fn man_page() -> std::io::Result<Vec<u8>> {
    let mut command = Cli::command().disable_help_subcommand(true);
    command.build();
    let mut page = Vec::new();
    let man = Man::new(command.clone());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_options_section(&mut page)?;
    for subcommand in command.get_subcommands() {
        if !subcommand.has_subcommands() {
            page.extend(man_section(subcommand)?.bytes());
        }
        for inner in subcommand.get_subcommands() {
            page.extend(man_section(inner)?.bytes());
        }
    }
    man.render_extra_section(&mut page)?;
    Ok(page)
}

/// clap_mangen makes a page for each command. This turns such a page's sections into one.
fn man_section(command: &clap::Command) -> std::io::Result<String> {
    let mut sections = Vec::new();
    let man = Man::new(command.clone());
    man.render_synopsis_section(&mut sections)?;
    man.render_description_section(&mut sections)?;
    man.render_options_section(&mut sections)?;
    let title = format!(".SH \"{}\"", command.get_bin_name().unwrap_or_default().to_uppercase());
    let text = String::from_utf8_lossy(&sections);
    Ok(text.replace(".SH SYNOPSIS", &title).replace(".SH DESCRIPTION", ".PP").replace(".SH OPTIONS\n", ""))
}
