//! The part of the file system that a check may read.
//!
//! A pull request can add a link or a relative path, and whatever is read through it can end up in a public comment.

use std::path::{Component, Path, PathBuf};

pub const GIT_FOLDER: &str = ".git";

/// For each path that is checked, the Git work tree that it is in, or else the path itself.
pub struct Repository {
    roots: Vec<PathBuf>,
}

impl Repository {
    pub fn around<'a>(folders: impl IntoIterator<Item = &'a PathBuf>) -> Self {
        let root = |folder: &PathBuf| {
            let real = folder.canonicalize().ok()?;
            // The folder may itself be a link that a pull request has added, so the path as it was typed comes first.
            let typed = without_dots(&std::path::absolute(folder).ok()?);
            Some(work_tree_of(&typed).or_else(|| work_tree_of(&real)).unwrap_or(real))
        };
        Self { roots: folders.into_iter().filter_map(root).collect() }
    }

    /// Whether the path exists outside the repository. Git's own folder counts as elsewhere, since it holds a pipeline's token.
    pub fn is_left_by(&self, path: &Path) -> bool {
        let Ok(real) = path.canonicalize() else { return false };
        let mut below_roots = self.roots.iter().filter_map(|root| real.strip_prefix(root).ok());
        !below_roots.any(|below| below.iter().all(|name| !name.eq_ignore_ascii_case(GIT_FOLDER)))
    }
}

fn work_tree_of(path: &Path) -> Option<PathBuf> {
    path.ancestors().find(|folder| !folder.is_symlink() && folder.join(GIT_FOLDER).exists())?.canonicalize().ok()
}

/// Resolves `..` by the text of an absolute path, as Go programs do, whether or not the folder before it exists.
pub fn without_dots(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            clean.pop();
        } else {
            clean.push(component);
        }
    }
    clean
}
