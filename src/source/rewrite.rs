//! Saves the edited text of a user's file, in the bytes that the file had.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use encoding_rs::{Encoding, UTF_8, UTF_16BE};

/// Replaces the file in one step, so that it is never seen half written. It must still hold the text `before`.
pub fn save(path: &Path, before: &str, after: &str) -> Result<()> {
    // A link stays a link.
    let path = &path.canonicalize()?;
    let metadata = path.metadata()?;
    ensure!(!metadata.permissions().readonly(), "it is read-only");
    let bytes = std::fs::read(path)?;
    let new_bytes = encoded_like(&bytes, after).context("a byte that is not text would be lost")?;
    // One file may be given under two names.
    if new_bytes == bytes {
        return Ok(());
    }
    ensure!(encoded_like(&bytes, before).as_ref() == Some(&bytes), "it has changed since it was read");

    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(&new_bytes)?;
    // Only root may give a file away, and anyone else owns what their editor saves too.
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        let _ = fchown(file.as_file(), Some(metadata.uid()), Some(metadata.gid()));
    }
    file.as_file().set_permissions(metadata.permissions())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

/// With the byte order mark and the encoding of `original`.
fn encoded_like(original: &[u8], text: &str) -> Option<Vec<u8>> {
    let (encoding, mark_length) = Encoding::for_bom(original).unwrap_or((UTF_8, 0));
    let mut bytes = original[..mark_length].to_vec();
    if encoding != UTF_8 {
        let as_bytes = if encoding == UTF_16BE { u16::to_be_bytes } else { u16::to_le_bytes };
        bytes.extend(text.encode_utf16().flat_map(as_bytes));
        return Some(bytes);
    }
    // Each replacement character stands for bytes of the original, such as an accent in a comment saved as Latin-1.
    let mut replaced = original.utf8_chunks().flat_map(|chunk| {
        let real = chunk.valid().matches(char::REPLACEMENT_CHARACTER).map(str::as_bytes);
        real.chain(Some(chunk.invalid()).filter(|invalid| !invalid.is_empty()))
    });
    for (position, part) in text.split(char::REPLACEMENT_CHARACTER).enumerate() {
        if position > 0 {
            bytes.extend(replaced.next()?);
        }
        bytes.extend(part.as_bytes());
    }
    replaced.next().is_none().then_some(bytes)
}
