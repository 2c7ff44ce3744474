//! Every reader and editor on arbitrary bytes, for the fuzzer and for seeded tests.

use std::path::Path;

use super::fitting::SymbolEdit;
use super::mangling::outermost;
use super::objects::{self, NewName, ObjectEdits, archive};
use super::repair::{LibraryNames, RepairJob};
use super::static_library::each_object;
use super::{Library, SymbolSet};
use crate::base::error::Result;
use crate::content::Content;
use crate::format::BinaryFormat;
use crate::input::manifest::Symbols;

/// Says whether the bytes came through as a library. Anything but a panic is a fair outcome.
pub fn library(bytes: &[u8]) -> bool {
    if archive::is_archive(bytes) {
        return static_library(&bytes.to_vec().into()).is_ok();
    }
    let Ok(library) = Library::read(bytes.to_vec().into(), "input") else { return false };
    let was_read = read_all(&library).is_ok();
    let was_repaired = repair(&library).is_ok();
    let was_fitted = fit(&library).is_ok() || library.facts.os.binary_format() != BinaryFormat::Elf;
    was_read && was_repaired && was_fitted
}

/// Renames some symbols of each member, and reads the result.
fn static_library(content: &Content) -> Result<()> {
    let rename =
        |name: &str| name.len().is_multiple_of(2).then(|| NewName { name: format!("{name}.1"), is_private: true });
    let edits = ObjectEdits {
        symbol: &rename,
        linker_set: &|name| Some(format!("{name}_1")),
        suffix: ".1",
        mark: Some("mark"),
        pulls: &["anchor".to_owned()],
        strips_debug_info: true,
    };
    let library = Library::read_static(content.clone(), "input", Vec::new())?;
    library.or_error(archive::index(content))?;
    library.or_error(each_object(content, |_, object| {
        object.outline()?;
        objects::parse(object.edited(&edits)?).map(drop)
    }))?;
    read_all(&library)
}

fn read_all(library: &Library) -> Result<()> {
    for set in [SymbolSet::Dynamic, SymbolSet::Hidden] {
        library.each_symbol_in(set, |symbol| {
            outermost(symbol.name);
        })?;
    }
    library.or_error(library.format.constants(&library.content))?;
    library.each_variable(|_| {})?;
    library.each_reference(|_| {})?;
    library.hazards()?;
    library.floors()?;
    Ok(())
}

/// Hides some exports, and gives all else a version. The result is then repaired, as in a pack.
fn fit(library: &Library) -> Result<()> {
    let edits = |name: &str, is_defined: bool| match library.facts.needed.first() {
        _ if is_defined && name.len().is_multiple_of(2) => SymbolEdit::Hide,
        _ if is_defined => SymbolEdit::Define { version: "NEW" },
        Some(library) => SymbolEdit::Need { library, version: "NEW" },
        None => SymbolEdit::Keep,
    };
    repair(&library.format.edit_symbols(library, "libnew.so", &edits)?)
}

fn repair(library: &Library) -> Result<()> {
    let first_need = library.facts.needed.iter().take(1);
    let names = LibraryNames {
        soname: "libnew.so".to_owned(),
        runpath: vec!["$ORIGIN".to_owned()],
        renames: first_need.map(|needed| (needed.clone(), "librenamed-at-length.so".to_owned())).collect(),
        ..LibraryNames::default()
    };
    let symbols = match library.facts.os.binary_format() {
        BinaryFormat::Elf | BinaryFormat::Pe => Symbols::Split,
        // This would need outside tools.
        BinaryFormat::MachO => Symbols::Keep,
    };
    let nowhere = Path::new("");
    library.format.repair(&RepairJob { library, path: nowhere, build_folder: nowhere, names, symbols })?;
    Ok(())
}

#[cfg(test)]
pub(super) mod tests {
    use std::panic::{RefUnwindSafe, catch_unwind};
    use std::process::Command;

    /// The files that a script makes of a.c, to be damaged.
    pub(crate) struct DamagedBuild(tempfile::TempDir);

    impl DamagedBuild {
        pub(crate) fn new(source: &str, script: &str) -> Self {
            let folder = tempfile::tempdir().unwrap();
            std::fs::write(folder.path().join("a.c"), source).unwrap();
            assert!(Command::new("sh").args(["-c", script]).current_dir(&folder).status().unwrap().success());
            Self(folder)
        }

        pub(crate) fn read(&self, name: &str) -> Vec<u8> {
            std::fs::read(self.0.path().join(name)).unwrap()
        }

        /// `accepts` must take the file as it is, and refuse some but not all of its damaged copies.
        pub(crate) fn survives(&self, name: &str, accepts: impl Fn(&[u8]) -> bool + RefUnwindSafe) {
            const ROUNDS: u64 = 3000;
            let sound = self.read(name);
            assert!(accepts(&sound), "{name}");
            // Most zeros are padding, where damage would test nothing.
            let places: Vec<usize> =
                (0..sound.len() - 8).step_by(2).filter(|at| sound[*at..at + 2] != [0; 2]).collect();
            let mut refused = 0;
            for seed in 0..ROUNDS {
                let bytes = damaged(&sound, &places, seed);
                let is_accepted = catch_unwind(|| accepts(&bytes)).unwrap_or_else(|_| panic!("{name}, seed {seed}"));
                refused += u64::from(!is_accepted);
            }
            assert!((100..ROUNDS - 100).contains(&refused), "{refused} copies of {name} were refused");
        }
    }

    /// Writes awkward numbers at a few of the `places`, and now and then cuts the file short.
    fn damaged(sound: &[u8], places: &[usize], seed: u64) -> Vec<u8> {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut bytes = sound.to_vec();
        for _ in 0..random.usize(1..4) {
            // The headers are a small part of the file, and deserve half of the damage.
            let reach = if random.bool() { places.len().min(250) } else { places.len() };
            let at = places[random.usize(..reach)];
            let values = [0, 1, u64::MAX, 1 << 31, 1 << 63, sound.len() as u64, random.u64(..1 << 16), random.u64(..)];
            let value = values[random.usize(..values.len())];
            let width = 1 << random.usize(..4);
            bytes[at..at + width].copy_from_slice(&value.to_le_bytes()[..width]);
        }
        if seed.is_multiple_of(20) {
            bytes.truncate(random.usize(..sound.len()));
        }
        bytes
    }

    fn survives_damage(compiler: &str) {
        let source = "int puts(const char*); int on; int f(void) { return on + puts(\"\"); }";
        DamagedBuild::new(source, &format!("{compiler} a.c -o a.so")).survives("a.so", super::library);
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

    fn archive_survives_damage(compiler: &str, archiver: &str) {
        let source = "int other(); inline int& count() { static int value = other(); return value; }\n\
            struct Part { Part() {} } part; int f() { return ++count(); }";
        let script = format!("{compiler} -x c++ -c a.c && {archiver} rc a.a a.o");
        DamagedBuild::new(source, &script).survives("a.a", super::library);
    }

    #[test]
    fn damage_to_an_archive_of_elf_objects_never_panics() {
        archive_survives_damage("cc -fPIC -g1", "ar");
    }

    #[test]
    #[ignore = "needs Clang"]
    fn damage_to_an_archive_of_mach_o_objects_never_panics() {
        archive_survives_damage("clang -target arm64-apple-macos11 -O1", "llvm-ar --format=darwin");
    }
}
