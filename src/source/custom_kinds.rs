//! Reads the file of `--workload-kinds-file`.

use std::path::Path;

use anyhow::{Result, anyhow, bail, ensure};

use super::text_file::TextFile;
use super::yaml;
use crate::model::custom::{CustomKind, CustomKinds};
use crate::model::json::Json;
use crate::model::text::{printable, quoted};

const MAX_MEBIBYTES: u64 = 1;
/// The key under which the chart's values have them, so that a values file will do.
const VALUES_KEY: &str = "workloadKinds";
const SWITCHES_KEY: &str = "wellKnownKinds";

#[derive(Clone, Default)]
pub struct KindsFile {
    pub kinds: Vec<CustomKind>,
    /// The names of the well-known kinds that it leaves out.
    pub switched_off: Vec<String>,
}

pub fn read(path: &Path) -> Result<KindsFile> {
    parse(TextFile::read(path, MAX_MEBIBYTES)?)
}

pub fn parse(file: TextFile) -> Result<KindsFile> {
    let mut documents = Vec::new();
    yaml::read(&file, None, |document| documents.push(document));
    let mut found = KindsFile::default();
    let mut has_switches = false;
    for document in documents {
        let document = document.map_err(|error| anyhow!(error.describe(&file)))?;
        if let Some(duplicate) = document.duplicates.first() {
            bail!(duplicate.as_error(&file));
        }
        let switches = &document.value[SWITCHES_KEY];
        has_switches |= switches.is_object();
        for (name, is_on) in switches.entries() {
            let is_known = CustomKinds::default().iter().any(|kind| kind.full_name() == *name);
            ensure!(
                is_known && is_on.is_boolean(),
                "{}: {} has to be a well-known kind, such as rollouts.argoproj.io, set to true or false",
                file.place(document.spans.find(&format!("{SWITCHES_KEY}[{name}]")).start),
                quoted(name)
            );
            found.switched_off.extend((!is_on.is_true()).then(|| name.clone()));
        }
        let (list, spans) = match document.spans.child(VALUES_KEY) {
            Some(spans) => (&document.value[VALUES_KEY], spans),
            None if switches.is_object() => continue,
            None => (&document.value, &document.spans),
        };
        ensure!(
            list.is_array() || list.is_null(),
            "{}: expected a list of kinds, alone or under {VALUES_KEY}",
            file.place(spans.range.start)
        );
        let read: Option<Vec<CustomKind>> = serde_path_to_error::deserialize(list).map_err(|error| {
            let place = file.place(spans.find(&error.path().to_string()).start);
            anyhow!("{place}: {}", printable(&error.inner().to_string()))
        })?;
        found.kinds.extend(read.into_iter().flatten());
    }
    ensure!(has_switches || !found.kinds.is_empty(), "{} holds no workload kind", file.name);
    Ok(found)
}
