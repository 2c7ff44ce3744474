//! A CycloneDX 1.5 bill of materials. It has no time and no serial number, so that it is reproducible.

use serde_json::{Value, json};

use crate::format::{Provenance, to_json};
use crate::plan::{Plan, Repository};

fn component(repository: &Repository) -> Value {
    // The files are named as found. Guessing an SPDX identifier from their text could be wrong.
    let licenses: Vec<Value> = repository.licenses.keys().map(|path| json!({"license": {"name": path}})).collect();
    json!({"type": "library", "bom-ref": repository.name, "name": repository.name, "licenses": licenses})
}

pub(super) fn file(plan: &Plan<'_>, provenance: &Provenance, repositories: &[Repository]) -> String {
    let package = &plan.package;
    let (main, others): (Vec<&Repository>, Vec<&Repository>) =
        repositories.iter().partition(|repository| repository.is_main);
    let mut sdk = main.first().map_or_else(|| json!({}), |main| component(main));
    sdk["version"] = package.version.as_str().into();
    let target = package.target.to_string();
    let facts =
        [("target", Some(&target)), ("variant", package.variant.as_ref()), ("revision", provenance.revision.as_ref())];
    sdk["properties"] = facts
        .iter()
        .filter_map(|(name, value)| Some(json!({"name": format!("sdkpack:{name}"), "value": (*value)?})))
        .collect();
    to_json(&json!({
        "bomFormat": "CycloneDX",
        "specVersion": "1.5",
        "version": 1,
        "metadata": {"component": sdk, "tools": {"components": [{"type": "application", "name": "sdkpack"}]}},
        "components": others.iter().map(|other| component(other)).collect::<Vec<_>>(),
        "dependencies": [{"ref": package.name, "dependsOn": others.iter().map(|other| &other.name).collect::<Vec<_>>()}],
    }))
}
