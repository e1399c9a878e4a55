//! `check --fix` and `--diff`: makes the fixes in the text of the files, and checks again until none is left to make.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::batches::Batch;
use crate::cli::output::{CheckResult, Checked, diff, in_repository};
use crate::cli::tell;
use crate::model::edit::patched;
use crate::model::text::{count, list};
use crate::model::{Fix, Operation, Safety};
use crate::source::manifests::{LeftAlone, Manifest, Manifests};
use crate::source::rewrite;
use crate::source::text_file::TextFile;
use crate::source::yaml::editor::Splice;

#[derive(clap::Args)]
#[command(next_help_heading = "Fixes")]
pub struct FixArgs {
    /// Make the safe fixes in the files, and check the result
    ///
    /// A fix is safe if it keeps the author's plain intent, as the correction of a misspelt value does. Comments,
    /// order, quoting, indentation, line ends and encoding stay as they are, and each file is replaced in one step.
    /// The exit status is that of the files as they are afterwards.
    ///
    /// These are left alone, with a note: what is piped in or rendered, what a kustomization may change, and a field
    /// that a YAML anchor shares. A file that cannot be written is an error.
    #[arg(long, group = "fixing", conflicts_with = "server_dry_run")]
    pub fix: bool,
    /// Print what --fix would change as a unified diff, and change nothing
    ///
    /// The diff takes the place of the text output. With another format, it goes to standard error. The exit status
    /// is that of the files as they are.
    #[arg(long, group = "fixing", conflicts_with = "server_dry_run")]
    pub diff: bool,
    /// With --fix or --diff, also make a choice for the author: fewer replicas, a smaller request, a toleration or a softer rule
    #[arg(long, requires = "fixing")]
    pub unsafe_fixes: bool,
}

/// One fix, in the text of one object.
pub struct Change {
    /// The position of the object among the plain manifests.
    manifest: usize,
    splice: Splice,
    operations: Vec<Operation>,
    workload: String,
    title: String,
}

struct EditedFile {
    before: Arc<TextFile>,
    after: Arc<TextFile>,
    /// A line for each fix.
    made: Vec<String>,
}

/// All that has been edited so far, in memory.
#[derive(Default)]
pub struct Fixer {
    allows_unsafe: bool,
    files: BTreeMap<PathBuf, EditedFile>,
    /// Files whose edit did not read back as it should.
    given_up: BTreeSet<PathBuf>,
    /// As of the last check.
    left_alone: BTreeMap<LeftAlone, BTreeSet<String>>,
    with_unsafe_fix: usize,
}

impl Fixer {
    pub fn new(args: &FixArgs) -> Self {
        Self { allows_unsafe: args.unsafe_fixes, ..Self::default() }
    }

    /// One for each object at most, since its other fixes were proved on the object as it is.
    pub fn plan(&mut self, results: &CheckResult, plain: &Batch) -> Vec<Change> {
        (self.left_alone, self.with_unsafe_fix) = Default::default();
        let mut changes = Vec::new();
        let is_same_object = |one: &Checked, other: &Checked| std::ptr::eq(one.workload.object, other.workload.object);
        for groups in results.checked.chunk_by(is_same_object) {
            let Checked { manifest: Some(manifest), workload, .. } = &groups[0] else { continue };
            let mut findings = Vec::from_iter(groups.iter().flat_map(|checked| &checked.report.findings));
            findings.sort_by_key(|finding| std::cmp::Reverse(finding.action));
            let is_allowed = |fix: &&Fix| self.allows_unsafe || fix.safety == Safety::Safe;
            let fixes = findings.iter().filter_map(|finding| finding.fixes.iter().find(is_allowed));
            let attempts = Vec::from_iter(fixes.map(|fix| self.change(manifest, plain, fix, workload.to_string())));
            match attempts.into_iter().reduce(Result::or) {
                Some(Ok(change)) => changes.push(change),
                Some(Err(reason)) => _ = self.left_alone.entry(reason).or_default().insert(workload.to_string()),
                None => self.with_unsafe_fix += usize::from(findings.iter().any(|finding| !finding.fixes.is_empty())),
            }
        }
        changes
    }

    fn change(&self, manifest: &Manifest, plain: &Batch, fix: &Fix, workload: String) -> Result<Change, LeftAlone> {
        let splice = manifest.edit(fix)?;
        let position = plain.manifests.objects.element_offset(manifest).ok_or(LeftAlone::Kustomized)?;
        if manifest.file.path.as_ref().is_some_and(|path| self.given_up.contains(path)) {
            return Err(LeftAlone::Layout);
        }
        Ok(Change {
            manifest: position,
            splice,
            operations: fix.operations.clone(),
            workload,
            title: fix.title.clone(),
        })
    }

