//! The snapshot file: a Kubernetes List of reduced objects, with one more field that describes it.
//!
//! What `kubectl get -o yaml` or `-o json` writes is read the same way.

use std::io::Write;

use anyhow::{Result, anyhow, ensure};
use serde_json::{Value, json};

use super::cluster_file::{self, Item};
use super::header::{HEADER_FIELD, Header};
use super::intake::{Intake, Keeps};
use super::inventory::Inventory;
use super::reduce::{Sink, mask_for, reduce};
use super::text_file::TextFile;
use crate::cluster::kinds::{self, KINDS};
use crate::compare::FreeText;
use crate::compare::revisions::CONTROLLER_REVISION;
use crate::model::text::printable_json;
use crate::settings::Settings;

pub const MAX_MEBIBYTES: u64 = 2048;
/// Format 1 has the same form, but its digests cover free text, and it may repeat fields for the first version to read.
const FORMAT: u32 = 2;

/// Writes one object on each line, so that a snapshot can be searched and compared.
pub struct SnapshotWriter<W> {
    out: W,
    separator: &'static str,
    /// Pods are held back, and written only once their list is whole.
    pods: Vec<String>,
}

impl<W: Write> SnapshotWriter<W> {
    pub fn new(out: W) -> Self {
        Self { out, separator: "{\"apiVersion\":\"v1\",\"kind\":\"List\",\"items\":[\n", pods: Vec::new() }
    }

    fn write_line(&mut self, line: &str) -> Result<()> {
        let separator = std::mem::replace(&mut self.separator, ",\n");
        Ok(write!(self.out, "{separator}{line}")?)
    }

    fn write_pods(&mut self) -> Result<()> {
        std::mem::take(&mut self.pods).iter().try_for_each(|line| self.write_line(line))
    }

    pub fn finish(mut self, header: Header) -> Result<()> {
        self.write_pods()?;
        let plurals = KINDS.iter().map(|kind| kind.plural).chain([CONTROLLER_REVISION.plural]);
        let resources = Some(plurals.map(Into::into).collect());
        let opening = self.separator.trim_start_matches(",\n");
        let header = json!(Header { format: FORMAT, resources, has_disruption_fields: true, ..header });
        writeln!(self.out, "{opening}\n],\"{HEADER_FIELD}\":{header}}}")?;
        Ok(self.out.flush()?)
    }
}

impl<W: Write> Sink for SnapshotWriter<W> {
    fn add(&mut self, mut object: Value) -> Result<()> {
        object["metadata"].as_object_mut().and_then(|metadata| metadata.remove("resourceVersion"));
        let line = printable_json(&object.to_string()).as_ref().to_owned();
        if object["kind"] == kinds::pod::KIND.name {
            self.pods.push(line);
            return Ok(());
        }
        self.write_pods()?;
        self.write_line(&line)
    }

    fn free_text(&self) -> FreeText {
        FreeText::LeftOut
    }

    fn forget_pods(&mut self) {
        self.pods.clear();
    }
}

