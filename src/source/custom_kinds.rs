//! Reads the file of `--workload-kinds-file`.

use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::text_file::TextFile;
use super::yaml::{self, Duplicate};
use crate::model::text::quoted;
use crate::model::{CustomKind, CustomKinds, FieldPath, Json};

const MAX_MEBIBYTES: u64 = 1;
/// The key under which the chart's values have the kinds, so that a values file will do.
const VALUES_KEY: &str = "workloadKinds";
const SWITCHES_KEY: &str = "wellKnownKinds";

#[derive(Clone, Default)]
pub struct KindsFile {
    pub kinds: Vec<CustomKind>,
    /// The names of the well-known kinds that the file leaves out.
    pub switched_off: Vec<String>,
}

pub fn read(path: &Path) -> Result<KindsFile> {
    parse(TextFile::read(path, MAX_MEBIBYTES)?)
}

pub fn parse(file: TextFile) -> Result<KindsFile> {
    let mut found = KindsFile::default();
    let mut has_switches = false;
    for document in yaml::read_all(&file)? {
        Duplicate::ensure_none(&document.duplicates, &file)?;
        let switches = &document.value[SWITCHES_KEY];
        has_switches |= switches.is_object();
        for (name, is_on) in switches.entries() {
            let is_known = CustomKinds::default().iter().any(|kind| kind.full_name() == *name);
            if !is_known || !is_on.is_boolean() {
                let wanted = "a well-known kind, such as rollouts.argoproj.io, set to true or false";
                let offset = document.spans.find(&FieldPath::of(SWITCHES_KEY).key(name)).start;
                bail!(file.error_at(offset, format!("{} has to be {wanted}", quoted(name))));
            }
            found.switched_off.extend((!is_on.is_true()).then(|| name.clone()));
        }
        let (list, spans) = match document.spans.child(VALUES_KEY) {
            Some(spans) => (&document.value[VALUES_KEY], spans),
            None if switches.is_object() => continue,
            None => (&document.value, &document.spans),
        };
        if !list.is_array() && !list.is_null() {
            bail!(file.error_at(spans.range.start, format!("expected a list of kinds, alone or under {VALUES_KEY}")));
        }
        let read: Option<Vec<CustomKind>> = serde_path_to_error::deserialize(list)
            .map_err(|error| file.error_at(spans.find(&error.path().into()).start, error.inner().to_string()))?;
        found.kinds.extend(read.into_iter().flatten());
    }
    ensure!(has_switches || !found.kinds.is_empty(), "{} holds no workload kind", file.name);
    Ok(found)
}
