//! The environment's overrides. `SDKPACK_<NAME>_X` is for one SDK, and wins over `SDKPACK_X`.

use crate::base::text::env;

pub(super) struct FetchSettings {
    package: Option<String>,
    /// Every variable that was read, for cargo to watch.
    read: Vec<String>,
}

impl FetchSettings {
    pub(super) fn new(package: Option<&str>) -> Self {
        Self { package: package.map(str::to_owned), read: vec!["SDKPACK_CACHE_DIR".to_owned()] }
    }

    pub(super) fn get(&mut self, setting: &str) -> Option<String> {
        self.get_with_variable(setting).map(|(_, value)| value)
    }

    /// The name of the variable that holds the setting, and its value.
    pub(super) fn get_with_variable(&mut self, setting: &str) -> Option<(String, String)> {
        self.read.extend(variables_for(self.package.as_deref(), setting));
        lookup(self.package.as_deref(), setting)
    }

    /// Cargo would store a watched value, and a mirror's URL may hold a password. The digest pins the result anyway.
    pub(super) fn mirror(&self) -> Option<String> {
        lookup(self.package.as_deref(), "MIRROR").map(|(_, value)| value)
    }

    pub(super) fn into_variables_read(self) -> Vec<String> {
        self.read
    }
}

/// The first variable that holds a setting, and its value.
pub(super) fn lookup(package: Option<&str>, setting: &str) -> Option<(String, String)> {
    variables_for(package, setting).into_iter().find_map(|variable| env(&variable).map(|value| (variable, value)))
}

fn variables_for(package: Option<&str>, setting: &str) -> Vec<String> {
    let general = format!("SDKPACK_{setting}");
    let Some(package) = package else { return vec![general] };
    let name = package.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    vec![format!("SDKPACK_{name}_{setting}"), general]
}

pub(super) fn is_on(value: &str) -> bool {
    !["0", "false", "no", "off"].contains(&value.to_lowercase().as_str())
}
