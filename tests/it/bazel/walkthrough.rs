//! Follows the first SDK of docs/publishing.md as a reader would, with the page's own files and commands.

use super::Workspace;

const PAGE: &str = include_str!("../../../docs/publishing.md");

/// The text of each fenced block in one language, in the first section.
fn blocks(language: &str) -> Vec<&'static str> {
    let section = PAGE.split("\n## ").nth(1).unwrap();
    let fenced = section.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(language)).map(str::trim).collect()
}

/// Each paragraph of code is a file, which the comment in its first line names.
fn write_the_files(workspace: &Workspace) {
    for block in [blocks("starlark"), blocks("cpp")].concat() {
        for file in block.split("\n\n") {
            let (comment, contents) = file.split_once('\n').unwrap();
            workspace.write(comment.trim_start_matches(['#', '/', ' ']), format!("{contents}\n"));
        }
    }
}

/// Runs the commands of a console block, and expects the last line that it shows.
#[track_caller]
fn run_as_shown(workspace: &Workspace, console: &str) {
    let commands: Vec<&str> = console.lines().filter_map(|line| line.strip_prefix("$ ")).collect();
    let printed = workspace.out(&commands.join("\n"));
    assert_eq!(printed.lines().last(), console.lines().last());
}

#[test]
#[ignore = "needs Bazel, libclang and pkg-config"]
fn the_walkthrough_works_as_written() {
    let workspace = Workspace::empty("8mod");
    workspace.write("LICENSE", "Free.\n").write("MODULE.bazel", r#"module(name = "greet", version = "1.0.0")"#);
    write_the_files(&workspace);
    let [pack, why, use_it] = blocks("console")[..] else { panic!("the page has other console blocks") };

    workspace.ok("sdkpack init //greet");
    let manifest = workspace.read("sdkpack.toml");
    for line in blocks("toml")[0].lines() {
        assert!(manifest.contains(line), "{line} is not in\n{manifest}");
    }
    run_as_shown(&workspace, pack);
    run_as_shown(&workspace, why);
    workspace.ok("sdkpack release dist");
    run_as_shown(&workspace, use_it);
}
