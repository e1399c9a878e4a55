//! Placement fields that are misspelt or at the wrong depth, and other mistakes that only a file can have.

use serde_json::Value;

use super::{Checker, Path, ProblemKind};
use crate::model::field_path::FieldPath;
use crate::model::json::Json;
use crate::model::text;
use crate::model::workload::{self, BUILT_IN, RawWorkload};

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

impl Checker {
    pub(super) fn misplaced_fields(&mut self, workload: &RawWorkload) {
        let template = Path::of_template(workload);
        let home = workload.spec_path("");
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
            self.invalid(&Path::Root("apiVersion"), &format!("unserved {written}"), fault, fix);
        }
    }

    fn strays(&mut self, path: &Path, parent: &Value, home: &FieldPath, is_home: bool) {
        for (name, _) in parent.entries().filter(|(name, _)| !(is_home && IN_POD_SPEC.contains(&name.as_str()))) {
            if self.is_full() {
                return;
            }
            let fix = match text::nearest(name, IN_POD_SPEC.into_iter().chain(IN_AFFINITY)) {
                Some(field) if IN_AFFINITY.contains(&field) => format!("It belongs at {home}.affinity.{field}."),
                Some(field) if is_home => format!("Did you mean {field}?"),
                Some(field) => format!("It belongs at {home}.{field}."),
                None => continue,
            };
            self.report(ProblemKind::MistakenField, &path.field(name), "unknown", "is not a field here", fix);
        }
    }
}
