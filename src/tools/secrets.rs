//! Hides the secrets in a command line, before it is shown or stored.

use std::sync::LazyLock;

use regex::Regex;

/// Words that mark the name of a flag or a variable whose value is a secret.
const SECRET_WORDS: &str = "token|secret|passw|credential|key|auth";

/// Each pattern, and what stands in its place.
static RULES: LazyLock<[(Regex, &str); 8]> = LazyLock::new(|| {
    [
        // A password may hold a slash or an @, so all before the last @ goes.
        (r"([a-z][a-z0-9+.-]*://)\S*@".to_owned(), "$1<hidden>@"),
        (r"([a-z][a-z0-9+.-]*://[^\s?]*\?)\S*".to_owned(), "$1<hidden>"),
        (r"(--[\w-]*header=).*".to_owned(), "$1<hidden>"),
        (r"(--\w+_env=[\w.-]+=).*".to_owned(), "$1<hidden>"),
        (format!(r"(({SECRET_WORDS})[\w-]*=).*"), "$1<hidden>"),
        // A login, as curl takes it.
        (r"((?:^|\s)(?:-u\s*|--user=))[^\s:]+:[^\s:]\S*".to_owned(), "$1<hidden>"),
        // An HTTP header, and a flag with its value inside the script of `sh -c`.
        (format!(r"(({SECRET_WORDS}|cookie)[\w-]*: ).*"), "$1<hidden>"),
        (format!(r"(\s(--[\w-]*({SECRET_WORDS}|header)[\w-]*|--user|bearer)\s+).*"), "$1<hidden>"),
    ]
    .map(|(pattern, replacement)| (regex(&pattern), replacement))
});

fn regex(pattern: &str) -> Regex {
    Regex::new(&format!("(?is){pattern}")).expect("a valid pattern")
}

/// One argument, without the credentials and the query of a URL, or the value of a header, a token or a variable.
pub(crate) fn hide(argument: &str) -> String {
    let mut text = argument.to_owned();
    for (pattern, replacement) in &*RULES {
        text = pattern.replace_all(&text, *replacement).into_owned();
    }
    text
}

/// As [`hide`], also where a value stands apart from its flag.
pub(crate) fn hide_in_arguments(arguments: &[String]) -> Vec<String> {
    let mut shown = Vec::new();
    let mut previous = "";
    for argument in arguments {
        let is_value = previous.starts_with("--") && !previous.contains('=') && !argument.starts_with('-');
        // As curl takes a name and a password.
        let is_login = ["-u", "--user"].contains(&previous) && argument.contains(':');
        if is_login {
            shown.push("<hidden>".to_owned());
        } else if is_value {
            shown.push(hide_value(previous, argument));
        } else {
            shown.push(hide(argument));
        }
        previous = argument;
    }
    shown
}

fn hide_value(flag: &str, value: &str) -> String {
    let joined = hide(&format!("{flag}={value}"));
    joined.split_once('=').map_or("<hidden>", |(_, value)| value).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hidden(line: &str) -> String {
        hide_in_arguments(&shlex::split(line).unwrap()).join(" ")
    }

    #[test]
    fn secrets_are_hidden() {
        for (line, shown) in [
            ("--remote_cache=https://ci:a/b@c@cache.test/x", "--remote_cache=https://<hidden>@cache.test/x"),
            (
                "sh -c 'curl -u ci:hunter2 x' -uci:hunter2 --user=ci:hunter2",
                "sh -c curl -u <hidden> x -u<hidden> --user=<hidden>",
            ),
            ("curl https://example.test/a?sig=hunter2", "curl https://example.test/a?<hidden>"),
            ("--remote_header=x-id=hunter2 --bes_header x=hunter2", "--remote_header=<hidden> --bes_header <hidden>"),
            ("--repo_env=GH=hunter2 --action_env GH=hunter2", "--repo_env=GH=<hidden> --action_env GH=<hidden>"),
            ("--define api_token=hunter2 --password hunter2", "--define api_token=<hidden> --password <hidden>"),
            ("curl -H 'Authorization: Bearer hunter2'", "curl -H Authorization: <hidden>"),
            ("sh -c 'login --token hunter2'", "sh -c login --token <hidden>"),
        ] {
            assert_eq!(hidden(line), shown);
        }
    }

    #[test]
    fn ordinary_arguments_stay() {
        let line = "bazel build -c opt --config linux --repo_env=CC @repo//:keys -Iauth/include https://example.test/a";
        assert_eq!(hidden(line), line);
    }
}