    /// Gives the manifests their edited text.
    pub fn make(&mut self, changes: Vec<Change>, plain: &mut Batch) {
        let mut by_file = BTreeMap::<*const TextFile, Vec<Change>>::new();
        for change in changes {
            by_file.entry(Arc::as_ptr(&plain.manifests.objects[change.manifest].file)).or_default().push(change);
        }
        let mut manifests_by_file = BTreeMap::<*const TextFile, Vec<(usize, &mut Manifest)>>::new();
        for (position, manifest) in plain.manifests.objects.iter_mut().enumerate() {
            manifests_by_file.entry(Arc::as_ptr(&manifest.file)).or_default().push((position, manifest));
        }
        for (file, changes) in by_file {
            self.make_in_file(changes, manifests_by_file.remove(&file).unwrap_or_default());
        }
    }

    fn make_in_file(&mut self, mut changes: Vec<Change>, manifests: Vec<(usize, &mut Manifest)>) {
        let Some(before) = manifests.first().map(|(_, manifest)| manifest.file.clone()) else { return };
        let path = before.path.clone().unwrap_or_default();
        changes.sort_by_key(|change| change.splice.range.start);
        let Some(mut reread) = reread(&before, &changes) else {
            self.given_up.insert(path);
            return;
        };
        let Some(after) = reread.values().next().map(|manifest| manifest.file.clone()) else { return };
        let made = changes.iter().map(|change| format!("{} in {}: {}", change.workload, before.name, change.title));
        let made = Vec::from_iter(made);
        let operations = BTreeMap::from_iter(changes.iter().map(|change| (change.manifest, &change.operations)));
        for (position, manifest) in manifests {
            // The object may have the namespace of a kustomization, which its text lacks.
            if let Some(Manifest { file, spans, duplicates, .. }) = reread.remove(&manifest.spans.range.start) {
                (manifest.file, manifest.spans, manifest.duplicates) = (file, spans, duplicates);
            }
            if let Some(object) = operations.get(&position).and_then(|operations| patched(&manifest.object, operations))
            {
                manifest.object = object;
            }
        }
        let edited = self.files.entry(path).or_insert(EditedFile { before, after: after.clone(), made: Vec::new() });
        edited.after = after;
        edited.made.extend(made);
    }

    /// Returns whether every file could be written.
    pub fn save(&self) -> bool {
        let mut are_all_saved = true;
        for (path, EditedFile { before, after, made }) in &self.files {
            match rewrite::save(path, &before.text, &after.text) {
                Ok(()) => tell("fixed", &made.join("\n")),
                Err(error) => {
                    tell("error", &format!("cannot write {}, which is left as it was: {error}", before.name));
                    are_all_saved = false;
                }
            }
        }
        are_all_saved
    }

    pub fn diff(&self) -> String {
        // git and patch follow no link, and one file may be given under two names.
        let real = |path: &PathBuf| in_repository(&path.canonicalize().unwrap_or(path.clone()));
        let files = BTreeMap::from_iter(self.files.iter().map(|(path, file)| (real(path), file)));
        files.iter().map(|(path, file)| diff::of_file(path, &file.before.text, &file.after.text)).collect()
    }

    pub fn tell_what_is_left(&self) {
        for (reason, workloads) in &self.left_alone {
            tell("note", &format!("not fixed: {}, as {}.", list(workloads), reason.into_str()));
        }
        if self.with_unsafe_fix > 0 {
            tell("note", &format!("--unsafe-fixes would also fix {}.", count(self.with_unsafe_fix, "workload")));
        }
    }
}

/// The objects of the file with the changes made, by where each started before. `None` unless each is what it should be.
fn reread(before: &TextFile, changes: &[Change]) -> Option<BTreeMap<usize, Manifest>> {
    let mut text = String::new();
    let mut copied = 0;
    for Change { splice, .. } in changes {
        text += before.text.get(copied..splice.range.start)?;
        text += &splice.text;
        copied = splice.range.end;
    }
    text += before.text.get(copied..)?;
    let old = Manifests::of(before.with_text(before.text.clone()));
    let new = Manifests::of(before.with_text(text));
    let operations = BTreeMap::from_iter(changes.iter().map(|change| (change.splice.range.start, &change.operations)));
    let is_right = |(old, new): (&Manifest, &Manifest)| {
        let operations = operations.get(&old.spans.range.start).map_or(&[][..], |operations| operations);
        patched(&old.object, operations).as_ref() == Some(&new.object)
    };
    let are_all_right = (old.objects.len(), old.errors.len()) == (new.objects.len(), new.errors.len())
        && old.objects.iter().zip(&new.objects).all(is_right);
    are_all_right.then(|| old.objects.iter().map(|old| old.spans.range.start).zip(new.objects).collect())
}
