//! The groups of pods that one custom resource makes.

use std::cell::LazyCell;
use std::fmt;
use std::ops::Not;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::expression::{Expression, ObjectScope};
use super::kind::{CustomKind, GroupForm};
use super::overrides::Override;
use super::templates::pod_templates;
use super::traced::{FieldSource, Traced, json_size};
use crate::model::claim;
use crate::model::field_path::{FieldPath, Step};
use crate::model::json::Json;
use crate::model::labels::Labels;
use crate::model::mask::Mask;
use crate::model::selector::{Operator, Requirement, Selector};
use crate::model::text::nearest;
use crate::model::well_known::matches_pattern;

/// The most groups that one object may have, since each gets a dry run.
const MAX_GROUPS: usize = 256;
/// By how much the groups may outgrow their object, since each of them may repeat one large field.
const MAX_REPEATED_BYTES: usize = 1 << 20;
/// What findings call the parts that have no one field in the object, until [`PodGroup::written_at`] translates them.
const PREDICTED_TEMPLATE: &str = "template";
const CLAIMS: &str = "spec.volumeClaimTemplates";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct PodGroup {
    /// The group's name in the object, or else its path, by which an update finds the group's earlier self.
    pub name: String,
    /// Messages have to name the group, because the object can have others.
    pub needs_name: bool,
    pub path: FieldPath,
    /// The pod template that the operator will make, as far as the object says.
    pub template: Value,
    pub template_path: FieldPath,
    pub replicas: u64,
    pub replicas_path: Option<FieldPath>,
    /// The group's replicas are what an autoscaler of the object sets.
    pub is_scaled: bool,
    pub makes_replica_sets: bool,
    /// Templates of the claims that each pod gets.
    pub claims: Value,
    /// The labels that the operator puts on the pods, whatever the template says, and finds the pods by.
    labels: Value,
    except_labels: Value,
    /// The labels hold the object's name, so no other object's pods have them.
    pub labels_name_object: bool,
    /// The names of the controllers of the group's pods, with `?` for any character.
    owners: Vec<String>,
    /// Patterns of further label keys that the operator adds, with values that we cannot tell.
    unknown_labels: Vec<String>,
    pub runs_in_turns: bool,
    pub runs_alone: bool,
    pub is_suspended: bool,
    pub has_finished: bool,
    /// How the pods may differ from the prediction, with the field that raises the doubt.
    pub doubt: Option<(GroupDoubt, String)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub overrides: Vec<Override>,
    /// Only the selectors and the sizes that the author wrote can be relied on.
    #[serde(skip_serializing_if = "Not::not")]
    pub is_unrecorded: bool,
    /// The template as far as it is no guess, where that is not all of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template_without_guesses: Option<Value>,
    /// The operator's own settings may give a container the sizes that it lacks.
    #[serde(skip_serializing_if = "Not::not")]
    pub supplies_sizes: bool,
    sources: Vec<FieldSource>,
}

/// How the pods may differ from the predicted ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum GroupDoubt {
    /// The pods may ask more of a node, so a fit does not hold, and nor does a denial for a skew.
    Narrowed,
    /// The pods get their placement from another object, so only their size is known.
    Inherited,
    /// The pods may differ in any way.
    Changed,
    /// The kind's description seems to name the wrong field, so the pods may have more than we see.
    Misread,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PodGroups {
    pub groups: Vec<PodGroup>,
    pub shortfalls: Vec<GroupShortfall>,
}

/// Why an object may make pods besides those of its groups.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum GroupShortfall {
    NothingAt(String),
    /// A pod template that the description of its kind does not reach.
    Undescribed(String),
    TooManyGroups,
}

impl fmt::Display for GroupShortfall {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NothingAt(path) => write!(f, "it has no pod template at {path}"),
            Self::Undescribed(path) => write!(f, "the description of its kind leaves out the pod template at {path}"),
            Self::TooManyGroups => {
                write!(f, "it has more than {MAX_GROUPS} groups of pods, or they repeat more than 1 MiB of it")
            }
        }
    }
}

