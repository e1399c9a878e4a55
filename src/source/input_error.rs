//! What is wrong with a user's file, and where.

use std::fmt;

use crate::model::text::printable;

#[derive(Clone, Debug, PartialEq)]
pub struct InputError {
    /// The file's name. For what a tool could not render, that tool's command line.
    pub file: String,
    /// The line and the column, both counted from 1.
    pub position: Option<(usize, usize)>,
    /// The template or kustomization from which a tool made the text of `file`.
    pub rendered_from: Option<String>,
    pub cause: InputFault,
}

#[derive(Clone, Debug, PartialEq)]
pub enum InputFault {
    /// With the reason that the operating system gave.
    Unreadable(String),
    /// With the limit in mebibytes.
    TooLarge(u64),
    /// With the rest of a sentence that starts with the tool's command line.
    ToolFailed(String),
    /// With how to turn the template into a manifest.
    Template(&'static str),
    /// With what the text gets wrong.
    Invalid(String),
}

impl InputError {
    pub fn in_file(file: &str, cause: InputFault) -> Self {
        Self { file: file.into(), position: None, rendered_from: None, cause }
    }

    pub fn unreadable(file: &str, error: std::io::Error) -> Self {
        Self::in_file(file, InputFault::Unreadable(error.to_string()))
    }
}

impl<T: Into<String>> From<T> for InputFault {
    fn from(problem: T) -> Self {
        Self::Invalid(problem.into())
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(source) = &self.rendered_from {
            write!(f, "{}, as rendered at ", printable(source))?;
        }
        let place = match self.position {
            Some((line, column)) => format!("{}:{line}:{column}", self.file),
            None => self.file.clone(),
        };
        match &self.cause {
            InputFault::Unreadable(reason) => write!(f, "cannot read {place}: {reason}"),
            InputFault::TooLarge(limit) => write!(f, "{place} is larger than the limit of {limit} MiB"),
            InputFault::ToolFailed(how) => write!(f, "`{place}` {how}"),
            InputFault::Template(advice) => write!(f, "{place}: {advice}"),
            InputFault::Invalid(problem) => write!(f, "{place}: {}", printable(problem)),
        }
    }
}

impl std::error::Error for InputError {}

/// For a command that cannot answer from a part of its input. The error has a line for each of `errors`.
pub fn ensure_none<'a>(errors: impl IntoIterator<Item = &'a InputError>) -> anyhow::Result<()> {
    let lines: Vec<String> = errors.into_iter().map(InputError::to_string).collect();
    anyhow::ensure!(lines.is_empty(), lines.join("\n"));
    Ok(())
}
