//! Recognises a Helm chart, and finds the templates that Helm names in its output.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::repository::{GIT_FOLDER, Repository};
use super::shown;
use crate::model::Json;
use crate::source::manifests::{Manifest, Manifests, walk};

pub const FILE_NAME: &str = "Chart.yaml";
/// How many entries are searched for a chart, since the working folder may be a home folder.
const MAX_ENTRIES: usize = 50_000;

/// The fields of the folder's Chart.yaml, if it has one. Helm is the one to complain of one that cannot be read.
pub fn in_folder(folder: &Path) -> Option<Value> {
    let path = Some(folder.join(FILE_NAME)).filter(|path| path.is_file())?;
    let mut read = Manifests::in_file(&path).unwrap_or_default();
    Some(read.objects.pop().map(|manifest| manifest.object).unwrap_or_default())
}

/// Whether the path is one of the files or folders that only Helm reads of the chart in `folder`.
pub fn is_own(folder: &Path, path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    path.parent() == Some(folder) && [FILE_NAME, "values.yaml", "templates", "charts", "crds"].contains(&&*name)
}

/// Helm follows every link in a chart, and gives its templates every file that it finds.
pub fn first_outside(folder: &Path, repository: &Repository) -> Option<String> {
    let mut waiting = vec![folder.to_path_buf()];
    let mut seen = BTreeSet::new();
    let git_folder = folder.join(GIT_FOLDER);
    while let Some(next) = waiting.pop() {
        if !next.canonicalize().is_ok_and(|real| seen.insert(real)) {
            continue;
        }
        for entry in next.read_dir().into_iter().flatten().flatten() {
            let path = entry.path();
            if path == git_folder && ignores_git(folder) {
                continue;
            }
            if entry.file_name() == GIT_FOLDER && path.is_dir() {
                let needed = "the line .git/ in its .helmignore, and no line that starts with !";
                return Some(format!("{}, which needs {needed}", shown(&path)));
            }
            if path.is_symlink() && repository.is_left_by(&path) {
                return Some(format!("the link {}", shown(&path)));
            }
            waiting.extend(path.is_dir().then_some(path));
        }
    }
    None
}

/// Whether Helm surely skips Git's folder. A negation could bring it back, and a link could pass a rule for the root.
fn ignores_git(folder: &Path) -> bool {
    let rules = std::fs::read_to_string(folder.join(".helmignore")).unwrap_or_default();
    let rules = || rules.lines().map(str::trim);
    rules().any(|rule| [".git", ".git/"].contains(&rule)) && !rules().any(|rule| rule.starts_with('!'))
}

/// Helm starts a template's path with the chart's name, which need not be its folder. A packed subchart has no file to point at.
pub fn template_in(folder: &Path, as_helm_names_it: &Path) -> PathBuf {
    let template = folder.join(as_helm_names_it.iter().skip(1).collect::<PathBuf>());
    if template.is_file() { template } else { folder.join(FILE_NAME) }
}

/// For what was piped in: points at the templates of the chart of that name under the working folder, if there is just one.
pub fn locate_templates(manifests: &mut [Manifest]) {
    let mut sources: Vec<&mut PathBuf> = manifests.iter_mut().filter_map(|one| one.rendered_from.as_mut()).collect();
    sources.retain(|source| !source.is_file());
    if sources.is_empty() {
        return;
    }
    let mut folders = BTreeMap::<String, Vec<PathBuf>>::new();
    for entry in walk(Path::new(".")).take(MAX_ENTRIES).flatten().filter(|entry| entry.file_type().is_dir()) {
        if let Some(chart) = in_folder(entry.path()) {
            folders.entry(chart["name"].text().into()).or_default().push(entry.into_path());
        }
    }
    for source in sources {
        let name = source.iter().next().unwrap_or_default().to_string_lossy().into_owned();
        if let Some([folder]) = folders.get(&name).map(Vec::as_slice) {
            *source = template_in(folder, source);
        }
    }
}
