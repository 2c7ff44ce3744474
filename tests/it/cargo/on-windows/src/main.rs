//! Makes one call of sdkpack's API, for the test that runs it under Wine.

use sdkpack::{Fetch, Progress, Result};

struct Notes;

impl Progress for Notes {
    fn note(&self, line: &str) {
        eprintln!("{line}");
    }
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    match arguments[..] {
        ["index", index] => println!("{}", Fetch::from_index(index).run(&Notes)?.dir().display()),
        ["url", url, digest] => println!("{}", Fetch::from_url(url, digest).run(&Notes)?.dir().display()),
        ["for-cargo", index] => drop(Fetch::from_index(index).for_cargo()?),
        _ => panic!("{arguments:?} is no call"),
    }
    Ok(())
}
