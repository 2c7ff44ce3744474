//! `exports`.

use clap::{Args, ValueEnum};

use super::args::ManifestArgs;
use super::{CommandOutput, Console};
use crate::base::error::Result;
use crate::base::progress::Progress;
use crate::base::text::count;
use crate::commands::exports::ExportList;
use crate::format::BinaryFormat;
use crate::input::manifest::Manifest;
use crate::plan::{self, Build, Plan};

#[derive(Args)]
pub(super) struct ExportsArgs {
    #[command(flatten)]
    input: ManifestArgs,
    /// The kind of list [default: the one for the library's own format]
    #[arg(long)]
    format: Option<ListFormat>,
    /// For the Bazel rule: write the files that its link reads
    #[arg(long, hide = true, requires = "bazel_params")]
    for_link: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum ListFormat {
    /// For --version-script, on Linux
    #[value(alias = "elf")]
    VersionScript,
    /// For -exported_symbols_list, on macOS
    #[value(alias = "mach-o")]
    Macho,
    /// A module definition file, on Windows
    Def,
}

pub(super) fn exports(args: ExportsArgs, console: &Console) -> Result<CommandOutput> {
    let mut overrides = args.input.overrides.get();
    let mut manifest = Manifest::load(&args.input.manifest, &overrides)?;
    let build = args.input.build();
    if let (true, Build::Told(params)) = (args.for_link, &build) {
        let findings = plan::steer_link(&manifest, params)?;
        return console.output(&serde_json::json!({}), |_| String::new(), &findings);
    }
    if manifest.library.path.is_some() {
        // Such a library is linked by its own build, which is what the list is for.
        overrides.set.push("library.exports=as-built".to_owned());
        manifest = Manifest::load(&args.input.manifest, &overrides)?;
    }
    let plan = Plan::new(&manifest, &build, &console.terminal)?;
    let mut findings = plan.findings.clone();
    manifest.judge(&mut findings)?;
    let format = match args.format {
        Some(ListFormat::VersionScript) => BinaryFormat::Elf,
        Some(ListFormat::Macho) => BinaryFormat::MachO,
        Some(ListFormat::Def) => BinaryFormat::Pe,
        None => plan.package.target.binary_format(),
    };
    let list = ExportList::of(&plan, format)?;
    let summary = format!("The list keeps {}, and hides {}", count(list.exports.len(), "export"), list.hidden);
    console.terminal.hand_over(&summary);
    console.output(&list, |list| list.text.clone(), &findings)
}
