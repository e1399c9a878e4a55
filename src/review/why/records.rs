//! The objects of one namespace with their statuses and events, which the view leaves out.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::model::workload::group_of;
use crate::model::{BuiltIn, CustomKinds, Json, Owner, RawWorkload, Str, WorkloadObject};

#[derive(Default)]
pub struct Records {
    pub(super) pods: Vec<Value>,
    /// The workloads of every kind but Pod.
    workloads: Vec<WorkloadObject>,
    /// The owners of each object that has any, whether or not they control it.
    owners: BTreeMap<Owner, Vec<Owner>>,
    /// The group and kind of every custom resource that owns something.
    pub owner_kinds: BTreeSet<(Str, Str)>,
    /// The events, by the kind and name of their object.
    events: BTreeMap<(Str, Str), Vec<Event>>,
    /// The resources that could not be listed in this namespace.
    pub unlisted: Vec<String>,
    /// The records come from a snapshot, which has no events, messages or ended pods.
    pub are_from_snapshot: bool,
}

pub struct Event {
    pub reason: Str,
    pub message: String,
    pub is_warning: bool,
    /// The uid of the event's object, since a StatefulSet's pods have the names of their predecessors.
    uid: Str,
    /// When the event was last seen, in RFC 3339.
    pub time: Str,
}

impl Records {
    pub fn add(&mut self, object: Value, custom_kinds: &CustomKinds) {
        self.add_owners(&object);
        match object["kind"].text() {
            "Pod" => self.pods.push(object),
            "Event" => self.add_event(&object),
            _ => self.workloads.extend(WorkloadObject::of_stored(object, custom_kinds)),
        }
    }

    pub fn add_owners(&mut self, object: &Value) {
        let references = object["metadata"]["ownerReferences"].items();
        for reference in references {
            let group = group_of(reference["apiVersion"].text());
            if BuiltIn::find(group, reference["kind"].text()).is_none() {
                self.owner_kinds.insert((group.into(), reference["kind"].string()));
            }
        }
        if !references.is_empty() {
            let itself = Owner { kind: object["kind"].string(), name: object["metadata"]["name"].string() };
            self.owners.entry(itself).or_default().extend(references.iter().map(Owner::read));
        }
    }

    pub fn descends_from(&self, object: &Owner, ancestor: &Owner) -> bool {
        let mut seen = BTreeSet::new();
        let mut next = vec![object];
        while let Some(owner) = next.pop() {
            next.extend(self.owners.get(owner).into_iter().flatten().filter(|owner| seen.insert(*owner)));
        }
        seen.contains(ancestor)
    }

    /// Events are served by two APIs, with different names for their fields.
    fn add_event(&mut self, event: &Value) {
        let about = event.get("involvedObject").unwrap_or(&event["regarding"]);
        let times = [
            "lastTimestamp",
            "deprecatedLastTimestamp",
            "series.lastObservedTime",
            "eventTime",
            "metadata.creationTimestamp",
        ];
        self.events.entry((about["kind"].string(), about["name"].string())).or_default().push(Event {
            reason: event["reason"].string(),
            message: event.get("message").unwrap_or(&event["note"]).text().into(),
            is_warning: event["type"] == "Warning",
            uid: about["uid"].string(),
            time: times.into_iter().map(|path| event.at(path).string()).max().unwrap_or_default(),
        });
    }

    /// The workloads, with the pods after the rest.
    pub fn workloads(&self) -> impl Iterator<Item = RawWorkload<'_>> {
        let pods = self.pods.iter().filter_map(|pod| RawWorkload::built_in(pod, "default"));
        self.workloads.iter().flat_map(WorkloadObject::workloads).chain(pods)
    }

    /// Why an object that is there has no workload.
    pub fn shortfall_of(&self, kind: &str, name: &str) -> Option<String> {
        let object = self.workloads.iter().find(|object| object.kind_name == kind && object.name() == name)?;
        Some(object.shortfalls().next().unwrap_or_else(|| format!("{object}: it has no group of pods")))
    }

    pub fn lacks(&self, plural: &str) -> bool {
        self.unlisted.iter().any(|unlisted| unlisted == plural)
    }

    /// The object's newest event that is wanted. With an empty uid, any object of that name will do.
    pub fn last_event(&self, kind: &str, name: &str, uid: &str, is_wanted: impl Fn(&Event) -> bool) -> Option<&Event> {
        let events = self.events.get(&(kind.into(), name.into()))?;
        let is_its_own = |event: &&Event| uid.is_empty() || event.uid.is_empty() || event.uid == uid;
        events.iter().filter(is_its_own).filter(|event| is_wanted(event)).max_by_key(|event| &event.time)
    }

    pub fn last_event_of(&self, object: &Value, is_wanted: impl Fn(&Event) -> bool) -> Option<&Event> {
        let metadata = &object["metadata"];
        self.last_event(object["kind"].text(), metadata["name"].text(), metadata["uid"].text(), is_wanted)
    }
}
