//! Builds values from the parser's events, with anchors, merge keys and limits.

use std::collections::{HashMap, HashSet};
use std::panic::{AssertUnwindSafe, catch_unwind};

use libyaml_safer::{Event, EventData, Parser, ScalarStyle};
use serde_json::{Map, Value};

use super::spans::Spans;
use super::{Document, Duplicate, ItemSink, scalar};
use crate::model::Str;

pub const MAX_DEPTH: usize = 128;
/// Roughly the memory that the copies made for one file's anchors and aliases may take.
pub const MAX_ALIAS_BYTES: usize = 64 << 20;
const MAX_DUPLICATES: usize = 100;
const BYTES_PER_NODE: usize = 128;

#[derive(Clone, Default)]
struct YamlNode {
    value: Value,
    spans: Spans,
    bytes: usize,
    height: usize,
}

impl YamlNode {
    fn adopt(&mut self, name: Str, child: YamlNode) -> Value {
        self.bytes += child.bytes + name.len();
        self.height = self.height.max(child.height + 1);
        self.spans.range.end = self.spans.range.end.max(child.spans.range.end);
        self.spans.children.push((name, child.spans));
        child.value
    }
}

pub struct Builder<'a, 's> {
    parser: Parser<&'a [u8]>,
    /// Where the text starts in its file.
    base: usize,
    reached: usize,
    anchors: HashMap<String, YamlNode>,
    aliases_left: &'a mut usize,
    duplicates: Vec<Duplicate>,
    /// The keys above the value that is being read.
    parents: Vec<Str>,
    items: Option<ItemSink<'s>>,
}

pub struct SyntaxError {
    pub offset: usize,
    pub message: String,
}

type Result<T> = std::result::Result<T, SyntaxError>;

impl Builder<'_, '_> {
    pub fn read(text: &str, base: usize, aliases_left: &mut usize, items: Option<ItemSink>) -> Result<Vec<Document>> {
        // kubectl ends the last line too, and the parser relies on it.
        let text = if text.ends_with('\n') { text.into() } else { std::borrow::Cow::Owned(format!("{text}\n")) };
        let mut parser = Parser::new();
        parser.set_input(text.as_bytes());
        let (anchors, duplicates, parents) = Default::default();
        let mut builder = Builder { parser, base, reached: base, anchors, aliases_left, duplicates, parents, items };
        let mut documents = Vec::new();
        loop {
            match builder.next()?.data {
                EventData::StreamEnd => return Ok(documents),
                EventData::DocumentStart { .. } => {
                    let first = builder.next()?;
                    let YamlNode { value, spans, .. } = builder.node(first, 0)?;
                    documents.push(Document { value, spans, duplicates: std::mem::take(&mut builder.duplicates) });
                }
                _ => {}
            }
        }
    }

    fn fail<T>(&self, message: impl Into<String>) -> Result<T> {
        Err(SyntaxError { offset: self.reached, message: message.into() })
    }

    fn next(&mut self) -> Result<Event> {
        // The parser panics on some malformed tags.
        let Ok(event) = catch_unwind(AssertUnwindSafe(|| self.parser.parse())) else {
            return self.fail("invalid YAML: a malformed tag");
        };
        let event = event.map_err(|error| SyntaxError {
            offset: error.problem_mark().map_or(self.reached, |mark| self.base + mark.index as usize),
            message: format!("invalid YAML: {} {}", error.problem(), error.context().unwrap_or_default())
                .trim_end()
                .into(),
        })?;
        self.reached = self.base + event.start_mark.index as usize;
        Ok(event)
    }

    /// Pays for one copy of an anchored value.
    fn copy(&mut self, bytes: usize) -> Result<()> {
        if bytes > *self.aliases_left {
            return self
                .fail(format!("its anchors and aliases expand past the limit of {} MiB", MAX_ALIAS_BYTES >> 20));
        }
        *self.aliases_left -= bytes;
        Ok(())
    }

