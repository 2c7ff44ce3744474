//! Writes a C++ use of each symbol, compiles them all, and asks the linker which it misses.

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::Value;

use crate::support::{Project, column};

/// How many of the symbols that the step does not name are tried.
const SAMPLE: usize = 300;

/// With a compiler for another target, the step `api` is the only one that runs.
const OTHER_COMPILER: &str = "aarch64-linux-gnu-g++";

/// Packs the project, holds the step's verdict against the linker's, and gives the symbols that the step names.
pub fn judge(title: &str, project: &Project, pack_flags: &str, compiler: &str) -> Vec<String> {
    project.pack(&format!("--no-check {pack_flags}"));
    let named = missing(&project.json(&format!("sdkpack verify ../dist/*.tar.gz --compiler {OTHER_COMPILER}")));
    let unnamed: Vec<String> = all_needs(project).into_iter().filter(|symbol| !named.contains(symbol)).collect();
    let sample: Vec<String> = unnamed.iter().step_by(unnamed.len().div_ceil(SAMPLE).max(1)).cloned().collect();

    let linked = link_uses(project, &[named.clone(), sample.clone()].concat(), compiler);
    let false_alarms: Vec<&String> = named.iter().filter(|symbol| !linked.undefined.contains(*symbol)).collect();
    let overlooked: Vec<&String> = sample.iter().filter(|symbol| linked.undefined.contains(*symbol)).collect();
    let called = |symbols: &[String]| symbols.iter().filter(|symbol| linked.called.contains(*symbol)).count();
    println!(
        "| {title} | {} | {} ({} called) | {} | {} ({} called) | {} |",
        named.len() + unnamed.len(),
        named.len(),
        called(&named),
        false_alarms.len(),
        sample.len(),
        called(&sample),
        overlooked.len()
    );
    assert!(false_alarms.is_empty() && overlooked.is_empty(), "false: {false_alarms:#?}\noverlooked: {overlooked:#?}");
    named
}

fn missing(output: &Value) -> Vec<String> {
    let step = output["steps"].as_array().unwrap().iter().find(|step| step["step"] == "api").unwrap();
    column(&step["details"]["missing"], "symbol")
}

/// What the step names if the same headers come with an empty library.
fn all_needs(project: &Project) -> Vec<String> {
    let sdk = project.json_file("../sdk/sdkpack.json");
    project.library("../sdk/libempty.so", "", "");
    let manifest = format!(
        "package = {{ name = 'empty', version = '1' }}\nlibrary.path = 'libempty.so'\nfindings.allow = ['not-exported']\n\
         headers = {{ public = {}, include-dirs = ['include'] }}\nconsumer = {{ std = {}, defines = {} }}\n\
         check.compilers = ['{OTHER_COMPILER}']",
        sdk["public_headers"], sdk["flags"]["std"], sdk["flags"]["defines"]
    );
    project.write("../sdk/sdkpack.toml", manifest);
    missing(&project.json("sdkpack pack ../sdk/sdkpack.toml --out ../empty"))
}

struct Linked {
    /// Those that C++ code used. The others, such as virtual tables, were asked for by their symbols.
    called: BTreeSet<String>,
    undefined: BTreeSet<String>,
}

/// One line of the source, which tries to use one symbol.
struct Attempt {
    symbol: String,
    code: String,
}

fn link_uses(project: &Project, symbols: &[String], compiler: &str) -> Linked {
    project.write("../symbols", symbols.join("\n") + "\n");
    let names = project.out("c++filt <../symbols");
    let mut attempts = Vec::new();
    for (symbol, name) in symbols.iter().zip(names.lines()) {
        for expression in expressions(name) {
            attempts.push(Attempt { symbol: symbol.clone(), code: expression.as_function(attempts.len()) });
        }
    }
    let called: BTreeSet<String> =
        compile(project, attempts, compiler).into_iter().map(|attempt| attempt.symbol).collect();

    let references: String =
        symbols.iter().filter(|symbol| !called.contains(*symbol)).map(|symbol| format!(".quad {symbol}\n")).collect();
    project.write("../rest.s", format!(".data\n.globl main\nmain:\n{references}"));
    let libraries =
        "$(PKG_CONFIG_PATH=../sdk/lib/pkgconfig pkg-config --libs $(basename ../sdk/lib/pkgconfig/*.pc .pc))";
    // What the SDK leaves to the system, such as libgmp, is for the consumer to link.
    let of_system = r"$(readelf -d ../sdk/lib/*.so* 2>/dev/null | grep -oP 'Shared library: \[\K[^]]+' | sed s/^/-l:/)";
    let linker = "-fuse-ld=lld -Wl,--no-demangle,--warn-unresolved-symbols,--error-limit=0";
    let said =
        project.run(&format!("{compiler} ../uses.o ../rest.s {libraries} {of_system} {linker} -o ../uses")).stderr;
    // A hidden symbol that is missing is an error even so.
    let errors = Vec::from_iter(said.lines().filter(|line| line.starts_with("ld.lld: error:")));
    assert!(errors.iter().all(|line| line.contains("undefined hidden symbol")), "{errors:#?}");
    let undefined = Regex::new(r"undefined (?:hidden )?symbol: (\S+)").unwrap();
    let undefined: BTreeSet<String> = undefined.captures_iter(&said).map(|found| found[1].to_owned()).collect();
    // Clang calls a destructor by its name for base classes where the two are the same code.
    let also_complete = undefined.iter().map(|symbol| symbol.replace("D2Ev", "D1Ev"));
    Linked { called, undefined: also_complete.chain(undefined.iter().cloned()).collect() }
}

