//! Walks the objects of a snapshot, or of what `kubectl get` wrote.

use std::cell::LazyCell;
use std::sync::mpsc;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::header::HEADER_FIELD;
use super::input_error::InputError;
use super::json_list::{self, Outline};
use super::manifests::flatten;
use super::replica::Replica;
use super::stencil::Stencil;
use super::text_file::TextFile;
use super::yaml::spans::Spans;
use super::yaml::{self, Document};
use crate::cluster::kinds::pod::KIND as POD;
use crate::model::{FieldPath, Json, Mask, Step};

const BOOLEAN_WORDS: [&str; 6] = ["y", "n", "yes", "no", "on", "off"];
/// The fields under which every value is text.
const TEXT_FIELDS: [&str; 6] = ["labels", "matchLabels", "nodeSelector", "selector", "value", "values"];

pub struct Item<'a> {
    pub api_version: &'a str,
    pub kind: &'a str,
    /// Parses the item as far as a mask reaches.
    pub parse: &'a dyn Fn(Mask) -> Result<Value>,
    /// Set if the item is a replica of the pod before it.
    pub replica: Option<Replica<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct TypeMeta {
    api_version: String,
    kind: String,
}

/// Adds every object to what `start` makes, and returns that, with the header if the file has one.
pub fn collect<T>(
    file: &TextFile,
    start: impl Fn() -> T,
    add: impl Fn(&mut T, Item) -> Result<()>,
) -> Result<(T, Value)> {
    let mut collected = start();
    if let Some(header) = each_in_json(file, &mut |item| add(&mut collected, item)) {
        return Ok((collected, header?));
    }
    collected = start();
    let header = each_in_yaml(file, &mut |item| add(&mut collected, item))?;
    Ok((collected, header))
}

/// `None` if the file turns out not to be one JSON List. Another thread finds the items while this one reads them.
fn each_in_json(file: &TextFile, each: &mut dyn FnMut(Item) -> Result<()>) -> Option<Result<Value>> {
    let (sender, batches) = mpsc::channel();
    std::thread::scope(|scope| {
        let splitting = scope.spawn(|| json_list::split(&file.text, sender));
        let list = LazyCell::new(|| splitting.join().ok().flatten());
        let read = each_item(file, batches.into_iter().flatten(), &|| list.as_ref(), each);
        let Outline { kind, header, .. } = list.as_ref()?;
        let list_itself = Item { api_version: "", kind, parse: &|_| Ok(Value::Null), replica: None };
        Some(read.and_then(|()| each(list_itself)).map(|()| header.clone()))
    })
}

/// `list` waits for the end of the file.
fn each_item<'a, 'list>(
    file: &TextFile,
    items: impl Iterator<Item = &'a str>,
    list: &dyn Fn() -> Option<&'list Outline>,
    each: &mut dyn FnMut(Item) -> Result<()>,
) -> Result<()> {
    let mut stencil: Option<Stencil> = None;
    for text in items {
        let offset = text.as_ptr().addr() - file.text.as_ptr().addr();
        let unreadable = |error| file.error_at(offset, format!("this item cannot be read: {error}"));
        let parse = &|mask: Mask| Ok(mask.parse(text).map_err(unreadable)?);
        if let Some(replica) = stencil.as_ref().and_then(|stencil| stencil.replica_in(text)) {
            each(Item { api_version: POD.api_version, kind: POD.name, parse, replica: Some(replica) })?;
            continue;
        }
        let own: TypeMeta = serde_json::from_str(text).map_err(unreadable)?;
        let (api_version, kind) = match own.kind.is_empty().then(list).flatten() {
            Some(list) => (&*list.api_version, list.kind.trim_end_matches("List")),
            None => (&*own.api_version, &*own.kind),
        };
        stencil = if (api_version, kind) == (POD.api_version, POD.name) { Stencil::of_pod(text) } else { None };
        each(Item { api_version, kind, parse, replica: None })?;
    }
    Ok(())
}

fn each_in_yaml(file: &TextFile, each: &mut dyn FnMut(Item) -> Result<()>) -> Result<Value> {
    let mut header = Value::Null;
    let mut errors: Vec<anyhow::Error> = Vec::new();
    let mut rest = Vec::new();
    let mut take = |mut document: Document| {
        restore_words(&mut document.value, &document.spans, &file.text, false);
        errors.extend(document.duplicates.first().map(|duplicate| duplicate.as_error(file).into()));
        errors.extend(mistyped_label(&document.value, &document.spans, file).map(Into::into));
        let object = &document.value;
        let (api_version, kind) = (object["apiVersion"].text(), object["kind"].text());
        errors.extend(each(Item { api_version, kind, parse: &|mask| Ok(mask.apply(object)), replica: None }).err());
    };
    yaml::read(file, Some(&mut |item| flatten(item, &mut take)), |document| rest.push(document));
    for document in rest {
        let document = document?;
        header = document.value.get(HEADER_FIELD).cloned().unwrap_or(header);
        flatten(document, &mut take);
    }
    errors.into_iter().next().map_or(Ok(header), Err)
}

/// Other programs than kubectl write a label such as `y` or `on` without quotes. The API server has held it as text.
fn restore_words(value: &mut Value, spans: &Spans, text: &str, holds_text: bool) {
    if value.is_boolean() && holds_text {
        let word = text.get(spans.range.clone()).and_then(|written| written.rsplit([' ', ':']).next());
        if let Some(word) = word.filter(|word| BOOLEAN_WORDS.contains(&word.to_lowercase().as_str())) {
            *value = word.into();
        }
    } else if value.is_object() || value.is_array() {
        for (position, (name, spans)) in spans.children.iter().enumerate() {
            let child = if value.is_array() { value.get_mut(position) } else { value.get_mut(name.as_str()) };
            if let Some(child) = child {
                restore_words(child, spans, text, holds_text || TEXT_FIELDS.contains(&name.as_str()));
            }
        }
    }
}

/// A hand-written `gpu: true` must not be read as an empty label, and so deny pods that would run.
pub fn mistyped_label(object: &Value, spans: &Spans, file: &TextFile) -> Option<InputError> {
    let is_mistyped = |value: &Value| !value.is_string() && !value.is_null();
    let path = match object["metadata"]["labels"].entries().find(|(_, value)| is_mistyped(value)) {
        Some((key, _)) => FieldPath::of("metadata.labels").join(&[Step::Key(key.into())]),
        None => {
            let index = object["spec"]["taints"].items().iter().position(|taint| is_mistyped(&taint["value"]))?;
            FieldPath::of("spec.taints").index(index).field("value")
        }
    };
    Some(file.error_at(spans.find(&path).start, format!("{path} must be a string; put it in quotes")))
}