pub fn read(file: &TextFile, settings: &Settings, keeps: Keeps, progress: &dyn Fn()) -> Result<Inventory> {
    let start = || (Intake::new(settings, keeps), false);
    let ((intake, is_kubernetes), header) = cluster_file::collect(file, start, |(intake, is_kubernetes), item| {
        let Item { api_version, kind, parse, replica } = item;
        progress();
        *is_kubernetes |= !kind.is_empty();
        if replica.is_some_and(|replica| intake.add_replica(replica)) {
            return Ok(());
        }
        let reduced = reduce(api_version, kind, parse(mask_for(api_version, kind))?, settings, FreeText::Digested);
        reduced.map_or(Ok(()), |object| intake.add(object))
    })?;
    let mut inventory = intake.inventory;
    let name = &file.name;
    ensure!(is_kubernetes, "{name} holds no Kubernetes objects; make it with `placement-guard snapshot`");
    let header: Option<Header> =
        serde_json::from_value(header).map_err(|error| anyhow!("{name}: {HEADER_FIELD}: {error}"))?;
    let mut header = header.unwrap_or_default();
    ensure!(
        header.format <= FORMAT,
        "{name} has snapshot format {}; upgrade placement-guard to read it",
        header.format
    );
    ensure!(!inventory.store.contains(&kinds::node::KIND, "", ""), "{name} has a Node without a name");
    // A file without our header is a dump from kubectl, which holds whatever its maker chose.
    if header.format > 0 {
        header.add_unknown_kinds(&inventory.store);
        inventory.predates_disruption_fields = !header.has_disruption_fields;
        inventory.predates_revisions =
            !header.resources.iter().flatten().any(|resource| resource == CONTROLLER_REVISION.plural);
    }
    inventory.is_hand_picked = header.taken_at.is_none();
    inventory.describe(header, settings);
    Ok(inventory)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::pod_index::Member;
    use crate::model::{CustomKinds, Json, WorkloadObject};
    use crate::source::header::FIRST_RESOURCES;
    use crate::testing::*;

    #[test]
    fn a_snapshot_holds_only_what_the_checks_need() {
        let rollout = "example.com/Rollout:spec.template:spec.replicas".parse().unwrap();
        let settings = Settings { custom_kinds: CustomKinds::with([rollout]), ..Settings::default() };
        let spec = "{nodeSelector: {a: b}, containers: [{name: app, image: secret, args: [secret], env: [{name: A, value: secret}], resources: {limits: {cpu: 1}}}]}";
        let mut bytes = Vec::new();
        let objects = [node("a", "{}", "[]"), pod(spec), deployment(2, spec), workload("Rollout", 2, spec)];
        let mut writer = SnapshotWriter::new(&mut bytes);
        for mut object in objects {
            object["metadata"]["annotations"] = json!({"note": "secret", "placement-guard.io/ignore": "pending"});
            let api_version = object["apiVersion"].text();
            let kind = object["kind"].text();
            let masked = mask_for(api_version, kind).apply(&object);
            writer.add(reduce(api_version, kind, masked, &settings, FreeText::LeftOut).unwrap()).unwrap();
        }
        writer.finish(Header { unlisted: vec!["nodepools".into()], ..Header::default() }).unwrap();
        let text = String::from_utf8(bytes).unwrap();
        assert!(!text.contains("secret"));
        insta::assert_snapshot!(text);

        let inventory = read(&TextFile::new("snapshot", text), &settings, &|_| true, &|| ()).unwrap();
        assert_eq!((inventory.workloads.len(), inventory.unlisted), (3, vec!["nodepools".into()]));
    }

    #[test]
    fn nothing_in_a_snapshot_depends_on_free_text() {
        let written = |spec: &str, password: &str| {
            let mut web = deployment(1, &spec.replace("PASSWORD", password));
            web["spec"]["template"]["metadata"]["annotations"] = json!({"checksum/secret": password});
            web["metadata"]["annotations"] =
                json!({"kubectl.kubernetes.io/last-applied-configuration": web.to_string()});
            let metadata = json!({"name": "web-1", "ownerReferences": [{"kind": "Deployment", "name": "web", "controller": true}]});
            let objects = [
                ("ReplicaSet", json!({"metadata": metadata, "spec": web["spec"]})),
                ("ControllerRevision", json!({"metadata": metadata, "data": {"spec": web["spec"]}})),
                ("Deployment", web),
            ];
            objects
                .map(|(kind, object)| reduce("apps/v1", kind, object, &Settings::default(), FreeText::LeftOut).unwrap())
        };
        let secret = "{initContainers: [{env: [{name: A, value: PASSWORD}], command: [PASSWORD], args: [PASSWORD],
            readinessProbe: {httpGet: {path: PASSWORD, httpHeaders: [{name: B, value: PASSWORD}]}},
            lifecycle: {postStart: {exec: {command: [PASSWORD]}}}}], volumes: [{csi: {volumeAttributes: {key: PASSWORD}}}]}";
        assert_eq!(written(secret, "hunter2"), written(secret, "letmein"));
        for public in [
            "{nodeSelector: {command: PASSWORD}}",
            "{containers: [{image: PASSWORD}]}",
            "{containers: [{env: [{name: PASSWORD}]}]}",
        ] {
            assert_ne!(written(public, "one"), written(public, "other"));
        }
    }

    #[test]
    fn a_replica_that_is_not_parsed_is_in_the_view_and_can_be_kept() {
        let replicas = (0..4).map(|index| {
            let mut replica = pod(&format!("{{nodeName: n{index}, volumes: [{{name: token-{index}}}]}}"));
            replica["metadata"]["name"] = format!("web-{index}").into();
            replica
        });
        let text = json!({"kind": "List", "items": replicas.collect::<Value>()}).to_string();
        let keeps = |stored: &WorkloadObject| stored.name() == "web-2";
        let inventory = read(&TextFile::new("snapshot", text), &Settings::default(), &keeps, &|| ()).unwrap();

        let cluster = inventory.store.cluster();
        let groups: Vec<_> = cluster.pods.namespaces().flat_map(|(_, pods)| pods.groups()).collect();
        let on_node = |member: &Member| format!("{} on {}", member.name, cluster.nodes.name(member.node().unwrap()));
        let members: Vec<_> = groups[0].members.iter().map(on_node).collect();
        assert_eq!(members, ["web-0 on n0", "web-1 on n1", "web-2 on n2", "web-3 on n3"]);
        let kept: Vec<_> = inventory.workloads.values().map(|stored| &stored.object["spec"]["nodeName"]).collect();
        assert_eq!(kept, ["n2"]);
    }

    #[test]
    fn a_list_gives_the_same_wherever_its_kind_stands_and_whatever_follows_it() {
        let owners = json!([{"kind": "Deployment", "name": "web", "controller": true}]);
        let revision = |number: usize| {
            let metadata = json!({"name": format!("web-{number}"), "ownerReferences": owners});
            json!({"metadata": metadata, "spec": deployment(1, "{}")["spec"]})
        };
        let items: Value = (0..1100).map(revision).collect();
        let typed =
            items.to_string().replace(r#""spec":{"r"#, r#""kind":"ReplicaSet","apiVersion":"apps/v1","spec":{"r"#);
        for text in [
            format!(r#"{{"apiVersion": "apps/v1", "kind": "ReplicaSetList", "items": {items}}}"#),
            format!(r#"{{"items": {items}, "apiVersion": "apps/v1", "kind": "ReplicaSetList"}}"#),
            format!("{{\"kind\": \"List\", \"items\": {typed}}}\n---\nkind: List\n"),
        ] {
            let inventory = read(&TextFile::new("list", text), &Settings::default(), &|_| false, &|| ()).unwrap();
            assert_eq!(inventory.revisions.values().map(Vec::len).collect::<Vec<_>>(), [1100]);
        }
    }

    #[test]
    fn a_kind_that_its_maker_did_not_know_counts_as_unlisted() {
        let unlisted = |header: Value| {
            let text = json!({"kind": "List", "items": [], "placementGuard": header}).to_string();
            read(&TextFile::new("snapshot", text), &Settings::default(), &|_| true, &|| ()).unwrap().unlisted
        };
        assert!(unlisted(json!({"format": 1, "resources": &FIRST_RESOURCES[1..]})).contains(&"nodes".into()));
        assert!(!unlisted(json!({"format": 1})).contains(&"nodes".into()));
    }
}