impl PodGroups {
    pub fn of(kind: &CustomKind, object: &Value) -> Self {
        let mut found = Self::default();
        let most_bytes = LazyCell::new(|| json_size(object) + MAX_REPEATED_BYTES);
        let mut bytes = 0;
        for form in &kind.pods {
            let places = form.path.find(object, MAX_GROUPS + 1);
            if places.is_empty() && !form.optional && !form.path.meets_empty_list(object) {
                let path = ObjectScope::new(object, form.path.clone()).evaluate(&form.template).path;
                found.shortfalls.push(GroupShortfall::NothingAt(path.unwrap_or_else(|| form.path.to_path()).into()));
            }
            for (path, place) in places {
                if place.is_array() && !form.template.is_field() {
                    found.shortfalls.push(GroupShortfall::NothingAt(path.to_path().into()));
                    continue;
                }
                let mut scope = ObjectScope::new(object, path);
                let copies = scope.evaluate(&form.copies).scalar().replicas().unwrap_or(1);
                if (found.groups.len() + found.shortfalls.len()) as u64 + copies > MAX_GROUPS as u64 {
                    return Self::too_many();
                }
                for copy in 0..copies {
                    scope.copy = copy;
                    scope.group_name = scope.text(&form.name).filter(|name| !name.is_empty());
                    let template = scope.evaluate(&form.template);
                    let claims = scope.evaluate(&form.claims);
                    bytes += template.size() + claims.size();
                    if bytes > MAX_REPEATED_BYTES && bytes > *most_bytes {
                        return Self::too_many();
                    }
                    match PodGroup::of(kind, form, &scope, template, claims) {
                        Ok(group) => found.add(group),
                        Err(_) if form.optional => {}
                        Err(shortfall) => found.shortfalls.push(shortfall),
                    }
                }
            }
        }
        // A path that has missed says enough, and a well-known kind is described from its whole schema.
        if !kind.is_well_known && found.shortfalls.is_empty() {
            let paths = pod_templates(object).into_iter().map(|path| path.to_path());
            let undescribed = paths.filter(|path| !found.groups.iter().any(|group| group.reads(path)));
            found.shortfalls = undescribed.map(|path| GroupShortfall::Undescribed(path.into())).collect();
        }
        found
    }

    fn too_many() -> Self {
        Self { groups: Vec::new(), shortfalls: vec![GroupShortfall::TooManyGroups] }
    }

    /// An update finds a group's earlier self by its name, so a repeated one is numbered.
    fn add(&mut self, mut group: PodGroup) {
        let is_taken = |name: &String| self.groups.iter().any(|other| other.name == *name);
        if is_taken(&group.name) {
            let mut numbered = (2..).map(|number: usize| format!("{} {number}", group.name));
            group.name = numbered.find(|name| !is_taken(name)).unwrap_or_default();
        }
        self.groups.push(group);
    }

    /// A copy with only what the mask keeps of each template.
    pub fn masked(&self, template: Mask) -> Self {
        let mask = |group: &PodGroup| PodGroup {
            template: template.apply(&group.template),
            template_without_guesses: group.template_without_guesses.as_ref().map(|sure| template.apply(sure)),
            claims: claim::TEMPLATE.apply(&group.claims),
            ..group.clone()
        };
        Self { groups: self.groups.iter().map(mask).collect(), shortfalls: self.shortfalls.clone() }
    }
}

