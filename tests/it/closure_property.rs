//! On generated trees, the closure is what `cc -M` names, and the SDK preprocesses as the tree does.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::support::{Project, column};

const DIRS: [&str; 3] = ["r0", "r1/include", "ext/r2"];

/// Headers with few names between them, so that many shadow each other.
fn generate(project: &Project, random: &mut Rng) {
    let mut files = BTreeSet::new();
    for _ in 0..14 {
        let mut pick = |options: &[&'static str]| options[random.usize(..options.len())];
        files.insert((pick(&DIRS), pick(&["", "a/", "b/", "a/b/"]), pick(&["x.h", "y.inc", "z", "w.h"])));
    }
    let files: Vec<_> = files.into_iter().collect();
    let includes = |from: Option<(&str, &str)>, random: &mut Rng| -> String {
        let count = if from.is_some() { random.usize(..3) } else { 3 };
        let directive = |_| {
            let (dir, folder, name) = files[random.usize(..files.len())];
            match (random.usize(..6), from) {
                (0, Some((own_dir, own_folder))) if own_dir == dir => {
                    format!("#include \"{}{folder}{name}\"\n", "../".repeat(own_folder.matches('/').count()))
                }
                (1, Some((own_dir, own_folder))) if (own_dir, own_folder) == (dir, folder) => {
                    format!("#include \"{name}\"\n")
                }
                (2, _) => format!("/*\n#include <{folder}{name}>\n*/\n"),
                (3, _) => format!("#  include /* why */ \\\n <{folder}{name}>\n"),
                _ => format!("#include \"{folder}{name}\"\n"),
            }
        };
        (0..count).map(directive).collect()
    };
    for (index, (dir, folder, name)) in files.iter().enumerate() {
        let body = format!("begin_{index}\n{}end_{index}\n", includes(Some((dir, folder)), random));
        let text = if random.bool() {
            format!("#pragma once\n{body}")
        } else {
            format!("#ifndef G{index}\n#define G{index}\n{body}#endif\n")
        };
        project.write(&format!("{dir}/{folder}{name}"), text);
    }
    project.write("r0/main.h", includes(None, random));
}

#[test]
fn the_closure_matches_the_compiler() {
    let project = Project::demo();
    project
        .configure(&format!("headers.public = [\"main.h\"]\nheaders.include-dirs = {DIRS:?}"))
        .write("../main.c", "#include <main.h>\n");
    let flags = DIRS.map(|dir| format!("-I{dir}")).join(" ");
    let (seeds, mut refused) = (std::env::var("SEEDS").map_or(80, |seeds| seeds.parse().unwrap()), 0);
    for seed in 0..seeds {
        project.ok("rm -rf r0 r1 ext");
        generate(&project, &mut Rng::with_seed(seed));
        let named =
            project.out(&format!("mkdir -p {} && cc -M -nostdinc {flags} ../main.c # seed {seed}", DIRS.join(" ")));
        let real = |path: &str| project.path(path).canonicalize().unwrap();
        let expected: BTreeSet<_> = named.split_whitespace().skip(2).filter(|word| *word != "\\").map(real).collect();
        let planned = project.run("sdkpack plan --json").json();
        if planned["ok"] == false {
            // A refusal must be about two files that the compiler really reads under one name.
            for finding in planned["findings"].as_array().unwrap() {
                assert_eq!(finding["code"], "path-conflict", "seed {seed}");
                let named =
                    [0, 1].map(|note| real(finding["notes"][note].as_str().unwrap().rsplit(' ').next().unwrap()));
                assert!(named[0] != named[1] && named.iter().all(|file| expected.contains(file)), "seed {seed}");
            }
            refused += 1;
            continue;
        }
        assert_eq!(
            column(&planned["headers"], "source").iter().map(|path| real(path)).collect::<BTreeSet<_>>(),
            expected,
            "seed {seed}"
        );

        project.pack("--no-check --no-cache");
        let tokens = |flags: &str| project.out(&format!("cc -E -P -nostdinc {flags} ../main.c | xargs"));
        assert_eq!(tokens("-I../sdk/include"), tokens(&flags), "seed {seed}");
    }
    assert!(refused < seeds / 3, "{refused} of {seeds} trees were refused");
}
