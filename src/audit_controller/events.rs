//! Puts one Event on a workload, or on the custom resource that owns it, each time that it becomes stranded.

use std::collections::HashSet;
use std::time::SystemTime;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::pass::{AuditedObject, Pass};
use super::stored::Reference;
use super::writer::PassWriter;
use super::{MANAGED_BY, NAME};
use crate::model::mask::Mask::{All, Only};
use crate::model::text::truncated;
use crate::model::{Json, Verdict};
use crate::source::api::{Api, Collection};

/// One mistyped default can strand every workload. The rest follow in later passes.
const MAX_EVENTS_IN_A_PASS: usize = 500;
/// Tools that read Events expect at most a kilobyte.
const MAX_MESSAGE_CHARS: usize = 900;

#[derive(Default)]
pub struct Events {
    /// The uids of the objects that have had their Event. `None` until the stored Events have been read.
    told: Option<HashSet<String>>,
}

impl AuditedObject {
    fn subject(&self) -> &Reference {
        self.owner.as_deref().unwrap_or(&self.reference)
    }
}

impl Events {
    pub async fn write(&mut self, writer: &mut PassWriter<'_>, pass: &Pass) -> Result<()> {
        let told = match &mut self.told {
            Some(told) => told,
            unread => unread.insert(already_told(&writer.api.without_retries()).await?),
        };
        // What could not be judged has not been seen to recover.
        let unrecovered = pass.entries.iter().filter(|entry| {
            entry.stranded_because.is_some() || entry.not_judged.is_some() || entry.verdicts.contains(&Verdict::Unknown)
        });
        let unrecovered: HashSet<&String> = unrecovered.map(|entry| &entry.subject().uid).collect();
        told.retain(|uid| unrecovered.contains(uid) || !pass.is_whole);

        let mut attempts = 0;
        // A namespace that refuses one Event refuses the next, and must not use up the attempts of the others.
        let mut refusing = None;
        for entry in &pass.entries {
            let subject = entry.subject();
            let Some(cause) = &entry.stranded_because else { continue };
            if told.contains(&subject.uid) || refusing == Some(&subject.namespace) {
                continue;
            }
            let collection = Collection::new("v1", "events").within(&subject.namespace);
            if writer.send(&subject.namespace, async |api| api.create(&collection, &event(subject, cause)).await).await
            {
                told.insert(subject.uid.clone());
            } else {
                refusing = Some(&subject.namespace);
            }
            attempts += 1;
            if attempts == MAX_EVENTS_IN_A_PASS {
                break;
            }
        }
        Ok(())
    }
}

/// The uids of the objects for which the cluster still has our Event, so that a restart repeats none.
async fn already_told(api: &Api) -> Result<HashSet<String>> {
    let mut told = HashSet::new();
    let keep = |event: Value| told.extend([event["involvedObject"]["uid"].text().into()]);
    let ours = Collection { labels: format!("{MANAGED_BY}={NAME}"), ..Collection::new("v1", "events") };
    api.for_each(&ours, Only(&[("involvedObject", All)]), keep).await.context("cannot list events")?;
    Ok(told)
}

fn event(subject: &Reference, cause: &str) -> Value {
    let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    json!({
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"generateName": format!("{NAME}-"), "labels": {MANAGED_BY: NAME}},
        "involvedObject": subject,
        "type": "Warning",
        "reason": "Stranded",
        "message": truncated(cause, MAX_MESSAGE_CHARS),
        "source": {"component": NAME},
        "reportingComponent": NAME,
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    })
}
