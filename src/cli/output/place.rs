//! Where in a repository a finding belongs, for the formats that annotate a pull request.

use std::path::{Component, Path};

use super::Checked;
use crate::model::{FieldPath, Finding, Step};
use crate::source::input_error::InputError;
use crate::source::manifests::MAX_MEBIBYTES;
use crate::source::text_file::TextFile;

const STANDARD_INPUT: &str = "stdin";

pub struct AnnotationPlace {
    /// With forward slashes, and relative to the working folder if it is under it.
    pub path: String,
    pub line: usize,
    /// The column, and the line and the column of the end. `None` where only the line is known.
    pub extent: Option<(usize, usize, usize)>,
}

impl AnnotationPlace {
    /// A stored workload is in no file, and code scanning takes no result without one, so it gets a made-up path.
    pub fn of(checked: &Checked, finding: &Finding) -> Self {
        let Some((file, range)) = checked.source_of(finding) else {
            return Self::whole_line(checked.qualified_name(), 1);
        };
        if let Some(source) = checked.manifest.and_then(|manifest| manifest.rendered_from.as_deref()) {
            return Self::whole_line(in_repository(source), likely_line(source, &finding.path).unwrap_or(1));
        }
        let (line, column) = file.position(range.start);
        let (end_line, end_column) = file.position(range.end);
        let path = if file.is_stream { STANDARD_INPUT.into() } else { in_repository(Path::new(&file.name)) };
        Self { path, line, extent: Some((column, end_line, end_column)) }
    }

    /// `None` unless the error is on a line of a real file.
    pub fn of_error(error: &InputError) -> Option<Self> {
        let (line, _) = error.position?;
        let path = Path::new(&error.file);
        path.is_file().then(|| Self::whole_line(in_repository(path), line))
    }

    fn whole_line(path: String, line: usize) -> Self {
        Self { path, line, extent: None }
    }
}

pub fn in_repository(path: &Path) -> String {
    let working_folder = std::env::current_dir().unwrap_or_default();
    let real = if path.is_absolute() { path.canonicalize().ok() } else { None };
    let under = real.as_deref().and_then(|real| real.strip_prefix(working_folder.canonicalize().ok()?).ok());
    let parts = under.unwrap_or(path).components().filter(|part| *part != Component::CurDir);
    parts.collect::<std::path::PathBuf>().to_string_lossy().replace('\\', "/")
}

/// The first line of a template that has the field, or else one of the fields above it.
fn likely_line(template: &Path, field_path: &FieldPath) -> Option<usize> {
    // The template's name may come from a comment in the input, and so be that of a device.
    let file = TextFile::read(Some(template).filter(|path| path.is_file())?, MAX_MEBIBYTES).ok()?;
    let mut fields = field_path.steps().iter().rev().filter_map(|step| match step {
        Step::Field(name) | Step::Key(name) if !name.is_empty() && name != "spec" => Some(name),
        _ => None,
    });
    fields
        .find_map(|field| file.text.lines().position(|line| line.trim_start().starts_with(&format!("{field}:"))))
        .map(|index| index + 1)
}
