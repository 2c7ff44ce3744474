//! On generated trees, the closure is what `cc -M` names, and the SDK preprocesses as the tree does.
//!
//! `SEEDS` sets the number of trees for each property.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use serde_json::Value;

use crate::support::{Project, column};

const DIRS: [&str; 3] = ["r0", "r1/include", "ext/r2"];
const FLAGS: &str = "-Ir0 -Ir1/include -Iext/r2";

#[derive(Clone, Debug)]
struct Header {
    dir: usize,
    folder: &'static str,
    name: &'static str,
    pragma_once: bool,
    includes: Vec<Include>,
}

#[derive(Clone, Debug)]
struct Include {
    target: Index,
    style: Style,
}

#[derive(Clone, Copy, Debug)]
enum Style {
    Quoted,
    /// With a comment and a joined line.
    Angled,
    /// From the includer's own folder, where the two share a dir.
    Relative,
    Computed,
    CommentedOut,
}

#[derive(Clone, Debug)]
struct Sample {
    headers: Vec<Header>,
    /// What the one public header includes.
    main: Vec<Include>,
}

/// Headers with few names between them, so that many shadow each other.
fn samples() -> impl Strategy<Value = Sample> {
    let styles = [Style::Quoted, Style::Quoted, Style::Angled, Style::Relative, Style::Computed, Style::CommentedOut];
    let include = (any::<Index>(), select(styles.to_vec())).prop_map(|(target, style)| Include { target, style });
    let header = (
        0..DIRS.len(),
        select(vec!["", "a/", "b/", "a/b/"]),
        select(vec!["x.h", "y.inc", "z", "w.h"]),
        any::<bool>(),
        prop::collection::vec(include.clone(), 0..3),
    )
        .prop_map(|(dir, folder, name, pragma_once, includes)| Header { dir, folder, name, pragma_once, includes });
    (prop::collection::vec(header, 1..15), prop::collection::vec(include, 3))
        .prop_map(|(headers, main)| Sample { headers, main })
}

/// How the dirs' headers are named.
#[derive(Clone, Copy)]
enum Naming {
    /// One spelling may name a header in each dir, so only the dirs' order decides.
    Shared,
    /// Each dir has a top folder of its own, as real projects do. File names are still shared.
    OwnTopFolder,
}

impl Sample {
    fn spelling(header: &Header, naming: Naming) -> String {
        match naming {
            Naming::Shared => format!("{}{}", header.folder, header.name),
            Naming::OwnTopFolder => format!("top{}/{}{}", header.dir, header.folder, header.name),
        }
    }

    fn directives(&self, includer: Option<&Header>, includes: &[Include], naming: Naming) -> String {
        let directive = |include: &Include| {
            let target = include.target.get(&self.headers);
            let spelling = Self::spelling(target, naming);
            match (include.style, includer) {
                (Style::Relative, Some(includer)) if includer.dir == target.dir => {
                    let up = "../".repeat(includer.folder.matches('/').count());
                    format!("#include \"{up}{}{}\"\n", target.folder, target.name)
                }
                (Style::Quoted | Style::Relative, _) => format!("#include \"{spelling}\"\n"),
                (Style::Angled, _) => format!("#  include /* why */ \\\n <{spelling}>\n"),
                (Style::Computed, _) => format!("#undef NAME\n#define NAME <{spelling}>\n#include NAME\n"),
                (Style::CommentedOut, _) => format!("/*\n#include <{spelling}>\n*/\n"),
            }
        };
        includes.iter().map(directive).collect()
    }

    fn write(&self, project: &Project, naming: Naming) {
        let mut files = BTreeMap::from([("r0/main.h".to_owned(), self.directives(None, &self.main, naming))]);
        for (index, header) in self.headers.iter().enumerate() {
            let body =
                format!("begin_{index}\n{}end_{index}\n", self.directives(Some(header), &header.includes, naming));
            let text = if header.pragma_once {
                format!("#pragma once\n{body}")
            } else {
                format!("#ifndef G{index}\n#define G{index}\n{body}#endif\n")
            };
            files.insert(format!("{}/{}", DIRS[header.dir], Self::spelling(header, naming)), text);
        }
        project.ok(&format!("rm -rf r0 r1 ext; mkdir -p {}", DIRS.join(" ")));
        for (path, text) in files {
            project.write(&path, text);
        }
    }
}

