//! A CycloneDX 1.5 bill of materials. It has no time and no serial number, so that it is reproducible.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::{Value, json};

use crate::format::{Provenance, Target, to_json};
use crate::input::origin::Origin;
use crate::library::Bundled;
use crate::plan::licenses::spdx;
use crate::plan::{Plan, Repository};

#[derive(Serialize)]
struct Component {
    #[serde(rename = "type")]
    kind: &'static str,
    #[serde(rename = "bom-ref")]
    reference: String,
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    purl: Option<String>,
    licenses: Vec<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    properties: Vec<Value>,
}

pub(super) fn file(plan: &Plan<'_>, provenance: &Provenance, repositories: &[Repository]) -> String {
    let main = repositories.iter().find(|repository| repository.is_main);
    let mut components: Vec<Component> =
        repositories.iter().filter(|other| !other.is_main).map(of_repository).collect();
    components.extend(main.and_then(|main| main.origin.as_ref()).map(of_wheel));
    components.extend(plan.bundle.members.iter().map(|member| of_library(member, plan.package.target)));
    let references: Vec<&String> = components.iter().map(|component| &component.reference).collect();
    let sdk = Component {
        version: Some(plan.package.version.clone()),
        properties: properties(plan, provenance),
        ..Component::new(&plan.package.name, None, main.map(licenses_of).unwrap_or_default())
    };
    to_json(&json!({
        "bomFormat": "CycloneDX",
        "specVersion": "1.5",
        "version": 1,
        "metadata": {"component": sdk, "tools": {"components": [{"type": "application", "name": "sdkpack"}]}},
        "components": components,
        "dependencies": [{"ref": plan.package.name, "dependsOn": references}],
    }))
}

impl Component {
    fn new(name: &str, origin: Option<&Origin>, licenses: Vec<Value>) -> Self {
        Self {
            kind: "library",
            reference: name.to_owned(),
            name: name.to_owned(),
            version: origin.map(|origin| origin.version.clone()),
            purl: origin.map(Origin::purl),
            licenses,
            properties: Vec::new(),
        }
    }
}

fn of_repository(repository: &Repository) -> Component {
    Component::new(&repository.name, repository.origin.as_ref(), licenses_of(repository))
}

/// A library's file says nothing reliable of its version or its licence.
fn of_library(member: &Bundled, target: Target) -> Component {
    let path = format!("{}/{}", target.binary_format().library_folder(), member.file);
    let properties = vec![json!({"name": "sdkpack:path", "value": path})];
    Component { reference: path, properties, ..Component::new(&member.file, None, Vec::new()) }
}

fn of_wheel(wheel: &Origin) -> Component {
    let named = wheel.license_name.as_deref().and_then(spdx::of_name);
    let license = wheel.license_expression.as_deref().or(named).map(|expression| match spdx::of_name(expression) {
        Some(id) => json!({"license": {"id": id}}),
        None => json!({"expression": expression}),
    });
    // The SDK often has the wheel's name, and references must differ.
    Component { reference: wheel.purl(), ..Component::new(&wheel.name, Some(wheel), license.into_iter().collect()) }
}

/// Each file by its path in the SDK, then the identifiers of those that are known.
fn licenses_of(repository: &Repository) -> Vec<Value> {
    let files = repository.licenses.keys().map(|path| json!({"license": {"name": path}}));
    let ids: BTreeSet<&str> = repository.licenses.values().filter_map(|real| spdx::of_file(real)).collect();
    files.chain(ids.into_iter().map(|id| json!({"license": {"id": id}}))).collect()
}

fn properties(plan: &Plan<'_>, provenance: &Provenance) -> Vec<Value> {
    let facts = [
        ("target", Some(plan.package.target.to_string())),
        ("variant", plan.package.variant.clone()),
        ("revision", provenance.revision.clone()),
    ];
    let stated = facts.into_iter().filter_map(|(name, value)| Some((name, value?)));
    stated.map(|(name, value)| json!({"name": format!("sdkpack:{name}"), "value": value})).collect()
}
