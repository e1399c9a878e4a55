//! What is known of the custom kinds: the well-known table, and what the administrator adds in the same form.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::{Arc, LazyLock};

use serde::Deserialize;
use serde_json::Value;

use super::expression::{Expression, FieldReference};
use super::overrides::Aspect;
use super::path::PathPattern;
use crate::model::field_path::{FieldPath, Step};
use crate::model::json::Json;
use crate::model::names::is_dns_subdomain;
use crate::model::syntax::{self, ProblemKind};
use crate::model::workload::{Kind, RawWorkload};

/// The built-in table of kinds, which a test shows to parse.
static WELL_KNOWN: LazyLock<Arc<[CustomKind]>> = LazyLock::new(|| {
    let table: Vec<CustomKind> = serde_saphyr::from_str(include_str!("well_known.yaml")).unwrap_or_default();
    table.into_iter().map(|kind| CustomKind { is_well_known: true, ..kind }).collect()
});

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Entry")]
pub struct CustomKind {
    pub group: String,
    pub kind: String,
    /// The kind's plural, which a flag does not give.
    pub resource: Option<String>,
    pub is_well_known: bool,
    /// The field that the kind's `scale` subresource sets.
    pub scale_path: Option<FieldPath>,
    /// The kind keeps its revisions in ReplicaSets, as a Deployment does, and adds nothing to its one template.
    pub makes_replica_sets: bool,
    /// The description follows the operator's source, and has not been held against the pods that it makes.
    pub is_unrecorded: bool,
    pub(super) pods: Vec<GroupForm>,
}

/// How one group of pods, or one for each item of a list, follows from an object.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub(super) struct GroupForm {
    pub path: PathPattern,
    pub optional: bool,
    pub copies: Expression,
    pub name: Expression,
    pub template: Expression,
    pub replicas: Expression,
    pub claims: Expression,
    pub labels: Expression,
    pub except_labels: Expression,
    pub unknown_labels: Vec<String>,
    pub owners: Vec<Expression>,
    pub runs_in_turns: bool,
    pub runs_alone_if: Vec<Expression>,
    pub suspended_if: Vec<Expression>,
    pub finished_if: Vec<Expression>,
    pub may_not_fit_if: Vec<Expression>,
    pub not_judged_if: Vec<Expression>,
    pub overridden_if: BTreeMap<Aspect, Vec<Expression>>,
    pub supplies_sizes: bool,
    pub inherits_unless: Option<Expression>,
}

impl GroupForm {
    /// A mistake in the description, which would otherwise be blamed on each resource or leave it unchecked.
    fn mistake(&self) -> Option<String> {
        if self.template == Expression::Unset {
            return Some("each item needs a template".into());
        }
        if matches!(&self.replicas, Expression::Literal(Value::String(_)) | Expression::Text(_)) {
            return Some("replicas has to be a number, a function, or a field such as $(size)".into());
        }
        let template = &self.template.literal_parts();
        if let Some((stray, _)) = template.entries().find(|(name, _)| *name != "metadata" && *name != "spec") {
            return Some(format!("a template has only metadata and spec, and {stray} belongs under one of them"));
        }
        let workload = RawWorkload {
            kind: Kind::Custom,
            kind_name: "",
            namespace: "",
            object: &Value::Null,
            group: None,
            template,
            template_path: "template",
            replicas_path: None,
        };
        let problems = syntax::check(&workload, true);
        let certain = [ProblemKind::WrongType, ProblemKind::Unreadable, ProblemKind::MistakenField];
        let problem = problems.iter().find(|problem| certain.contains(&problem.kind))?;
        Some(format!("{} {}. {}", problem.path, problem.fault, problem.fix))
    }
}

/// A kind as it is written, with either `templatePath` or `pods`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Entry {
    group: String,
    kind: String,
    resource: Option<String>,
    template_path: Option<String>,
    replicas_path: Option<String>,
    scale_path: Option<FieldPath>,
    #[serde(default)]
    makes_replica_sets: bool,
    #[serde(default)]
    unrecorded: bool,
    #[serde(default)]
    pods: Vec<GroupForm>,
}

impl TryFrom<Entry> for CustomKind {
    type Error = String;

    fn try_from(entry: Entry) -> Result<Self, String> {
        let Entry { group, kind, resource, scale_path, makes_replica_sets, unrecorded: is_unrecorded, pods, .. } =
            entry;
        if let (Some(template), true) = (&entry.template_path, pods.is_empty()) {
            let replicas = entry.replicas_path.as_deref().filter(|path| !path.is_empty());
            return Ok(Self { resource, is_unrecorded, ..Self::of_paths(&group, &kind, template, replicas)? });
        }
        if entry.template_path.is_some() || entry.replicas_path.is_some() || pods.is_empty() {
            return Err(format!("{kind} needs either templatePath, perhaps with replicasPath, or pods"));
        }
        if !group.is_empty() && !is_dns_subdomain(&group) {
            return Err(format!(
                "the group of {kind} has to be in lower case and without a version, such as example.com"
            ));
        }
        if let Some(mistake) = pods.iter().find_map(GroupForm::mistake) {
            return Err(format!("in the pods of {kind}, {mistake}"));
        }
        let has_one_template =
            matches!(&pods[..], [only] if only.template.is_field() && !only.path.passes_through_list());
        if makes_replica_sets && !has_one_template {
            return Err(format!("{kind} can have makesReplicaSets only with one template, taken whole from a field"));
        }
        Ok(Self { group, kind, resource, is_well_known: false, scale_path, makes_replica_sets, is_unrecorded, pods })
    }
}