    fn node(&mut self, event: Event, depth: usize) -> Result<YamlNode> {
        let range = self.base + event.start_mark.index as usize..self.base + event.end_mark.index as usize;
        let spans = Spans { range: range.clone(), children: Vec::new() };
        let mut node = YamlNode { spans, bytes: BYTES_PER_NODE, ..YamlNode::default() };
        let anchor = match event.data {
            _ if depth > MAX_DEPTH => None,
            EventData::Alias { anchor } => {
                let Some(bytes) = self.anchors.get(&anchor).map(|node| node.bytes) else {
                    return self.fail(format!("no anchor is named {anchor}"));
                };
                self.copy(bytes)?;
                node = self.anchors.get(&anchor).cloned().unwrap_or_default();
                node.spans.range = range;
                None
            }
            EventData::Scalar { anchor, tag, value, style, .. } => {
                let is_binary = tag.as_deref() == Some("tag:yaml.org,2002:binary");
                let value = if is_binary { scalar::decode_binary(&value).unwrap_or(value) } else { value };
                let is_typed = tag.map_or(style == ScalarStyle::Plain, |tag| {
                    ["int", "float", "bool", "null"].contains(&tag.trim_start_matches("tag:yaml.org,2002:"))
                });
                node.bytes += value.len();
                node.value = if is_typed { scalar::resolve(&value) } else { value.into() };
                anchor
            }
            EventData::SequenceStart { anchor, .. } => self.sequence(&mut node, depth, false).map(|()| anchor)?,
            EventData::MappingStart { anchor, .. } => self.mapping(&mut node, depth).map(|()| anchor)?,
            _ => return self.fail("invalid YAML: a value is missing"),
        };
        if depth + node.height > MAX_DEPTH {
            return self.fail(format!("it is nested deeper than the limit of {MAX_DEPTH} levels"));
        }
        if let Some(anchor) = anchor {
            self.copy(node.bytes)?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    /// The end of a block is an empty event, at whatever follows it.
    fn include_bracket(&self, node: &mut YamlNode, end: &Event) {
        if end.end_mark.index > end.start_mark.index {
            node.spans.range.end = self.base + end.end_mark.index as usize;
        }
    }

    fn sequence(&mut self, node: &mut YamlNode, depth: usize, is_list_of_objects: bool) -> Result<()> {
        let mut items = Vec::new();
        loop {
            let event = self.next()?;
            if event.data == EventData::SequenceEnd {
                self.include_bracket(node, &event);
                node.value = items.into();
                return Ok(());
            }
            let item = self.node(event, depth + 1)?;
            match &mut self.items {
                Some(sink) if is_list_of_objects && item.value["kind"].is_string() => {
                    let duplicates = std::mem::take(&mut self.duplicates);
                    sink(Document { value: item.value, spans: item.spans, duplicates });
                }
                _ => items.push(node.adopt(Str::default(), item)),
            }
        }
    }

    fn mapping(&mut self, node: &mut YamlNode, depth: usize) -> Result<()> {
        let mut map = Map::new();
        let mut written = HashSet::new();
        loop {
            let event = self.next()?;
            if event.data == EventData::MappingEnd {
                self.include_bracket(node, &event);
                node.value = map.into();
                return Ok(());
            }
            let is_merge =
                matches!(&event.data, EventData::Scalar { value, style: ScalarStyle::Plain, .. } if value == "<<");
            let key = self.node(event, depth + 1)?;
            let offset = key.spans.range.start;
            let name = match key.value {
                Value::String(name) => name,
                Value::Bool(_) | Value::Number(_) | Value::Null => key.value.to_string(),
                _ => return Err(SyntaxError { offset, message: "invalid YAML: a key must be a plain value".into() }),
            };
            let event = self.next()?;
            let mut child = YamlNode::default();
            self.parents.push(name.as_str().into());
            match event.data {
                EventData::SequenceStart { anchor: None, .. } if depth == 0 && name == "items" => {
                    self.sequence(&mut child, 1, true)?
                }
                _ => child = self.node(event, depth + 1)?,
            }
            self.parents.pop();
            if is_merge {
                self.merge(node, &mut map, child)?;
                continue;
            }
            if !written.insert(name.clone()) && self.duplicates.len() < MAX_DUPLICATES {
                self.duplicates.push(Duplicate { key: name.clone(), offset, parents: self.parents.clone() });
            }
            child.spans.range = offset..child.spans.range.end.max(key.spans.range.end);
            let value = node.adopt(name.as_str().into(), child);
            map.insert(name, value);
        }
    }

    /// As in kubectl, a merge replaces the keys written before it, and the first of several maps wins.
    fn merge(&self, node: &mut YamlNode, map: &mut Map<String, Value>, source: YamlNode) -> Result<()> {
        node.bytes += source.bytes;
        node.height = node.height.max(source.height);
        let sources = match source.value {
            Value::Array(items) => {
                items.into_iter().zip(source.spans.children.into_iter().map(|(_, spans)| spans)).collect()
            }
            single => vec![(single, source.spans)],
        };
        for (value, spans) in sources.into_iter().rev() {
            let Value::Object(fields) = value else { return self.fail("invalid YAML: << merges only maps") };
            map.extend(fields);
            node.spans.children.extend(spans.children);
        }
        Ok(())
    }
}
