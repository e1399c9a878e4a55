//! Writes new values the way that the text around them is written.

use libyaml_safer::ScalarStyle;
use serde_json::Value;

use super::outline::{Form, Node};
use crate::model::snippet::{flow_with, in_written_order, needs_no_quotes};

pub struct Style {
    pub line_end: &'static str,
    /// What each level of a map is indented by.
    pub indent: String,
    /// What a list is indented by under its key, which may be nothing.
    list_indent: String,
    is_json: bool,
    /// For a string that needs quotes.
    quotes: ScalarStyle,
}

pub fn line_start(text: &str, offset: usize) -> usize {
    text[..offset].rfind('\n').map_or(0, |end| end + 1)
}

/// The blanks that lead up to the column of this offset.
pub fn margin(text: &str, offset: usize) -> String {
    text[line_start(text, offset)..offset].chars().map(|c| if c == '\t' { c } else { ' ' }).collect()
}

/// The blanks that start the line of this offset.
pub fn margin_of_line(text: &str, offset: usize) -> &str {
    let line = &text[line_start(text, offset)..];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

impl Style {
    pub fn of(text: &str, root: &Node, line_end: &'static str) -> Self {
        let nodes = root.descendants();
        let indent_of = |is_wanted: fn(Form) -> bool| {
            let mut entries = nodes.iter().flat_map(|node| &node.entries);
            entries.find_map(|entry| {
                let (outer, inner) = (entry.key.as_ref()?.1.range.start, entry.value.entries.first()?.range().start);
                let is_below = line_start(text, inner) > outer && is_wanted(entry.value.form);
                is_below.then(|| margin_of_line(text, inner).strip_prefix(&margin(text, outer)).map(String::from))?
            })
        };
        let indent = indent_of(|form| matches!(form, Form::Map { .. })).filter(|indent| !indent.is_empty());
        let first_key = root.entries.first().and_then(|entry| entry.key.as_ref());
        let is_json =
            root.is_flow() && first_key.is_some_and(|(_, key)| key.form == Form::Scalar(ScalarStyle::DoubleQuoted));
        let count = |style: ScalarStyle| nodes.iter().filter(|node| node.form == Form::Scalar(style)).count();
        let prefers_single = count(ScalarStyle::SingleQuoted) > count(ScalarStyle::DoubleQuoted);
        Self {
            line_end,
            indent: indent.unwrap_or("  ".into()),
            list_indent: indent_of(|form| form == Form::List { is_flow: false }).unwrap_or_default(),
            is_json,
            quotes: if prefers_single { ScalarStyle::SingleQuoted } else { ScalarStyle::DoubleQuoted },
        }
    }

    /// A string that takes the place of a quoted one keeps its quotes.
    pub fn string(&self, text: &str, replaced: Option<Form>) -> String {
        let quotes = match replaced {
            Some(Form::Scalar(own @ (ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted))) => own,
            _ if !self.is_json && needs_no_quotes(text) => return text.into(),
            _ => self.quotes,
        };
        if quotes == ScalarStyle::SingleQuoted && text.chars().all(|c| c == ' ' || c.is_ascii_graphic()) {
            return format!("'{}'", text.replace('\'', "''"));
        }
        Value::from(text).to_string()
    }

    pub fn on_one_line(&self, value: &Value) -> String {
        flow_with(value, &|text| self.string(text, None))
    }

    /// A value inside brackets. In JSON it is spread over lines if its neighbours are, which then have this `margin`.
    pub fn in_flow(&self, value: &Value, margin: Option<&str>) -> String {
        let Some(margin) = margin.filter(|_| self.is_json && has_entries(value)) else {
            return self.on_one_line(value);
        };
        let inner = format!("{margin}{}", self.indent);
        let lines = entries(value)
            .into_iter()
            .map(|(key, value)| format!("{inner}{}", self.flow_entry(key, value, Some(&inner))));
        let (open, close) = if value.is_array() { ('[', ']') } else { ('{', '}') };
        let end = self.line_end;
        format!("{open}{end}{}{end}{margin}{close}", Vec::from_iter(lines).join(&format!(",{end}")))
    }

    pub fn flow_entry(&self, key: Option<&str>, value: &Value, margin: Option<&str>) -> String {
        let key = key.map(|key| format!("{}: ", self.string(key, None))).unwrap_or_default();
        key + &self.in_flow(value, margin)
    }

    /// A member or an item of a block, from its key or its dash on. `margin` leads up to that.
    pub fn block_entry(&self, key: Option<&str>, value: &Value, margin: &str) -> String {
        match key {
            Some(key) => format!("{}:{}", self.string(key, None), self.after_colon(value, margin)),
            None => format!("- {}", self.block(value, &format!("{margin}  "))),
        }
    }

    /// What follows the colon of a key that has this margin.
    pub fn after_colon(&self, value: &Value, margin: &str) -> String {
        if !has_entries(value) {
            return format!(" {}", self.on_one_line(value));
        }
        let inner = format!("{margin}{}", if value.is_array() { &self.list_indent } else { &self.indent });
        format!("{}{inner}{}", self.line_end, self.block(value, &inner))
    }

    /// The first line comes without its margin.
    fn block(&self, value: &Value, margin: &str) -> String {
        if !has_entries(value) {
            return self.on_one_line(value);
        }
        let lines = entries(value).into_iter().map(|(key, value)| self.block_entry(key, value, margin));
        Vec::from_iter(lines).join(&format!("{}{margin}", self.line_end))
    }
}

pub fn has_entries(value: &Value) -> bool {
    !entries(value).is_empty()
}

fn entries(value: &Value) -> Vec<(Option<&str>, &Value)> {
    match value {
        Value::Object(map) => {
            in_written_order(map).into_iter().map(|(key, value)| (Some(key.as_str()), value)).collect()
        }
        Value::Array(items) => items.iter().map(|item| (None, item)).collect(),
        _ => Vec::new(),
    }
}