impl PodGroup {
    fn of(
        kind: &CustomKind,
        form: &GroupForm,
        scope: &ObjectScope,
        template: Traced,
        claims: Traced,
    ) -> Result<Self, GroupShortfall> {
        let own_path = if form.template.is_field() { template.path.clone() } else { None };
        let path = if scope.path.0.is_empty() { own_path.clone().unwrap_or_default() } else { scope.path.to_path() };
        if !template.is_set() {
            return Err(GroupShortfall::NothingAt(template.path.unwrap_or(path).into()));
        }
        let template_path = own_path.clone().unwrap_or_else(|| PREDICTED_TEMPLATE.into());
        let mut sources = Vec::new();
        template.add_sources(&template_path, None, &mut sources);
        claims.add_sources(&CLAIMS.into(), None, &mut sources);

        let replicas = scope.evaluate(&form.replicas);
        let count = replicas.scalar().replicas();
        let first_that_holds = |conditions: &[Expression]| {
            let holding = conditions.iter().map(|condition| scope.evaluate(condition)).find(|value| value.holds());
            holding.map(|value| value.path.unwrap_or_else(|| path.clone()))
        };
        let unreadable_count = if replicas.is_set() && count.is_none() { replicas.path.clone() } else { None };
        let inherited = form.inherits_unless.iter().map(|field| scope.evaluate(field)).find(|value| !value.holds());
        let misread = if kind.is_well_known {
            None
        } else if own_path.is_some() && is_no_template(template.scalar()) {
            own_path
        } else {
            replicas.path.clone().filter(|path| !replicas.is_set() && is_misspelt(scope.object, path))
        };
        let doubts = [
            (GroupDoubt::Changed, first_that_holds(&form.not_judged_if).or(unreadable_count)),
            (GroupDoubt::Inherited, inherited.map(|value| value.path.unwrap_or_default())),
            (GroupDoubt::Narrowed, first_that_holds(&form.may_not_fit_if)),
            (GroupDoubt::Misread, misread),
        ];
        let holds_count = |path: &FieldPath| {
            replicas.path.as_ref() == Some(path) && path.find(scope.object).replicas().is_none_or(|n| Some(n) == count)
        };
        let overrides = form.overridden_if.iter().filter_map(|(aspect, conditions)| {
            let field = first_that_holds(conditions)?;
            Some(Override { aspect: *aspect, is_set: !field.find(scope.object).is_null(), field: field.into() })
        });
        let template = template.to_value();
        let without_guesses = ObjectScope { takes_guesses: false, ..scope.clone() };
        let without_guesses = kind.is_unrecorded.then(|| without_guesses.evaluate(&form.template).to_value());
        let name = scope.group_name.clone();
        let place = if scope.copy == 0 { path.to_string() } else { format!("{path} {}", scope.copy) };
        Ok(Self {
            needs_name: name.is_some() || kind.pods.len() > 1 || form.path.passes_through_list(),
            name: name.unwrap_or(place),
            template_without_guesses: without_guesses.filter(|sure| *sure != template),
            template,
            overrides: overrides.collect(),
            is_unrecorded: kind.is_unrecorded,
            supplies_sizes: form.supplies_sizes,
            template_path,
            replicas: count.unwrap_or(1),
            is_scaled: kind.scale_path.as_ref().is_some_and(holds_count),
            replicas_path: replicas.path,
            makes_replica_sets: kind.makes_replica_sets,
            claims: claims.to_value(),
            labels: labels(scope, &form.labels),
            labels_name_object: form.labels.reads_name(),
            owners: form.owners.iter().filter_map(|owner| scope.text(owner)).collect(),
            except_labels: labels(scope, &form.except_labels),
            unknown_labels: form.unknown_labels.clone(),
            runs_in_turns: form.runs_in_turns,
            runs_alone: first_that_holds(&form.runs_alone_if).is_some(),
            is_suspended: first_that_holds(&form.suspended_if).is_some(),
            has_finished: first_that_holds(&form.finished_if).is_some(),
            doubt: doubts.into_iter().find_map(|(doubt, field)| Some((doubt, field?.into()))),
            path,
            sources,
        })
    }

    /// Whether any of the group's template comes from this field of the object, from one above it or from one below.
    fn reads(&self, path: &FieldPath) -> bool {
        let mut written_at = self.sources.iter().map(|source| &source.written_at).chain([&self.template_path]);
        written_at.any(|own| !own.is_empty() && path.below(own).or(own.below(path)).is_some())
    }

    pub fn labels(&self) -> Labels {
        Labels::read(&self.labels)
    }

    /// The selector of the group's pods, if the kind's description gives labels.
    pub fn selector(&self) -> Option<Selector> {
        let mut selector = Selector::of(&self.labels());
        let except = self.except_labels.entries();
        selector.0.extend(except.map(|(key, value)| Requirement::one(key, Operator::NotIn, value.text())));
        (!selector.0.is_empty()).then_some(selector)
    }

    pub fn selects(&self, labels: &Labels) -> bool {
        let has = |(key, value): (&String, &Value)| labels.get(key).is_some_and(|own| own == value.text());
        self.labels.entries().all(has) && !self.except_labels.entries().any(has)
    }

