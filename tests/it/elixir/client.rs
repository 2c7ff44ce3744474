//! Runs one case against both clients, so that they cannot drift apart.

use std::sync::LazyLock;

use crate::support::Project;

/// What `sdkpack fetch` runs in a test.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Client {
    Command,
    Elixir,
}

/// Makes two tests of each function that takes a [`Client`].
macro_rules! in_both_clients {
    ($($(#[$attribute:meta])* $case:ident,)*) => {$(
        mod $case {
            use crate::elixir::client::Client;

            #[test]
            $(#[$attribute])*
            fn command() {
                super::$case(Client::Command);
            }

            #[test]
            #[ignore = "needs Elixir"]
            fn elixir() {
                super::$case(Client::Elixir);
            }
        }
    )*};
}
pub(crate) use in_both_clients;

/// The folder of the package's compiled modules.
static MODULES: LazyLock<&str> = LazyLock::new(|| {
    let project = Project::empty().env("MIX_BUILD_PATH", concat!(env!("CARGO_TARGET_TMPDIR"), "/elixir"));
    project.ok(r#"cd "$REPO"/elixir && mix compile"#);
    concat!(env!("CARGO_TARGET_TMPDIR"), "/elixir/lib/sdkpack/ebin")
});

impl Client {
    /// For Elixir, this puts an `sdkpack` first on PATH that hands `fetch` to the package.
    pub fn of(self, project: Project) -> Project {
        if self == Self::Command {
            return project;
        }
        project.write("../client/sdkpack", include_str!("sdkpack.sh")).ok("chmod +x ../client/sdkpack");
        let path = format!("{}:{}", project.path("../client").display(), std::env::var("PATH").unwrap());
        project.env("PATH", &path).env("REAL_SDKPACK", env!("CARGO_BIN_EXE_sdkpack")).env("MODULES", &MODULES)
    }

    /// The demo's release in `dist/`.
    pub fn released(self) -> Project {
        self.of(crate::fetch::released())
    }
}
