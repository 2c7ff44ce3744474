//! What `plan` shows: what an SDK would hold, what it leaves out, and what each part weighs.
//!
//! A [`Summary`] is the command's JSON, and also the data of its HTML page.

mod costs;
mod headers;
mod libraries;

use serde::Serialize;

use self::costs::PublicCost;
pub(crate) use self::headers::HeaderOrigin;
use self::headers::{Dropped, KeptHeader, Remap};
pub(crate) use self::libraries::{Estimate, ExportTally, NamespaceTally, PlannedLibrary};
use crate::base::error::Result;
use crate::base::finding::Finding;
use crate::format::{Flags, Package};
use crate::headers::{Amount, IncludeStep};
use crate::plan::Plan;

#[derive(Serialize)]
pub(crate) struct Summary {
    #[serde(flatten)]
    pub package: Package,
    pub kept: Amount,
    pub dropped: Amount,
    pub origins: Vec<HeaderOrigin>,
    pub remaps: Vec<Remap>,
    pub public: Vec<PublicCost>,
    pub headers: Vec<KeptHeader>,
    pub dropped_headers: Vec<Dropped>,
    /// Includes that are not in the tree, and that the check decides on. System names are left out.
    pub unresolved: Vec<IncludeStep>,
    pub libraries: Vec<PlannedLibrary>,
    pub flags: Flags,
    pub findings: Vec<Finding>,
}

impl Summary {
    pub(crate) fn of(plan: &Plan<'_>, estimate: Estimate) -> Result<Self> {
        let (libraries, dropped_headers) = rayon::join(|| libraries::of(plan, estimate), || headers::dropped(plan));
        let headers = headers::kept(plan);
        let origins = headers::by_origin(&headers, &dropped_headers);
        Ok(Self {
            package: plan.package.clone(),
            kept: origins.iter().map(|origin| origin.kept).sum(),
            dropped: origins.iter().map(|origin| origin.dropped).sum(),
            origins,
            remaps: headers::remaps(plan),
            public: costs::of_public_headers(&plan.headers.graph),
            headers,
            dropped_headers,
            unresolved: headers::unresolved(plan),
            libraries: libraries?,
            flags: plan.flags.clone(),
            findings: plan.findings.clone(),
        })
    }
}
