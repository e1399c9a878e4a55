//! Makes the operations of a fix in YAML or JSON text, and changes no other byte.
//!
//! The crates for this, yamlpatch and yaml-edit, cannot add to a list in brackets or do not keep quotes and indentation.
//! Each also has a parser of its own, which need not read a file as kubectl does.

mod outline;
mod style;

use std::ops::Range;

use serde_json::Value;

use self::outline::{Entry, Form, Node};
use self::style::{Style, has_entries, line_start, margin, margin_of_line};
use crate::model::{FieldPath, Operation, Step};

/// Why a text cannot take an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    Anchor,
    Layout,
}

/// Some bytes of a text, and what takes their place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Splice {
    pub range: Range<usize>,
    pub text: String,
}

impl Splice {
    /// Without the start and the end that it has in common with what it replaces.
    pub fn narrowed(self, file: &str) -> Self {
        let old = &file[self.range.clone()];
        let common = |pairs: &mut dyn Iterator<Item = (char, char)>| -> usize {
            pairs.take_while(|(old, new)| old == new).map(|(same, _)| same.len_utf8()).sum()
        };
        let start = common(&mut old.chars().zip(self.text.chars()));
        let end = common(&mut old[start..].chars().rev().zip(self.text[start..].chars().rev()));
        splice(self.range.start + start..self.range.end - end, &self.text[start..self.text.len() - end])
    }
}

/// The new text of the object at `object` in the file's text. Only that part is parsed, since a file may have thousands.
pub fn edit(file: &str, object: Range<usize>, operations: &[Operation]) -> Result<Splice, Obstacle> {
    let written = file.get(object.clone()).ok_or(Obstacle::Layout)?;
    // One line of JSON may be the whole file, and within brackets no column matters.
    let is_on_one_line = written.starts_with('{') && !written.contains('\n');
    let lead = if is_on_one_line { String::new() } else { margin(file, object.start) };
    let end = if written.starts_with('{') { object.end } else { line_end(file, object.end) };
    let first_line = file[object.start..].split_once('\n').filter(|_| !is_on_one_line);
    let line_end = if first_line.is_some_and(|(line, _)| line.ends_with('\r')) { "\r\n" } else { "\n" };

    let mut text = format!("{lead}{}", &file[object.start..end]);
    for operation in operations {
        make(operation, &mut text, file, line_end)?;
    }
    Ok(Splice { range: object.start..end, text: text.get(lead.len()..).ok_or(Obstacle::Layout)?.into() })
}

fn make(operation: &Operation, text: &mut String, file: &str, line_end: &'static str) -> Result<(), Obstacle> {
    let root = Node::read(text).ok_or(Obstacle::Layout)?;
    let editor = Editor { file, text, style: Style::of(text, &root, line_end), root: &root };
    let splices = match operation {
        Operation::Add(path, value) => {
            let (parent, last) = editor.parent_of(path)?;
            editor.add(parent, last.name().map(|name| name.as_str()), value)
        }
        Operation::Replace(path, value) => {
            let (parent, index) = editor.entry_to_change(path)?;
            editor.replace(parent, &parent.entries[index], value)
        }
        Operation::Remove(path) => match editor.entry_to_change(path)? {
            (parent, index) if parent.is_flow() => editor.remove_from_flow(parent, index),
            (parent, index) => editor.remove_from_block(parent, index),
        },
        Operation::Move { from, to, value } => match editor.move_as_written(from, to)? {
            Some(splices) => splices,
            None => {
                make(&Operation::Add(to.clone(), value.clone()), text, file, line_end)?;
                return make(&Operation::Remove(from.clone()), text, file, line_end);
            }
        },
    };
    for splice in splices.into_iter().rev() {
        text.replace_range(splice.range, &splice.text);
    }
    Ok(())
}

/// The end of the line on which a value ends at this offset, before the line's break.
fn line_end(text: &str, offset: usize) -> usize {
    // A block scalar includes its last break.
    let offset = offset - usize::from(text[..offset].ends_with('\n'));
    let end = text[offset..].find('\n').map_or(text.len(), |length| offset + length);
    end - usize::from(text[..end].ends_with('\r'))
}

