//! How one object is written: where each key and value stands, and in which style.

use std::ops::Range;

use libyaml_safer::{Event, EventData, MappingStyle, Parser, ScalarStyle, SequenceStyle};

pub struct Node {
    /// In bytes. That of a value which is left out is empty.
    pub range: Range<usize>,
    pub anchor: Option<String>,
    pub form: Form,
    pub entries: Vec<Entry>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Scalar(ScalarStyle),
    Alias,
    Map { is_flow: bool },
    List { is_flow: bool },
}

/// A member of a map, or an item of a list.
pub struct Entry {
    pub key: Option<(String, Node)>,
    pub value: Node,
}

impl Entry {
    pub fn range(&self) -> Range<usize> {
        self.key.as_ref().map_or(&self.value, |(_, key)| key).range.start..self.value.range.end
    }
}

impl Node {
    /// The text has been read before, so its depth is within the limit.
    pub fn read(text: &str) -> Option<Self> {
        // JSON is YAML but for surrogate escapes.
        let masked = format!("{}\n", text.replace("\\ud", "\\u0").replace("\\uD", "\\u0"));
        let mut parser = Parser::new();
        parser.set_input(masked.as_bytes());
        // A block scalar at the end would include the line break that was added.
        let within_text = |mut event: Event| {
            event.start_mark.index = event.start_mark.index.min(text.len() as u64);
            event.end_mark.index = event.end_mark.index.min(text.len() as u64);
            event
        };
        let mut events = parser.map_while(Result::ok).skip(2).map(within_text);
        Some(Self::starting_with(events.next()?, &mut events)?.1)
    }

    /// Comes with the value of a scalar.
    fn starting_with(event: Event, events: &mut impl Iterator<Item = Event>) -> Option<(String, Self)> {
        let range = event.start_mark.index as usize..event.end_mark.index as usize;
        let (text, anchor, form) = match event.data {
            EventData::Alias { .. } => (String::new(), None, Form::Alias),
            EventData::Scalar { anchor, value, style, .. } => (value, anchor, Form::Scalar(style)),
            EventData::MappingStart { anchor, style, .. } => {
                (String::new(), anchor, Form::Map { is_flow: style == MappingStyle::Flow })
            }
            EventData::SequenceStart { anchor, style, .. } => {
                (String::new(), anchor, Form::List { is_flow: style == SequenceStyle::Flow })
            }
            _ => return None,
        };
        let mut node = Self { range, anchor, form, entries: Vec::new() };
        if matches!(form, Form::Scalar(_) | Form::Alias) {
            return Some((text, node));
        }
        loop {
            let event = events.next()?;
            if matches!(event.data, EventData::MappingEnd | EventData::SequenceEnd) {
                let last = node.entries.last().filter(|_| !node.is_flow());
                node.range.end = last.map_or(event.end_mark.index as usize, |entry| entry.value.range.end);
                break;
            }
            let first = Self::starting_with(event, events)?;
            node.entries.push(match form {
                Form::Map { .. } => Entry { key: Some(first), value: Self::starting_with(events.next()?, events)?.1 },
                _ => Entry { key: None, value: first.1 },
            });
        }
        Some((text, node))
    }

    pub fn is_flow(&self) -> bool {
        matches!(self.form, Form::Map { is_flow: true } | Form::List { is_flow: true })
    }

    /// Of a key that is written twice, the later one is in force.
    pub fn position_of(&self, name: &str) -> Option<usize> {
        self.entries.iter().rposition(|entry| entry.key.as_ref().is_some_and(|(key, _)| key == name))
    }

    /// The node itself and all under it, keys included, in the order of the text.
    pub fn descendants(&self) -> Vec<&Self> {
        let mut nodes = vec![self];
        for entry in &self.entries {
            nodes.extend(entry.key.iter().map(|(_, key)| key));
            nodes.extend(entry.value.descendants());
        }
        nodes
    }
}
