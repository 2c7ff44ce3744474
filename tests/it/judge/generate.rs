//! Writes a header, a library and a consumer from a seed. Each case stands in a namespace of its own, such as `case7`.

use std::fmt::Write;

use fastrand::Rng;

const NUMBERS: [&str; 7] = ["char", "short", "int", "unsigned", "long", "float", "double"];
const CASES_PER_SEED: usize = 64;

/// What a case's change may do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Harmless,
    /// It is a break exactly if the consumer stops working.
    Exact,
    /// It may be called a break although this consumer gets away with it.
    Binary,
    Source,
}

#[derive(Clone)]
pub struct Case {
    pub construct: String,
    pub effect: Effect,
    /// The header, the library and the consumer.
    pub parts: [String; 3],
}

pub fn cases(random: &mut Rng) -> Vec<Case> {
    let constructs: Vec<&str> = include_str!("constructs.cc").split("// == ").skip(1).collect();
    let case =
        |_| if random.u8(..3) == 0 { layout(random) } else { written(random.choice(&constructs).unwrap(), random) };
    (0..CASES_PER_SEED).map(case).collect()
}

fn written(construct: &str, random: &mut Rng) -> Case {
    let (title, text) = construct.split_once('\n').unwrap();
    let (header, rest) = text.split_once("// -- library\n").unwrap();
    let (library, consumer) = rest.split_once("// -- consumer\n").unwrap();
    let effect = match title.split_once(' ').unwrap().1 {
        "harmless" => Effect::Harmless,
        "binary" => Effect::Binary,
        _ => Effect::Source,
    };
    let [a, b] = [(); 2].map(|()| random.choice(NUMBERS).unwrap());
    let header = format!("typedef {a} A; typedef {b} B;\n{header}");
    Case { construct: title.to_owned(), effect, parts: [header, library.to_owned(), consumer.to_owned()] }
}

/// A struct of which one field changes. Both sides have the compiler describe it, and must agree.
fn layout(random: &mut Rng) -> Case {
    let mut fields: Vec<[String; 2]> = (0..random.usize(1..7)).map(|index| field(index, random)).collect();
    let changed = random.usize(..fields.len());
    let otherwise = match random.u8(..4) {
        0 => [String::new(), String::new()],
        // GCC and Clang disagree on an attribute before an anonymous union.
        1 if !fields[changed][0].starts_with("union") => [
            format!("__attribute__((aligned({}))) {}", 1 << random.u8(..5), fields[changed][0]),
            fields[changed][1].clone(),
        ],
        _ => field(changed, random),
    };
    for (text, otherwise) in fields[changed].iter_mut().zip(otherwise) {
        *text = format!("\n#if CHANGED\n{otherwise}\n#else\n{text}\n#endif\n");
    }
    let [members, probes] = [0, 1].map(|part| fields.iter().map(|field| field[part].as_str()).collect::<String>());
    let packing = random.choice(["", "", "", ", 1", ", 2", ", 4"]).unwrap();
    // Under `#pragma pack`, GCC and Clang place it differently, so `diff` calls it a break even where nothing moves.
    let is_aligned_bit_field = fields[changed][0].contains("aligned") && fields[changed][1].contains("BITS");
    let packing = if is_aligned_bit_field { "" } else { packing };
    let base = random.choice(["", "", ": Empty", ": Padded"]).unwrap();
    let header = format!(
        "struct Empty {{}}; struct Padded {{ Padded() {{}} int i; char c; }};\n#pragma pack(push{packing})\n\
         struct S {base} {{ {members} }};\n#pragma pack(pop)\nstd::string of_library(S*);\n"
    );
    let describe =
        format!("static std::string describe() {{ S s; std::string text = SIZES(S);\n{probes} return text; }}\n");
    let library = format!("{describe}std::string of_library(S*) {{ return describe(); }}");
    let consumer = format!("{describe}bool works() {{ return of_library(nullptr) == describe(); }}");
    Case { construct: "layout".to_owned(), effect: Effect::Exact, parts: [header, library, consumer] }
}

/// Its declaration, and the statement that describes it.
fn field(index: usize, random: &mut Rng) -> [String; 2] {
    let (name, ty) = (format!("f{index}"), random.choice(NUMBERS).unwrap());
    let declaration = match random.u8(..8) {
        0 | 1 => {
            let (ty, bits) = random.choice([("unsigned char", 8), ("unsigned", 32), ("unsigned long", 64)]).unwrap();
            return [format!("{ty} {name} : {};", random.u8(1..=bits)), format!("BITS({name})")];
        }
        2 => format!("{ty} {name}[{}];", random.u8(1..4)),
        3 => format!("union {{ {ty} {name}; }};"),
        4 => format!("{ty} (*{name})(int);"),
        5 => format!("{} {name};", random.choice(["Empty", "Padded"]).unwrap()),
        _ => format!("{ty} {name};"),
    };
    [declaration, format!("PLACE({name})")]
}

/// One of the three parts of all `cases`, each with `CHANGED` replaced by its condition.
pub fn source(cases: &[Case], part: usize, conditions: &[&str]) -> String {
    let mut text =
        if part == 0 { "#pragma once\n#include <time.h>\n#include <string>\n" } else { include_str!("describe.h") }
            .to_owned();
    for (index, (case, condition)) in cases.iter().zip(conditions).enumerate() {
        let body = case.parts[part].replace("CHANGED", condition);
        // A compiler then names the case in each of its errors.
        let line = if part == 2 { format!("#line 1 \"case{index}\"\n") } else { String::new() };
        writeln!(text, "{line}namespace case{index} {{\n{body}\n}}").unwrap();
    }
    if part == 2 {
        let runs: String = (0..cases.len()).map(|index| format!("run({index}, case{index}::works); ")).collect();
        writeln!(text, "#line 1 \"main\"\nint main() {{ {runs}}}").unwrap();
    }
    text
}