/// Runs `check` on the same samples every time, and gives their number. A failing one is shrunk.
fn for_each_sample(check: impl Fn(&Sample)) -> u32 {
    let cases = std::env::var("SEEDS").map_or(40, |seeds| seeds.parse().unwrap());
    let config = Config { cases, max_shrink_iters: 200, failure_persistence: None, ..Config::default() };
    let mut runner = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let outcome = runner.run(&samples(), |sample| {
        check(&sample);
        Ok(())
    });
    outcome.unwrap();
    cases
}

fn project(more_settings: &str) -> Project {
    let project = Project::demo();
    project.configure(&format!("headers.public = [\"main.h\"]\n{more_settings}"));
    project.write("../main.c", "#include <main.h>\n");
    project
}

fn real(project: &Project, path: &str) -> PathBuf {
    project.path(path).canonicalize().unwrap()
}

fn read_by_compiler(project: &Project) -> BTreeSet<PathBuf> {
    let rule = project.out(&format!("cc -M -nostdinc {FLAGS} ../main.c"));
    // The first two words are the object file and the source.
    rule.split_whitespace().skip(2).filter(|word| *word != "\\").map(|path| real(project, path)).collect()
}

fn assert_sdk_is_like_tree(project: &Project, plan: &Value) {
    let planned: BTreeSet<PathBuf> =
        column(&plan["headers"], "source").iter().map(|path| real(project, path)).collect();
    assert_eq!(planned, read_by_compiler(project));
    project.pack("--no-check --no-cache");
    let tokens = |flags: &str| project.out(&format!("cc -E -P -nostdinc {flags} ../main.c | xargs"));
    assert_eq!(tokens("-I../sdk/include"), tokens(FLAGS));
}

/// A refusal must be about two files that the compiler really reads under one name.
fn assert_true_conflicts(project: &Project, plan: &Value) {
    let read = read_by_compiler(project);
    for finding in plan["findings"].as_array().unwrap() {
        assert_eq!(finding["code"], "path-conflict");
        let file_in = |note: &Value| real(project, note.as_str().unwrap().rsplit(' ').next().unwrap());
        let (one, other) = (file_in(&finding["notes"][0]), file_in(&finding["notes"][1]));
        assert!(one != other && read.contains(&one) && read.contains(&other), "{finding}");
    }
}

#[test]
fn with_given_dirs_the_closure_matches_the_compiler() {
    let project = project(&format!("headers.include-dirs = {DIRS:?}"));
    let refused = Cell::new(0);
    let cases = for_each_sample(|sample| {
        sample.write(&project, Naming::Shared);
        let plan = project.run("sdkpack plan --json").json();
        if plan["ok"] == true {
            assert_sdk_is_like_tree(&project, &plan);
        } else {
            assert_true_conflicts(&project, &plan);
            refused.set(refused.get() + 1);
        }
    });
    assert!(refused.get() < cases / 3, "{} of {cases} trees were refused", refused.get());
}

#[test]
fn inference_finds_the_dirs_that_the_compiler_is_given() {
    let project = project("");
    let with_several_dirs = Cell::new(0);
    let cases = for_each_sample(|sample| {
        sample.write(&project, Naming::OwnTopFolder);
        let plan = project.json("sdkpack plan");
        assert_eq!(plan["findings"], serde_json::json!([]));
        let inferred = column(&plan["remaps"], "from");
        assert!(inferred.iter().all(|dir| DIRS.contains(&dir.as_str())), "{inferred:?}");
        assert_sdk_is_like_tree(&project, &plan);
        with_several_dirs.set(with_several_dirs.get() + u32::from(inferred.len() > 1));
    });
    assert!(
        with_several_dirs.get() > cases / 2,
        "only {} of {cases} trees needed several dirs",
        with_several_dirs.get()
    );
}
