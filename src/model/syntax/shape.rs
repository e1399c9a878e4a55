//! The fields and types of everything that placement reads.

use serde_json::{Value, json};

use super::{Checker, Path, ProblemKind};
use crate::model::json::Json;
use crate::model::well_known::{PREFERRED, REQUIRED};
use crate::model::workload::{self, RawWorkload};
use crate::model::{Departure, Edit, FieldPath, misspelling, quantity, text};

type FieldShapes = &'static [(&'static str, Shape)];

#[derive(Clone, Copy)]
enum Shape {
    Text,
    Flag,
    Int32,
    Int64,
    Quantity,
    List(&'static Shape),
    Map(&'static Shape),
    /// A map that has the listed fields and no others.
    Closed(FieldShapes),
    /// A map that has the listed fields, and others that are not ours to judge.
    Open(FieldShapes),
}

use Shape::*;

const TEXTS: Shape = List(&Text);
const LABELS: Shape = Map(&Text);
const REQUIREMENTS: Shape = List(&Closed(&[("key", Text), ("operator", Text), ("values", TEXTS)]));
const SELECTOR: Shape = Closed(&[("matchLabels", LABELS), ("matchExpressions", REQUIREMENTS)]);
const NODE_TERM: Shape = Closed(&[("matchExpressions", REQUIREMENTS), ("matchFields", REQUIREMENTS)]);
const NODE_AFFINITY: Shape = Closed(&[
    (REQUIRED, Closed(&[("nodeSelectorTerms", List(&NODE_TERM))])),
    (PREFERRED, List(&Closed(&[("weight", Int32), ("preference", NODE_TERM)]))),
]);
const POD_TERM: Shape = Closed(&[
    ("labelSelector", SELECTOR),
    ("topologyKey", Text),
    ("namespaces", TEXTS),
    ("namespaceSelector", SELECTOR),
    ("matchLabelKeys", TEXTS),
    ("mismatchLabelKeys", TEXTS),
]);
const POD_AFFINITY: Shape = Closed(&[
    (REQUIRED, List(&POD_TERM)),
    (PREFERRED, List(&Closed(&[("weight", Int32), ("podAffinityTerm", POD_TERM)]))),
]);
const TOLERATION: Shape =
    Closed(&[("key", Text), ("operator", Text), ("value", Text), ("effect", Text), ("tolerationSeconds", Int64)]);
const SPREAD: Shape = Closed(&[
    ("maxSkew", Int32),
    ("topologyKey", Text),
    ("whenUnsatisfiable", Text),
    ("labelSelector", SELECTOR),
    ("minDomains", Int32),
    ("nodeAffinityPolicy", Text),
    ("nodeTaintsPolicy", Text),
    ("matchLabelKeys", TEXTS),
]);
const AFFINITY: Shape =
    Closed(&[("nodeAffinity", NODE_AFFINITY), ("podAffinity", POD_AFFINITY), ("podAntiAffinity", POD_AFFINITY)]);
const PLACEMENT: Shape = Open(&[
    ("nodeName", Text),
    ("nodeSelector", LABELS),
    ("affinity", AFFINITY),
    ("tolerations", List(&TOLERATION)),
    ("topologySpreadConstraints", List(&SPREAD)),
]);

const RESOURCES: Shape =
    Closed(&[("requests", Map(&Quantity)), ("limits", Map(&Quantity)), ("claims", List(&Open(&[])))]);
const CONTAINERS: Shape =
    List(&Open(&[("resources", RESOURCES), ("ports", List(&Open(&[("containerPort", Int32), ("hostPort", Int32)])))]));
const METADATA: (&str, Shape) =
    ("metadata", Open(&[("name", Text), ("namespace", Text), ("labels", LABELS), ("annotations", LABELS)]));
const POD_SPEC: Shape = Open(&[
    ("containers", CONTAINERS),
    ("initContainers", CONTAINERS),
    ("resources", RESOURCES),
    ("overhead", Map(&Quantity)),
    ("volumes", List(&Open(&[]))),
    ("hostNetwork", Flag),
    ("priorityClassName", Text),
    ("runtimeClassName", Text),
    ("schedulerName", Text),
]);
const TEMPLATE: Shape = Open(&[METADATA, ("spec", POD_SPEC)]);
const CONTROLLER: Shape = Open(&[
    METADATA,
    ("spec", Open(&[("paused", Flag), ("suspend", Flag), ("selector", Open(&[("matchLabels", LABELS)]))])),
]);

impl Shape {
    fn fields(self) -> FieldShapes {
        match self {
            Closed(fields) | Open(fields) => fields,
            List(item) => item.fields(),
            _ => &[],
        }
    }

    /// The path to a field of this name that belongs somewhere inside this shape.
    fn route_to(self, name: &str) -> Option<String> {
        let holds = |(_, shape): &&(&str, Shape)| shape.fields().iter().any(|(field, _)| *field == name);
        let nearby = self.fields().iter().find(holds).map(|(field, _)| (*field).to_owned());
        nearby.or_else(|| {
            self.fields().iter().find_map(|(field, shape)| Some(format!("{field}.{}", shape.route_to(name)?)))
        })
    }
}

impl Checker {
    pub(super) fn types(&mut self, workload: &RawWorkload) {
        let template = Path::of_template(workload);
        if !matches!(workload.kind, workload::Kind::Pod | workload::Kind::Custom) {
            self.shape(&Path::Root(""), workload.object, CONTROLLER, ProblemKind::Unreadable);
        }
        if let Some(path) = workload.replicas_path
            && workload.operated_group().is_none()
        {
            match workload.group.and_then(|group| group.replicas_path.as_ref()) {
                Some(path) => {
                    self.shape(&Path::Built(path), path.find(workload.object), Int32, ProblemKind::Unreadable)
                }
                None => self.shape(&Path::Root(path), workload.object.at(path), Int32, ProblemKind::Unreadable),
            }
        }
        self.shape(&template, workload.template, TEMPLATE, ProblemKind::Unreadable);
        if workload.pod_spec().is_null() && self.problems.is_empty() && workload.kind != workload::Kind::Custom {
            let fix = "Check its indentation.";
            self.report(ProblemKind::Unreadable, &template.field("spec"), "required", "is missing", fix);
        }
        self.shape(&template.field("spec"), workload.pod_spec(), PLACEMENT, ProblemKind::WrongType);
    }

    fn shape(&mut self, path: &Path, value: &Value, shape: Shape, kind: ProblemKind) {
        if self.is_full() {
            return;
        }
        let wanted = match (shape, value) {
            (_, Value::Null) | (Text, Value::String(_)) | (Flag, Value::Bool(_)) => return,
            (Int32, _) if value.integer().is_some_and(|n| i32::try_from(n).is_ok()) => return,
            (Int64, _) if value.integer().is_some() => return,
            (Quantity, _) if quantity::thousandths(value).is_some() => return,
            (List(shape), Value::Array(items)) => {
                for (index, item) in items.iter().enumerate() {
                    self.shape(&path.index(index), item, *shape, kind);
                }
                return;
            }
            (Map(shape), Value::Object(map)) => {
                for (key, item) in map {
                    self.shape(&path.field(key), item, *shape, kind);
                }
                return;
            }
            (Closed(fields) | Open(fields), Value::Object(map)) => {
                for (name, item) in map {
                    match fields.iter().find(|(field, _)| field == name) {
                        Some((_, inner)) => self.shape(&path.field(name), item, *inner, kind),
                        None if matches!(shape, Closed(_)) => self.unknown_field(&path.field(name), name, item, shape),
                        None => {}
                    }
                }
                return;
            }
            (Text, _) => "a string",
            (Flag, _) => "true or false",
            (Int32, _) => "a 32-bit integer",
            (Int64, _) => "an integer",
            (Quantity, _) => "a quantity",
            (List(_), _) => "a list",
            (Map(_) | Closed(_) | Open(_), _) => "a map",
        };
        let check = if value.is_array() || value.is_object() { "type".into() } else { format!("type {value}") };
        let fault = format!("must be {wanted}, not {}", describe(value));
        // 1GB may be meant for a thousand megabytes, or for 1,024.
        let is_guess = matches!(shape, Quantity) && !value.text().to_lowercase().contains('i');
        let departure = if is_guess { Departure::Guess } else { Departure::Correction };
        self.report(kind, path, &check, fault, fix_for_type(shape, value))
            .proposing_all(departure, |path| edits_for_type(path, shape, value));
        self.mistyped.push(path.build());
    }

    fn unknown_field(&mut self, path: &Path, name: &str, value: &Value, parent: Shape) {
        if self.is_full() {
            return;
        }
        let names = || parent.fields().iter().map(|(field, _)| *field);
        let mut kind = ProblemKind::MistakenField;
        // Where the field goes, from its parent.
        let mut destination = None;
        let mut departure = Departure::Correction;
        let is_label = value.is_string() && names().any(|field| field == "matchLabels");
        let fix = match (parent.route_to(name), text::nearest(name, names())) {
            _ if name == "nodeAntiAffinity" => "Use nodeAffinity, with the operator NotIn or DoesNotExist.".into(),
            (Some(route), _) => {
                destination = Some(FieldPath::of(&route).field(name));
                format!("It belongs under {route}.")
            }
            (None, Some(field)) => {
                (destination, departure) = (Some(FieldPath::of(field)), misspelling::departure(name, field));
                format!("Did you mean {field}?")
            }
            _ if PLACEMENT.fields().iter().any(|(field, _)| *field == name) => "It belongs in the pod's spec.".into(),
            _ => {
                kind = ProblemKind::UnknownField;
                destination = is_label.then(|| FieldPath::of("matchLabels").key(name));
                format!("The fields here are {}.", names().collect::<Vec<_>>().join(", "))
            }
        };
        self.report(kind, path, "unknown", "is not a field here", fix).proposing(departure, |from| {
            let to = from.split_last()?.0.join(destination?.steps());
            Some(Edit::Move { from, to })
        });
    }
}

fn describe(value: &Value) -> String {
    match value {
        Value::Bool(flag) => format!("the boolean {flag}"),
        Value::Number(number) => format!("the number {number}"),
        Value::String(string) => format!("the string {}", text::quoted(string)),
        Value::Array(_) => "a list".into(),
        Value::Object(_) | Value::Null => "a map".into(),
    }
}

fn edits_for_type(path: FieldPath, shape: Shape, value: &Value) -> Option<Vec<Edit>> {
    // A nodeSelector is written as if it were a label selector.
    if let (Text, Value::Object(labels)) = (shape, value)
        && path.split_last()?.1.name()? == "matchLabels"
    {
        return Some(labels.keys().map(|key| Edit::Move { from: path.key(key), to: path.sibling(key) }).collect());
    }
    Some(vec![Edit::Set(path, retyped(shape, value)?)])
}

/// The value in the shape that it should have, where it is clear what that is.
fn retyped(shape: Shape, value: &Value) -> Option<Value> {
    match (shape, value) {
        (Text, Value::Bool(_) | Value::Number(_)) => Some(value.to_string().into()),
        (Flag, Value::String(text)) => text.parse::<bool>().ok().map(Into::into),
        (Int32 | Int64, Value::String(text)) => text.parse::<i64>().ok().map(Into::into),
        (Quantity, Value::String(text)) => {
            let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.')?);
            let unit = unit.trim().to_ascii_uppercase();
            let prefix = ["IB", "I", "B"].into_iter().find_map(|ending| unit.strip_suffix(ending))?;
            matches!(prefix, "K" | "M" | "G" | "T").then(|| format!("{number}{prefix}i").into())
        }
        (List(Text), Value::String(_) | Value::Number(_)) | (List(Closed(_) | Open(_)), Value::Object(_)) => {
            Some(json!([value]))
        }
        (Map(Text), Value::String(labels)) => {
            let pairs = labels.split(',').map(|label| label.split_once(['=', ':']));
            pairs.map(|pair| pair.map(|(key, value)| (key.trim(), value.trim()))).collect()
        }
        (Closed(&[(only, _)]), Value::Array(items)) if items.iter().all(|item| item[only].is_null()) => {
            Some(json!({only: value}))
        }
        (Map(_) | Closed(_) | Open(_), Value::Array(items)) if items.iter().all(Value::is_object) => {
            let fields = Vec::from_iter(items.iter().flat_map(Json::entries));
            let joined: serde_json::Map<_, _> =
                fields.iter().map(|&(key, value)| (key.clone(), value.clone())).collect();
            (joined.len() == fields.len()).then_some(joined.into())
        }
        _ => None,
    }
}

fn fix_for_type(shape: Shape, value: &Value) -> String {
    match (shape, value) {
        (Text, Value::Bool(_)) => {
            "Put it in quotes: unquoted, YAML reads true, false, yes, no, on, off, y and n as booleans.".into()
        }
        (Text, Value::Number(_)) => "Put it in quotes.".into(),
        (Text, Value::Object(_)) => "Give a single value, or put those entries one level up.".into(),
        (Text, _) => "Give a single value.".into(),
        (Flag | Int32 | Int64, Value::String(_)) => "Write it without quotes.".into(),
        (Flag, _) => "Write true or false.".into(),
        (Int32 | Int64, _) => "Give a whole number in that range.".into(),
        (Quantity, _) => "Write it like 500m, 2 or 512Mi.".into(),
        (List(_), _) => "Start each item with \"- \".".into(),
        (Closed(&[(only, _)]), _) => format!("Put it under {only}."),
        _ => "Write it as \"key: value\" lines, without \"- \".".into(),
    }
}
