//! Every reader and editor on arbitrary bytes, for the fuzzer and for seeded tests.

use super::{Edit, Library};
use crate::base::error::Result;

/// Says whether the bytes came through as a library. Anything but a panic is a fair outcome.
pub fn library(bytes: &[u8]) -> bool {
    let run = || -> Result<()> {
        let library = Library::read(bytes.to_vec().into(), "input")?;
        library.each_symbol(|symbol| _ = super::outermost(symbol.name))?;
        let first_need = library.facts.needed.iter().take(1);
        let renames = first_need.map(|needed| (needed.clone(), "librenamed-at-length.so".to_owned())).collect();
        let edit = Edit { soname: "libnew.so".to_owned(), runpath: vec!["$ORIGIN".to_owned()], renames };
        let edited = library.edited(&edit);
        if !library.facts.is_macho {
            edited.as_ref().unwrap_or(&library).without_elf_symbols(true)?;
        }
        edited.map(drop)
    };
    run().is_ok()
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    fn survives_damage(compiler: &str) {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a.c"), "int puts(const char*); int f(void) { return puts(\"\"); }").unwrap();
        let script = format!("{compiler} a.c -o a.so");
        assert!(Command::new("sh").args(["-c", &script]).current_dir(&folder).status().unwrap().success());
        let sound = std::fs::read(folder.path().join("a.so")).unwrap();
        assert!(super::library(&sound));

        let words: Vec<usize> = (0..sound.len() - 8).step_by(4).filter(|at| sound[*at..at + 4] != [0; 4]).collect();
        let mut refused = 0;
        for seed in 0..3000 {
            let (mut random, mut bytes) = (fastrand::Rng::with_seed(seed), sound.clone());
            for _ in 0..random.usize(1..4) {
                let value = [0, 1, u64::MAX, 1 << 63, sound.len() as u64, random.u64(..4096), random.u64(..)]
                    [random.usize(..7)];
                let (at, width) = (words[random.usize(..words.len())], 1 << random.usize(..4));
                bytes[at..at + width].copy_from_slice(&value.to_le_bytes()[..width]);
            }
            bytes.truncate(if seed % 20 == 0 { random.usize(..sound.len()) } else { sound.len() });
            refused += usize::from(
                !std::panic::catch_unwind(|| super::library(&bytes)).unwrap_or_else(|_| panic!("seed {seed}")),
            );
        }
        assert!((100..2900).contains(&refused), "{refused} were refused");
    }

    #[test]
    fn a_damaged_library_never_panics() {
        survives_damage("cc -shared -fPIC -g");
    }

    #[test]
    #[ignore = "needs Clang and lld"]
    fn a_damaged_dylib_never_panics() {
        survives_damage(
            "clang -target arm64-apple-macos11 -fuse-ld=lld -nostdlib -dynamiclib \
             -Wl,-headerpad_max_install_names,-undefined,dynamic_lookup",
        );
    }
}
