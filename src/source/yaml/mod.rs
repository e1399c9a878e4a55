//! Reads YAML and JSON as kubectl does, and remembers where everything was.
//!
//! The parser is a port of libyaml, as kubectl's is. Stricter YAML 1.2 parsers refuse files that kubectl
//! takes, such as a list whose closing bracket is not indented.

mod builder;
mod duplicate;
pub mod editor;
pub mod scalar;
pub mod spans;

use std::ops::Range;

use serde_json::Value;
use serde_json::value::RawValue;

use self::builder::{Builder, SyntaxError};
pub use self::duplicate::Duplicate;
use self::spans::Spans;
use super::input_error::{InputError, InputFault};
use super::text_file::TextFile;

#[derive(Clone, Debug, Default)]
pub struct Document {
    pub value: Value,
    pub spans: Spans,
    /// The first few keys that a map has twice. The later value is the one in `value`.
    pub duplicates: Vec<Duplicate>,
}

/// Receives the items of a List one at a time, so that a large one is never held whole.
pub type ItemSink<'a> = &'a mut dyn FnMut(Document);

/// Each document of the file in turn. One that cannot be read does not hide the others.
pub fn read(file: &TextFile, mut items: Option<ItemSink>, mut each: impl FnMut(Result<Document, InputError>)) {
    if let Some(values) = json_values(&file.text) {
        for range in values {
            each(read_json(file, range));
        }
        return;
    }
    let mut aliases_left = builder::MAX_ALIAS_BYTES;
    for range in document_ranges(&file.text) {
        let sink = items.as_mut().map(|sink| &mut **sink as _);
        match Builder::read(&file.text[range.clone()], range.start, &mut aliases_left, sink) {
            Ok(documents) => documents.into_iter().map(Ok).for_each(&mut each),
            Err(error) => each(Err(with_likely_cause(file, range, error))),
        }
    }
}

/// For a small file that is of use only if all of it can be read.
pub fn read_all(file: &TextFile) -> Result<Vec<Document>, InputError> {
    let mut documents = Vec::new();
    read(file, None, |document| documents.push(document));
    documents.into_iter().collect()
}

/// Like kubectl, splits at `---` before parsing.
fn document_ranges(text: &str) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    let mut start = 0;
    let mut offset = 0;
    let mut follows_directive = false;
    for line in text.split_inclusive('\n') {
        if line.strip_prefix("---").is_some_and(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace))
            && !follows_directive
        {
            ranges.push(std::mem::replace(&mut start, offset)..offset);
        }
        follows_directive = line.starts_with('%');
        offset += line.len();
    }
    ranges.push(start..offset);
    ranges
}

/// The places of the values, if the text is a series of JSON objects or arrays.
fn json_values(text: &str) -> Option<Vec<Range<usize>>> {
    if !text.trim_start().starts_with(['{', '[']) {
        return None;
    }
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    let mut ranges = Vec::new();
    while let Some(value) = values.next() {
        ranges.push(values.byte_offset() - value.ok()?.get().len()..values.byte_offset());
    }
    Some(ranges)
}

fn read_json(file: &TextFile, range: Range<usize>) -> Result<Document, InputError> {
    let text = &file.text[range.clone()];
    let value = serde_json::from_str(text).map_err(|error| file.error_at(range.start, error.to_string()))?;
    // JSON is YAML but for surrogate escapes. They are masked for the pass that only finds the places.
    let masked = text.replace("\\ud", "\\u0").replace("\\uD", "\\u0");
    let located = Builder::read(&masked, range.start, &mut 0, None).ok().and_then(|mut documents| documents.pop());
    let unlocated = Document { spans: Spans { range, children: Vec::new() }, ..Document::default() };
    Ok(Document { value, ..located.unwrap_or(unlocated) })
}

/// A parser's complaint rarely names the cause, which is often on the line before.
fn with_likely_cause(file: &TextFile, document: Range<usize>, error: SyntaxError) -> InputError {
    let line = file.position(error.offset).0;
    let first_line = file.position(document.start).0;
    let suspects = (first_line.max(line.saturating_sub(1))..=line).rev();
    let mut causes = suspects.filter_map(|number| {
        let (column, cause) = likely_cause(file.line(number))?;
        Some(file.error_at(file.line_start(number) + column, cause))
    });
    causes.next().unwrap_or_else(|| file.error_at(error.offset, error.message))
}

/// What tells Helm's templates from those of other tools.
const HELM_MARKS: [&str; 8] =
    [".Values", ".Release", ".Chart", ".Capabilities", "include \"", "template \"", "toYaml", "indent "];
const UNRENDERED: &str =
    "this is an unrendered Helm template. Render it first: helm template CHART | placement-guard check -";
const PLACEHOLDER: &str = "this is a template placeholder. Fill it in first, and check the result";

fn likely_cause(line: &str) -> Option<(usize, InputFault)> {
    let text = line.trim_start_matches(' ');
    if text.starts_with('#') {
        return None;
    }
    let at_start = |prefix: &str| text.starts_with(prefix).then_some(line.len() - text.len());
    let is_of_helm = HELM_MARKS.iter().any(|mark| line.contains(mark));
    let causes = [
        (at_start("\t"), "a tab cannot indent YAML. Use spaces".into()),
        (at_start("```"), "this is a Markdown code fence. Remove it".into()),
        (at_start("//"), "JSON has no comments, and YAML's start with #".into()),
        (line.find("{{"), InputFault::Template(if is_of_helm { UNRENDERED } else { PLACEHOLDER })),
        (line.find("{%"), InputFault::Template(PLACEHOLDER)),
        (line.find('\u{a0}'), "this is a no-break space, as copied from a web page. Type a plain one".into()),
    ];
    causes.into_iter().find_map(|(column, cause)| Some((column?, cause)))
}

#[cfg(test)]
mod tests;