/// Drops the attempts that the compiler refuses until the rest make `../uses.o`, and gives those.
fn compile(project: &Project, mut attempts: Vec<Attempt>, compiler: &str) -> Vec<Attempt> {
    let sdk = project.json_file("../sdk/sdkpack.json");
    let headers: String =
        sdk["public_headers"].as_array().unwrap().iter().map(|name| format!("#include {name}\n")).collect();
    let (headers, std) = match sdk["flags"]["std"].as_str().unwrap() {
        std if std.contains("++") => (headers, std),
        _ => (format!("extern \"C\" {{\n{headers}}}\n"), "c++17"),
    };
    let defines: Vec<&str> = sdk["flags"]["defines"].as_array().unwrap().iter().filter_map(Value::as_str).collect();
    let defines: String = defines.iter().map(|define| format!(" '-D{define}'")).collect();
    let limit = if compiler.contains("clang") { "-ferror-limit=0" } else { "" };
    let command = format!(
        "{compiler} -std={std} {defines} {limit} -w -fPIC -fno-access-control -I../sdk/include -c ../uses.cc -o ../uses.o"
    );
    let mention = Regex::new(r"attempt:(\d+):").unwrap();
    loop {
        let lines: String = attempts.iter().map(|attempt| format!("{}\n", attempt.code)).collect();
        project.write("../uses.cc", format!("{headers}template <class T> T fake();\n#line 1 \"attempt\"\n{lines}"));
        let run = project.run(&command);
        if run.code == Some(0) {
            return attempts;
        }
        let refused: BTreeSet<usize> =
            mention.captures_iter(&run.stderr).map(|found| found[1].parse().unwrap()).collect();
        assert!(!refused.is_empty(), "{run}");
        let numbered = (1..).zip(attempts);
        attempts = numbered.filter(|(line, _)| !refused.contains(line)).map(|(_, attempt)| attempt).collect();
    }
}

/// C++ in which `fake<A>()...` stands for arguments of the types in `parameters`.
struct Expression {
    text: String,
    parameters: String,
}

impl Expression {
    fn as_function(&self, number: usize) -> String {
        let Self { text, parameters } = self;
        format!("template <class... A> void use{number}() {{ {text}; }} template void use{number}<{parameters}>();")
    }
}

/// The ways in which a demangled name might be used. Only the compiler knows whether its scope is a class.
fn expressions(demangled: &str) -> Vec<Expression> {
    let name = demangled.replace("[abi:cxx11]", "");
    let function =
        Regex::new(r"^((?:([\w:]+)::)?(~?\w+|operator(?:\(\)|[^\w\s(]+)))\((.*)\)( const)?( &&| &)?$").unwrap();
    let Some(parts) = function.captures(&name) else {
        let is_plain = name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == ':');
        let address = Expression { text: format!("auto volatile address = &({name})"), parameters: String::new() };
        return if is_plain { vec![address] } else { Vec::new() };
    };
    let part = |index: usize| parts.get(index).map_or("", |part| part.as_str());
    let (whole, scope, last) = (part(1), part(2), part(3));
    let object = format!("fake<{scope}{}{}>()", part(5), if part(6).is_empty() { "&" } else { part(6) });
    let callees = if scope.rsplit("::").next() == Some(last) {
        vec![format!("::new {scope}")]
    } else if scope.is_empty() {
        vec![format!("({whole})")]
    } else {
        vec![format!("({whole})"), format!("{object}.::{whole}")]
    };
    let parameters = part(4).trim_end_matches(", ...");
    callees
        .iter()
        .map(|callee| Expression { text: format!("{callee}(fake<A>()...)"), parameters: parameters.to_owned() })
        .collect()
}
