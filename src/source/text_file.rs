//! A user's file, or standard input, as text.

use std::io::Read;
use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::model::text::printable;

pub struct TextFile {
    pub name: String,
    pub text: String,
    /// It came through a pipe, so its name is that of no file.
    pub is_stream: bool,
    line_starts: OnceLock<Vec<usize>>,
}

impl TextFile {
    pub fn new(name: &str, text: String) -> Self {
        Self { name: printable(name).into(), text, is_stream: false, line_starts: OnceLock::new() }
    }

    /// `-` is standard input. A byte order mark decides the encoding; without one it is UTF-8.
    pub fn read(path: &Path, max_mebibytes: u64) -> Result<Self> {
        let is_stdin = path == Path::new("-");
        let name = if is_stdin { "<stdin>".into() } else { printable(&path.to_string_lossy()).into_owned() };
        if is_stdin {
            return Self::from_stream(&name, std::io::stdin(), max_mebibytes);
        }
        let file = std::fs::File::open(path).with_context(|| format!("cannot read {name}"))?;
        let metadata = file.metadata()?;
        ensure!(metadata.len() <= max_mebibytes << 20, too_large(&name, max_mebibytes));
        Ok(Self { is_stream: !metadata.is_file(), ..Self::from_stream(&name, file, max_mebibytes)? })
    }

    pub fn from_stream(name: &str, input: impl Read, max_mebibytes: u64) -> Result<Self> {
        let mut bytes = input.take((max_mebibytes << 20) + 1);
        let mut text = String::new();
        DecodeReaderBytesBuilder::new()
            .encoding(Some(encoding_rs::UTF_8))
            .bom_override(true)
            .strip_bom(true)
            .build(&mut bytes)
            .read_to_string(&mut text)
            .with_context(|| format!("cannot read {name}"))?;
        ensure!(bytes.limit() > 0, too_large(name, max_mebibytes));
        Ok(Self { is_stream: true, ..Self::new(name, text) })
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts
            .get_or_init(|| [0].into_iter().chain(self.text.match_indices('\n').map(|(at, _)| at + 1)).collect())
    }

    /// The line and the column of a byte, both counted from 1.
    pub fn position(&self, offset: usize) -> (usize, usize) {
        let offset = self.text.floor_char_boundary(offset);
        let line = self.line_starts().partition_point(|start| *start <= offset);
        (line, self.text[self.line_start(line)..offset].chars().count() + 1)
    }

    pub fn line_start(&self, line: usize) -> usize {
        self.line_starts().get(line.saturating_sub(1)).copied().unwrap_or(self.text.len())
    }

    pub fn line(&self, line: usize) -> &str {
        self.text[self.line_start(line)..].lines().next().unwrap_or_default()
    }

    /// `name:line:column`.
    pub fn place(&self, offset: usize) -> String {
        let (line, column) = self.position(offset);
        format!("{}:{line}:{column}", self.name)
    }
}

fn too_large(name: &str, max_mebibytes: u64) -> String {
    format!("{name} is larger than the limit of {max_mebibytes} MiB")
}

/// The name, the line and the column at the start of a message, as [`TextFile::place`] writes them.
pub fn place_in(message: &str) -> Option<(&str, usize, usize)> {
    let (rest, column) = message.split_once(": ")?.0.rsplit_once(':')?;
    let (name, line) = rest.rsplit_once(':')?;
    Some((name, line.parse().ok()?, column.parse().ok()?))
}
