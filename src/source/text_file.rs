//! A user's file, or standard input, as text.

use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::input_error::{InputError, InputFault};
use crate::model::text::printable;

const BLOCK_BYTES: usize = 4096;

#[derive(Default)]
pub struct TextFile {
    pub name: String,
    pub text: String,
    /// The text came through a pipe, so its name is that of no file.
    pub is_stream: bool,
    /// Where it was read from, if that is a file.
    pub path: Option<PathBuf>,
    line_starts: OnceLock<Vec<usize>>,
    /// The characters before each block, since one line of JSON may be the whole file.
    block_starts: OnceLock<Vec<usize>>,
}

impl TextFile {
    pub fn new(name: &str, text: String) -> Self {
        Self { name: printable(name).into(), text, ..Self::default() }
    }

    /// `-` is standard input. A byte order mark decides the encoding; without one it is UTF-8.
    pub fn read(path: &Path, max_mebibytes: u64) -> Result<Self, InputError> {
        if path == Path::new("-") {
            return Self::from_stream("<stdin>", std::io::stdin(), max_mebibytes);
        }
        let name = printable(&path.to_string_lossy()).into_owned();
        let unreadable = |error| InputError::unreadable(&name, error);
        let file = std::fs::File::open(path).map_err(unreadable)?;
        let metadata = file.metadata().map_err(unreadable)?;
        if metadata.len() > max_mebibytes << 20 {
            return Err(InputError::in_file(&name, InputFault::TooLarge(max_mebibytes)));
        }
        let text = String::with_capacity(metadata.len() as usize);
        let path = metadata.is_file().then(|| path.into());
        Ok(Self { is_stream: path.is_none(), path, ..Self::read_into(text, &name, file, max_mebibytes)? })
    }

    pub fn from_stream(name: &str, input: impl Read, max_mebibytes: u64) -> Result<Self, InputError> {
        Self::read_into(String::new(), name, input, max_mebibytes)
    }

    fn read_into(mut text: String, name: &str, input: impl Read, max_mebibytes: u64) -> Result<Self, InputError> {
        let decoder = DecodeReaderBytesBuilder::new()
            .encoding(Some(encoding_rs::UTF_8))
            .bom_override(true)
            .strip_bom(true)
            .build(input);
        // The decoder loses its last character if it is asked for only a few bytes.
        let mut decoded = BufReader::new(decoder).take((max_mebibytes << 20) + 1);
        let read = decoded.read_to_string(&mut text);
        if decoded.limit() == 0 {
            return Err(InputError::in_file(name, InputFault::TooLarge(max_mebibytes)));
        }
        read.map_err(|error| InputError::unreadable(name, error))?;
        Ok(Self { is_stream: true, ..Self::new(name, text) })
    }

    /// The same file with another text.
    pub fn with_text(&self, text: String) -> Self {
        Self { name: self.name.clone(), is_stream: self.is_stream, path: self.path.clone(), text, ..Self::default() }
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts
            .get_or_init(|| [0].into_iter().chain(self.text.match_indices('\n').map(|(at, _)| at + 1)).collect())
    }

    fn chars_before(&self, offset: usize) -> usize {
        let start_of = |block: usize| self.text.floor_char_boundary(block * BLOCK_BYTES);
        let block_starts = self.block_starts.get_or_init(|| {
            let mut starts = vec![0];
            for block in 0..self.text.len() / BLOCK_BYTES {
                starts.push(starts[block] + self.text[start_of(block)..start_of(block + 1)].chars().count());
            }
            starts
        });
        let block = offset / BLOCK_BYTES;
        block_starts[block] + self.text[start_of(block)..offset].chars().count()
    }

    /// The line and the column of a byte, both counted from 1.
    pub fn position(&self, offset: usize) -> (usize, usize) {
        let offset = self.text.floor_char_boundary(offset);
        let line = self.line_starts().partition_point(|start| *start <= offset);
        (line, self.chars_before(offset) - self.chars_before(self.line_start(line)) + 1)
    }

    pub fn line_start(&self, line: usize) -> usize {
        self.line_starts().get(line.saturating_sub(1)).copied().unwrap_or(self.text.len())
    }

    pub fn line(&self, line: usize) -> &str {
        let text = &self.text[self.line_start(line)..self.line_start(line.max(1) + 1)];
        text.strip_suffix('\n').map_or(text, |text| text.strip_suffix('\r').unwrap_or(text))
    }

    pub fn error_at(&self, offset: usize, cause: impl Into<InputFault>) -> InputError {
        InputError { position: Some(self.position(offset)), ..InputError::in_file(&self.name, cause.into()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_of_any_length_may_end_in_half_a_character() {
        for length in (0..70).chain(8180..8200) {
            let bytes = [&vec![b'#'; length][..], b"\xe2\x82"].concat();
            for room in [0, bytes.len()] {
                let file = TextFile::read_into(String::with_capacity(room), "file", bytes.as_slice(), 1).unwrap();
                assert_eq!(file.text, "#".repeat(length) + "\u{fffd}");
            }
        }
    }

    #[test]
    fn a_column_counts_characters_on_a_line_of_any_length() {
        let file = TextFile::new("file", format!("é\r\n{}\nlast\r", "€".repeat(BLOCK_BYTES)));
        for column in 0..=BLOCK_BYTES {
            assert_eq!(file.position(4 + 3 * column), (2, column + 1));
        }
        assert_eq!(file.position(usize::MAX), (3, 6));
        assert_eq!([1, 3, 4].map(|line| file.line(line)), ["é", "last\r", ""]);
    }
}
