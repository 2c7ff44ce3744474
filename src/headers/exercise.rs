//! The tokens, the scanner and the macro expander on arbitrary bytes, for the fuzzer and for seeded tests.

use super::consumer::expanded_includes;
use super::macros::Macros;
use super::scan::scan;
use crate::tokens::JoinedText;

/// Panics if they do, or if a BOM and CRLF change what they find. Gives the number of includes.
pub fn header(bytes: &[u8]) -> usize {
    let found = scan(bytes);
    if !bytes.contains(&b'\r') && !bytes.starts_with(b"\xef\xbb\xbf") {
        let lines: Vec<&[u8]> = bytes.split(|byte| *byte == b'\n').collect();
        let windows = [b"\xef\xbb\xbf".to_vec(), lines.join(&b"\r\n"[..])].concat();
        assert_eq!(scan(&windows).includes, found.includes);
    }
    let text = JoinedText::of(bytes);
    assert!(text.lines().flatten().all(|token| !token.text.is_empty()));
    expanded_includes(bytes, &mut Macros::default());
    found.includes.len()
}

#[cfg(test)]
mod tests {
    #[test]
    fn token_soup_never_panics() {
        let tokens = "\n#include |\n#define |\n#if |\n#ifndef |\n#endif|\n#else|A|B|A(x)|B(...)|__VA_ARGS__|__VA_OPT__|(|)|,|#|##|\"|'|<|>|R\"x(|)x\"|/*|*/|//|\\|\n| |é|\u{a0}|1|__has_include(|%:";
        let tokens: Vec<&[u8]> = tokens.split('|').map(str::as_bytes).chain([&b"\xff"[..]]).collect();
        let mut includes = 0;
        for seed in 0..20_000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let soup: Vec<&[u8]> = (0..40).map(|_| tokens[random.usize(..tokens.len())]).collect();
            includes += super::header(&soup.concat());
        }
        assert!(includes > 1000);
    }
}
