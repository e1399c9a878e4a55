//! Placement fields that are misspelt or at the wrong depth, and other mistakes that only a file can have.

use serde_json::Value;

use super::{Checker, Path, ProblemKind};
use crate::model::field_path::FieldPath;
use crate::model::json::Json;
use crate::model::workload::{self, BUILT_IN, RawWorkload};
use crate::model::{Departure, Edit, misspelling, text};

const IN_POD_SPEC: [&str; 8] = [
    "nodeName",
    "nodeSelector",
    "affinity",
    "tolerations",
    "topologySpreadConstraints",
    "priorityClassName",
    "runtimeClassName",
    "schedulerName",
];
const IN_AFFINITY: [&str; 3] = ["nodeAffinity", "podAffinity", "podAntiAffinity"];

/// The pod's spec.
struct Home {
    path: FieldPath,
    /// Where the user's own object has it.
    shown: FieldPath,
}

impl Checker {
    pub(super) fn misplaced_fields(&mut self, workload: &RawWorkload) {
        let template = Path::of_template(workload);
        let home = Home { shown: workload.spec_path(""), path: workload.template_field().field("spec") };
        self.api_version(workload);
        let spec = template.field("spec");
        self.strays(&spec, workload.pod_spec(), &home, true);
        for list in ["containers", "initContainers"] {
            for (index, container) in workload.pod_spec()[list].items().iter().enumerate() {
                self.strays(&spec.field(list).index(index), container, &home, false);
            }
        }
        self.strays(&template, workload.template, &home, false);
        self.strays(&template.field("metadata"), &workload.template["metadata"], &home, false);
        // Outside its template, a custom kind may have fields of these names.
        if !matches!(workload.kind, workload::Kind::Custom | workload::Kind::Pod) {
            let ancestors = workload.template_path.match_indices('.').map(|(end, _)| &workload.template_path[..end]);
            for path in ancestors.chain([""]) {
                self.strays(&Path::Root(path), workload.object.at(path), &home, false);
            }
        }
    }

    fn api_version(&mut self, workload: &RawWorkload) {
        let written = workload.object["apiVersion"].text();
        if let Some(served) = BUILT_IN.iter().find(|known| known.kind == workload.kind && known.api_version != written)
        {
            let fault = format!("is {}, under which Kubernetes serves no {}", text::quoted(written), served.name);
            let fix = format!("Use {}.", served.api_version);
            self.invalid(&Path::Root("apiVersion"), &format!("unserved {written}"), fault, fix)
                .set(Departure::Correction, served.api_version);
        }
    }

    fn strays(&mut self, path: &Path, parent: &Value, home: &Home, is_home: bool) {
        for (name, _) in parent.entries().filter(|(name, _)| !(is_home && IN_POD_SPEC.contains(&name.as_str()))) {
            if self.is_full() {
                return;
            }
            let Some(field) = text::nearest(name, IN_POD_SPEC.into_iter().chain(IN_AFFINITY)) else { continue };
            let route = if IN_AFFINITY.contains(&field) { FieldPath::of("affinity") } else { FieldPath::default() };
            let fix = if is_home && route.is_empty() {
                format!("Did you mean {field}?")
            } else {
                format!("It belongs at {}.", home.shown.join(route.steps()).field(field))
            };
            let to = home.path.join(route.steps()).field(field);
            self.report(ProblemKind::MistakenField, &path.field(name), "unknown", "is not a field here", fix)
                .proposing(misspelling::departure(name, field), |from| Some(Edit::Move { from, to }));
        }
    }
}