impl FromStr for CustomKind {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut parts = text.split(':').map(|part| part.trim_start_matches('.'));
        match (parts.next().and_then(|name| name.split_once('/')), parts.next(), parts.next(), parts.next()) {
            (Some((group, kind)), Some(template), replicas, None) if !template.is_empty() && !kind.contains('/') => {
                Self::of_paths(group, kind, template, replicas.filter(|path| !path.is_empty()))
            }
            _ => Err("expected GROUP/KIND:TEMPLATE_PATH[:REPLICAS_PATH], such as \
                example.com/Worker:spec.template:spec.replicas"
                .into()),
        }
    }
}

impl CustomKind {
    /// Both paths start at the root of the object. Where they pass through the same list, they mean the same item.
    fn of_paths(group: &str, kind: &str, template: &str, replicas: Option<&str>) -> Result<Self, String> {
        let template = PathPattern::try_from(template.to_owned())?;
        let end_of_lists =
            |path: &PathPattern| path.0.iter().rposition(|step| *step == Step::Each).map_or(0, |at| at + 1);
        let (base, rest) = template.0.split_at(end_of_lists(&template));
        let mut form = GroupForm {
            path: PathPattern(base.to_vec()),
            template: Expression::Field(FieldReference::Relative(0, PathPattern(rest.to_vec()))),
            ..GroupForm::default()
        };
        let mut scale_path = None;
        if let Some(text) = replicas {
            let path = PathPattern::try_from(text.to_owned())?;
            let (shared, own) = path.0.split_at(end_of_lists(&path));
            let below = base
                .strip_prefix(shared)
                .ok_or_else(|| format!("{text} is in other lists than {}", template.to_path()))?;
            let ups = below.iter().filter(|step| matches!(step, Step::Field(_))).count();
            form.replicas = Expression::Field(FieldReference::Relative(ups, PathPattern(own.to_vec())));
            scale_path = (!path.passes_through_list()).then(|| path.to_path());
        }
        Ok(Self {
            group: group.into(),
            kind: kind.into(),
            resource: None,
            is_well_known: false,
            scale_path,
            makes_replica_sets: !template.passes_through_list(),
            is_unrecorded: false,
            pods: vec![form],
        })
    }

    /// The resource with its group, such as `rollouts.argoproj.io`.
    pub fn full_name(&self) -> String {
        format!("{}.{}", self.resource.as_deref().unwrap_or(&self.kind), self.group)
    }

    pub fn is_served_as(&self, group: &str, plural: &str) -> bool {
        self.group == group && self.resource.as_deref().is_none_or(|own| own == plural)
    }

    fn is(&self, group: &str, kind: &str) -> bool {
        self.group == group && self.kind == kind
    }
}

#[derive(Clone, Debug)]
pub struct CustomKinds(Arc<[CustomKind]>);

impl Default for CustomKinds {
    fn default() -> Self {
        Self(WELL_KNOWN.clone())
    }
}

impl CustomKinds {
    /// The well-known kinds with the administrator's, whose entries for one kind add up and replace its well-known one.
    pub fn with(own: impl IntoIterator<Item = CustomKind>) -> Self {
        let mut kinds: Vec<CustomKind> = Vec::new();
        for entry in own {
            let Some(known) = kinds.iter_mut().find(|known| known.is(&entry.group, &entry.kind)) else {
                kinds.push(entry);
                continue;
            };
            known.scale_path = known.scale_path.take().or(entry.scale_path);
            known.is_unrecorded |= entry.is_unrecorded;
            for form in entry.pods {
                if !known.pods.contains(&form) {
                    known.pods.push(form);
                    known.makes_replica_sets = false;
                }
            }
        }
        for known in WELL_KNOWN.iter() {
            if !kinds.iter().any(|own| own.is(&known.group, &known.kind)) {
                kinds.push(known.clone());
            }
        }
        Self(kinds.into())
    }

    /// A copy without the well-known kinds of these names, as the chart's `wellKnownKinds` has them.
    pub fn without(&self, names: &[String]) -> Self {
        let stays = |known: &&CustomKind| !known.is_well_known || !names.contains(&known.full_name());
        Self(self.iter().filter(stays).cloned().collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = &CustomKind> {
        self.0.iter()
    }

    pub fn find(&self, group: &str, kind: &str) -> Option<&CustomKind> {
        self.iter().find(|known| known.is(group, kind))
    }
}