    /// Whether a controller of this name may be one that the operator has made for `object_name`.
    pub fn may_be_run_by(&self, owner: &str, object_name: &str) -> bool {
        if self.owners.is_empty() {
            return owner.strip_prefix(object_name).is_some_and(|suffix| suffix.is_empty() || suffix.starts_with('-'));
        }
        let agrees = |(wanted, own): (u8, u8)| wanted == b'?' || wanted == own;
        self.owners.iter().any(|pattern| pattern.len() == owner.len() && pattern.bytes().zip(owner.bytes()).all(agrees))
    }

    /// Whether the operator may give its pods this label.
    pub fn may_add_label(&self, key: &str) -> bool {
        self.unknown_labels.iter().any(|pattern| matches_pattern(pattern, key))
    }

    pub fn has_doubt(&self, doubt: GroupDoubt) -> bool {
        self.doubt.as_ref().is_some_and(|(own, _)| *own == doubt)
    }

    /// The field of the object behind a field of the predicted template or claims. Any other path stays as it is.
    pub fn written_at(&self, field: &FieldPath) -> FieldPath {
        if field.below(&self.template_path).is_none() && field.below(&CLAIMS.into()).is_none() {
            return field.clone();
        }
        let above = self.sources.iter().filter_map(|source| Some((source, field.below(&source.field)?)));
        match (above.min_by_key(|(_, rest)| rest.len()), self.set_below(field)) {
            (Some((source, _)), _) if source.is_derived => source.written_at.clone(),
            (Some((source, rest)), _) if self.is_all_from(field, &source.written_at) => source.written_at.join(rest),
            (_, below) => below.unwrap_or(&self.path).clone(),
        }
    }

    /// Like [`Self::written_at`], but only where the resource has a field of the very same shape.
    pub fn editable_at(&self, field: &FieldPath) -> Option<FieldPath> {
        if field.below(&self.template_path).is_none() && field.below(&CLAIMS.into()).is_none() {
            return Some(field.clone());
        }
        let above = self.sources.iter().filter_map(|source| Some((source, field.below(&source.field)?)));
        let (source, rest) = above.min_by_key(|(_, rest)| rest.len())?;
        (!source.is_derived && self.is_all_from(field, &source.written_at)).then(|| source.written_at.join(rest))
    }

    fn sources_below(&self, field: &FieldPath) -> impl Iterator<Item = &FieldPath> {
        let is_below = move |source: &&FieldSource| source.field.below(field).is_some_and(|rest| !rest.is_empty());
        self.sources.iter().filter(|source| source.is_set).filter(is_below).map(|source| &source.written_at)
    }

    /// Whether no part under a field is written outside this place.
    fn is_all_from(&self, field: &FieldPath, written_at: &FieldPath) -> bool {
        self.sources_below(field).all(|other| other.below(written_at).is_some())
    }

    /// Where the parts under a field are written, if that is one place.
    fn set_below(&self, field: &FieldPath) -> Option<&FieldPath> {
        let mut below = self.sources_below(field);
        let first = below.next()?;
        below.all(|other| other.below(first).is_some()).then_some(first)
    }
}

/// Whether a map has other fields and no `spec`, as happens where a template's path ends one level off.
fn is_no_template(value: &Value) -> bool {
    value["spec"].is_null() && value.entries().any(|(name, _)| name != "metadata" && name != "spec")
}

/// Whether the object has a field of nearly this name in the same place.
fn is_misspelt(object: &Value, path: &FieldPath) -> bool {
    let [above @ .., Step::Field(name) | Step::Key(name)] = path.steps() else { return false };
    let parent = FieldPath::default().join(above).find(object);
    let counts = parent.entries().filter(|(_, value)| value.is_number());
    nearest(name, counts.map(|(key, _)| key.as_str())).is_some()
}

/// Evaluates a map of labels, whose values are text whatever they were made from.
fn labels(scope: &ObjectScope, expression: &Expression) -> Value {
    let labels = scope.evaluate(expression).to_value();
    let as_text = |value: &Value| if value.is_string() { value.clone() } else { json!(value.to_string()) };
    labels.entries().map(|(key, value)| (key.as_str(), as_text(value))).collect()
}