fn splice(range: Range<usize>, text: impl Into<String>) -> Splice {
    Splice { range, text: text.into() }
}

struct Editor<'a> {
    file: &'a str,
    text: &'a str,
    style: Style,
    root: &'a Node,
}

/// Each edit gives its splices in the order of the text.
impl Editor<'_> {
    fn parent_of<'p>(&self, path: &'p FieldPath) -> Result<(&Node, &'p Step), Obstacle> {
        let (last, above) = path.steps().split_last().ok_or(Obstacle::Layout)?;
        let mut parent = self.unshared(self.root)?;
        for step in above {
            parent = self.unshared(&parent.entries[position(parent, step)?].value)?;
        }
        Ok((parent, last))
    }

    /// The map or list, and the position in it. An alias can go, and its anchor cannot.
    fn entry_to_change(&self, path: &FieldPath) -> Result<(&Node, usize), Obstacle> {
        let (parent, last) = self.parent_of(path)?;
        let index = position(parent, last)?;
        for node in parent.entries[index].value.descendants().into_iter().filter(|node| node.form != Form::Alias) {
            self.unshared(node)?;
        }
        Ok((parent, index))
    }

    /// `None` unless the field stays in its map, or goes from lines of its own to another block.
    fn move_as_written(&self, from: &FieldPath, to: &FieldPath) -> Result<Option<Vec<Splice>>, Obstacle> {
        let ((source, old_step), (target, new_step)) = (self.parent_of(from)?, self.parent_of(to)?);
        let entry = &source.entries[position(source, old_step)?];
        let (Some((_, key)), Some(name)) = (&entry.key, new_step.name()) else { return Ok(None) };
        let new_key = self.style.string(name, Some(self.unshared(key)?.form));
        if from.is_sibling_of(to) {
            return Ok(Some(vec![splice(key.range.clone(), new_key)]));
        }
        self.entry_to_change(from)?;
        let old_margin = margin_of_line(self.text, key.range.start);
        let lines = line_start(self.text, key.range.start)..line_end(self.text, entry.range().end);
        let has_own_lines = lines.start + old_margin.len() == key.range.start && source.entries.len() > 1;
        let Some(last) = target.entries.last().filter(|_| has_own_lines && !source.is_flow() && !target.is_flow())
        else {
            return Ok(None);
        };
        let new_margin = margin(self.text, target.entries[0].range().start);
        let rest = self.text[key.range.end..lines.end].replace(&format!("\n{old_margin}"), &format!("\n{new_margin}"));
        let end = line_end(self.text, last.range().end);
        let added = splice(end..end, format!("{}{new_margin}{new_key}{rest}", self.style.line_end));
        let mut splices = vec![self.replace_lines(lines, &[]), added];
        splices.sort_by_key(|splice| splice.range.end + splice.range.start);
        Ok(Some(splices))
    }

    fn unshared<'n>(&self, node: &'n Node) -> Result<&'n Node, Obstacle> {
        let has_alias = node.anchor.as_ref().is_some_and(|anchor| self.file.contains(&format!("*{anchor}")));
        if node.form == Form::Alias || has_alias { Err(Obstacle::Anchor) } else { Ok(node) }
    }

    /// Where an entry of a block starts, which for an item is at its dash.
    fn block_start(&self, entry: &Entry) -> usize {
        let start = entry.range().start;
        if entry.key.is_some() {
            return start;
        }
        let mut dashes = self.text[..start].rmatch_indices('-').map(|(offset, _)| offset);
        dashes.find(|dash| self.comments(line_start(self.text, *dash)..*dash).is_empty()).unwrap_or(start)
    }

    /// The margin of the entries of a flow collection, if the last has a line of its own.
    fn flow_margin(&self, parent: &Node) -> Option<&str> {
        let start = parent.entries.last()?.range().start;
        let margin = margin_of_line(self.text, start);
        (line_start(self.text, start) + margin.len() == start).then_some(margin)
    }

    fn add(&self, parent: &Node, key: Option<&str>, value: &Value) -> Vec<Splice> {
        let style = &self.style;
        let Some(last) = parent.entries.last() else {
            let inside = parent.range.end - 1;
            return vec![splice(inside..inside, style.flow_entry(key, value, None))];
        };
        let end = last.range().end;
        let end_of_line = line_end(self.text, end);
        if !parent.is_flow() {
            let margin = margin(self.text, self.block_start(&parent.entries[0]));
            // A list of items in braces gets another.
            let entry = match key {
                None if last.value.is_flow() => format!("- {}", style.on_one_line(value)),
                _ => style.block_entry(key, value, &margin),
            };
            return vec![splice(end_of_line..end_of_line, format!("{}{margin}{entry}", style.line_end))];
        }
        let margin = self.flow_margin(parent);
        let entry = style.flow_entry(key, value, margin);
        let Some(margin) = margin else { return vec![splice(end..end, format!(", {entry}"))] };
        let line = format!("{}{margin}{entry}", style.line_end);
        if parent.range.end <= end_of_line {
            return vec![splice(end..end, format!(",{line}"))];
        }
        let has_comma = self.comma_in(end..parent.range.end).is_some_and(|comma| comma < end_of_line);
        let (before, after) = if has_comma { ("", ",") } else { (",", "") };
        vec![splice(end..end, before), splice(end_of_line..end_of_line, line + after)]
    }

    fn replace(&self, parent: &Node, entry: &Entry, value: &Value) -> Vec<Splice> {
        let (style, old) = (&self.style, &entry.value);
        let is_old_block = !old.entries.is_empty() && !old.is_flow();
        if let Some((_, key)) = &entry.key
            && !parent.is_flow()
            && (is_old_block || has_entries(value) && !old.is_flow())
        {
            // The comments of the old value come to stand under its key.
            let margin = margin(self.text, key.range.start);
            let colon = key.range.end + self.text[key.range.end..].find(':').map_or(0, |gap| gap + 1);
            let range = colon..line_end(self.text, old.range.end);
            let comments = self.comment_lines(range.clone(), &margin).into_iter();
            let comments: String = comments.map(|line| format!("{}{line}", style.line_end)).collect();
            let new = style.after_colon(value, &margin);
            return vec![splice(range, if has_entries(value) { comments + &new } else { new + &comments })];
        }
        let new = match value {
            Value::String(text) => style.string(text, Some(old.form)),
            _ => style.in_flow(value, self.flow_margin(parent)),
        };
        let range = old.range.start..old.range.end.min(line_end(self.text, old.range.end));
        let gap = if range.is_empty() && self.text[..range.start].ends_with(':') { " " } else { "" };
        let comments = self.comments_before_next_line(range.clone(), " ", &margin(self.text, range.start));
        vec![splice(range, format!("{gap}{comments}{new}"))]
    }

    fn remove_from_block(&self, parent: &Node, index: usize) -> Vec<Splice> {
        let text = self.text;
        let start = self.block_start(&parent.entries[index]);
        let end = line_end(text, parent.entries[index].range().end);
        let margin = margin(text, start);
        let mut kept = self.comment_lines(start..end, &margin);
        if parent.entries.len() == 1 {
            kept.push(format!(
                "{margin}{}{}",
                self.style.indent,
                if parent.entries[0].key.is_some() { "{}" } else { "[]" }
            ));
        }
        let first_line = line_start(text, start);
        if text[first_line..start].trim().is_empty() {
            return vec![self.replace_lines(first_line..end, &kept)];
        }
        // The entry shares its line with the dash of an item, which the next entry takes over.
        let next = parent.entries.get(index + 1).map(|next| self.block_start(next));
        let (end, rest) = next.map_or((end, "{}"), |next| (next, ""));
        vec![splice(start..end, self.comments_before_next_line(start..end, "", &margin) + rest)]
    }

    /// `lines` are whole, without the break of the last.
    fn replace_lines(&self, lines: Range<usize>, new: &[String]) -> Splice {
        if new.is_empty() {
            return splice(line_end(self.text, lines.start).min(lines.start)..lines.end, "");
        }
        splice(lines, new.join(self.style.line_end))
    }

    fn remove_from_flow(&self, parent: &Node, index: usize) -> Vec<Splice> {
        let text = self.text;
        let Range { start, mut end } = parent.entries[index].range();
        let next = parent.entries.get(index + 1).map(|next| next.range().start);
        let mut splices = Vec::new();
        let comma_after = self.comma_in(end..next.unwrap_or(parent.range.end));
        let comma_before =
            index.checked_sub(1).and_then(|before| self.comma_in(parent.entries[before].range().end..start));
        let mut start_of_cut = start;
        match (comma_after, comma_before) {
            (Some(comma), _) => end = comma + 1,
            (None, Some(comma)) if !text[comma..start].contains('\n') => start_of_cut = comma,
            (None, Some(comma)) => splices.push(splice(comma..comma + 1, "")),
            (None, None) => {}
        }
        let (first_line, end_of_line) = (line_start(text, start), line_end(text, end));
        let rest = text[end..end_of_line].trim_start();
        let margin = margin_of_line(text, start);
        if first_line + margin.len() == start && (rest.is_empty() || rest.starts_with('#')) {
            splices.push(self.replace_lines(first_line..end_of_line, &self.comment_lines(start..end_of_line, margin)));
            return splices;
        }
        if comma_after.is_some() && !rest.starts_with('#') {
            end = end_of_line - rest.len();
        }
        splices.push(splice(start_of_cut..end, self.comments_before_next_line(start..end, " ", margin)));
        splices
    }

    /// In a stretch that has no value in it.
    fn comma_in(&self, between: Range<usize>) -> Option<usize> {
        let comments = self.comments(between.clone());
        let mut commas = self.text[between.clone()].match_indices(',').map(|(offset, _)| between.start + offset);
        commas.find(|comma| !comments.iter().any(|comment| comment.contains(comma)))
    }

    fn comments(&self, within: Range<usize>) -> Vec<Range<usize>> {
        let mut scalars = self.root.descendants();
        scalars.retain(|node| matches!(node.form, Form::Scalar(_)));
        let mut comments: Vec<Range<usize>> = Vec::new();
        for (offset, _) in self.text[within.clone()].match_indices('#') {
            let at = within.start + offset;
            let around = scalars.partition_point(|node| node.range.end <= at);
            let is_in_scalar = scalars.get(around).is_some_and(|node| node.range.contains(&at));
            if !is_in_scalar && comments.last().is_none_or(|comment| comment.end <= at) {
                comments.push(at..line_end(self.text, at + 1));
            }
        }
        comments
    }

    /// No comment is lost with the field that it stood by.
    fn comment_lines(&self, within: Range<usize>, margin: &str) -> Vec<String> {
        self.comments(within).into_iter().map(|comment| format!("{margin}{}", &self.text[comment])).collect()
    }

    /// For the middle of a line, whose rest then goes on after `margin`.
    fn comments_before_next_line(&self, within: Range<usize>, gap: &str, margin: &str) -> String {
        let comments = self.comment_lines(within, gap).into_iter();
        comments.map(|comment| format!("{comment}{}{margin}", self.style.line_end)).collect()
    }
}

/// A field that the object has and its map does not was merged into that with `<<`.
fn position(parent: &Node, step: &Step) -> Result<usize, Obstacle> {
    let found = match step {
        Step::Index(index) => (*index < parent.entries.len()).then_some(*index),
        named => named.name().and_then(|name| parent.position_of(name)),
    };
    found.ok_or(if parent.position_of("<<").is_some() { Obstacle::Anchor } else { Obstacle::Layout })
}

#[cfg(test)]
mod tests;
