//! The snapshot file: a Kubernetes List of reduced objects, with one more field that describes it.
//!
//! What `kubectl get -o yaml` or `-o json` writes is read the same way.

use std::io::Write;
use std::time::SystemTime;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::cluster_file::{self, HEADER_FIELD, Item};
use super::intake::{Intake, Keeps};
use super::inventory::Inventory;
use super::listing::Sink;
use super::text_file::TextFile;
use crate::cluster::kinds::{self, KINDS, ObjectKind};
use crate::cluster::store::Store;
use crate::compare::revisions::{self, CONTROLLER_REVISION, DIGESTS_ANNOTATION, RevisionKind};
use crate::compare::{Applied, FreeText};
use crate::model::json::set_at;
use crate::model::mask::Mask::{self, All, Only};
use crate::model::metadata::WHOLE;
use crate::model::text::printable_json;
use crate::model::version::Version;
use crate::model::well_known::{APPLIED_ANNOTATION, GROUPS_ANNOTATION};
use crate::model::workload::{Kind, METADATA, TEMPLATE, WORKLOAD, WorkloadObject};
use crate::settings::Settings;

pub const MAX_MEBIBYTES: u64 = 2048;
/// Format 1 has the same form, but its digests cover free text, and it may repeat fields for the first release to read.
const FORMAT: u32 = 2;
/// Besides its groups. These are the fields that an apply leaves alone if the manifest lacks them.
const CUSTOM: Mask = Only(&[METADATA, ("spec", Only(&[("replicas", All), ("paused", All), ("suspend", All)]))]);

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Header {
    format: u32,
    server_minor_version: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    server_patch_version: Option<u32>,
    /// In RFC 3339. Nodes are as old as they were then.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub taken_at: Option<String>,
    /// The resources that its maker was not allowed to list.
    pub unlisted: Vec<String>,
    /// The resources of the view that its maker knew of. The first release does not say.
    resources: Option<Vec<String>>,
    /// It has what only a disruption needs: emptyDir volumes, and how budgets and Jobs treat a disrupted pod.
    has_disruption_fields: bool,
}

/// What the first release looked for.
const FIRST_RESOURCES: [&str; 14] = [
    "nodes",
    "namespaces",
    "pods",
    "limitranges",
    "runtimeclasses",
    "priorityclasses",
    "persistentvolumeclaims",
    "persistentvolumes",
    "storageclasses",
    "deviceclasses",
    "nodepools",
    "nodetemplates",
    "configmaps",
    "placementpolicies",
];

impl Header {
    pub fn set_version(&mut self, version: Option<Version>) {
        self.server_minor_version = version.map(|version| version.minor);
        self.server_patch_version = version.and_then(|version| version.patch);
    }

    /// To a later release, a kind that the maker did not know of is one that could not be listed, unless
    /// someone has added its objects.
    fn add_unknown_kinds(&mut self, store: &Store) {
        for kind in KINDS {
            let is_known = match &self.resources {
                Some(resources) => resources.iter().any(|resource| resource == kind.plural),
                None => FIRST_RESOURCES.contains(&kind.plural),
            };
            if !is_known && store.count(kind) == 0 {
                self.unlisted.push(kind.plural.into());
            }
        }
    }
}

impl Inventory {
    pub fn describe(&mut self, header: Header, settings: &Settings) {
        let taken_at = header.taken_at.and_then(|text| humantime::parse_rfc3339_weak(&text).ok());
        self.taken_at = taken_at;
        self.store.advance(taken_at.unwrap_or_else(SystemTime::now), settings.node_grace);
        let version = header.server_minor_version.map(|minor| Version { minor, patch: header.server_patch_version });
        self.store.set_version(version);
        self.unlisted = header.unlisted;
    }
}

/// What has to be parsed of an object of this kind.
pub fn mask_for(api_version: &str, kind: &str) -> Mask {
    ObjectKind::find(api_version, kind).map_or(WHOLE, |kind| kind.mask)
}

/// An object that was parsed with [`mask_for`], less all that the checks do not need.
pub fn reduce(
    api_version: &str,
    kind: &str,
    mut object: Value,
    settings: &Settings,
    free_text: FreeText,
) -> Option<Value> {
    object.as_object_mut()?.extend([("apiVersion".into(), api_version.into()), ("kind".into(), kind.into())]);
    if ObjectKind::find(api_version, kind).is_some() {
        return Some(object);
    }
    let revision_kind = RevisionKind::of_object(&object);
    if let Some(kind) = revision_kind
        && object["spec"].is_null()
    {
        return kind.reduce(&object, free_text);
    }
    let revision = revision_kind.and_then(|kind| kind.read(&object, free_text));
    let stored = WorkloadObject::of_stored(object, &settings.custom_kinds)?;
    let object = &stored.object;
    let mut reduced = if stored.kind == Kind::Custom { CUSTOM } else { WORKLOAD }.apply(object);
    let mut annotations: serde_json::Map<_, _> =
        reduced["metadata"]["annotations"].as_object().cloned().unwrap_or_default();
    if stored.kind == Kind::Custom {
        annotations.insert(GROUPS_ANNOTATION.into(), json!(stored.pods.masked(TEMPLATE)).to_string().into());
    }
    if let Some(workload) = stored.workloads().find(|workload| workload.operated_group().is_none()) {
        annotations.insert(APPLIED_ANNOTATION.into(), json!(Applied::of(&workload, free_text)).to_string().into());
        if workload.kind == Kind::Custom && !object["spec"]["selector"].is_null() {
            set_at(&mut reduced, "spec.selector", object["spec"]["selector"].clone());
        }
    }
    if let Some((_, revision)) = revision {
        annotations.insert(DIGESTS_ANNOTATION.into(), revisions::annotation(&revision).into());
    }
    set_at(&mut reduced, "metadata.annotations", annotations.into());
    reduced["apiVersion"] = api_version.into();
    reduced["kind"] = kind.into();
    Some(reduced)
}

/// Writes one object on each line, so that a snapshot can be searched and compared.
pub struct Writer<W> {
    out: W,
    separator: &'static str,
    /// They are written once their list is whole.
    pods: Vec<String>,
}

impl<W: Write> Writer<W> {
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
        writeln!(
            self.out,
            "{opening}\n],\"{HEADER_FIELD}\":{}}}",
            json!(Header { format: FORMAT, resources, has_disruption_fields: true, ..header })
        )?;
        Ok(self.out.flush()?)
    }
}

impl<W: Write> Sink for Writer<W> {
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
    ensure!(is_kubernetes, "{} holds no Kubernetes objects; make it with `placement-guard snapshot`", file.name);
    let mut header: Header = serde_json::from_value::<Option<_>>(header)
        .map_err(|error| anyhow::anyhow!("{}: {HEADER_FIELD}: {error}", file.name))?
        .unwrap_or_default();
    ensure!(
        header.format <= FORMAT,
        "{} has snapshot format {}; upgrade placement-guard to read it",
        file.name,
        header.format
    );
    ensure!(!inventory.store.contains(&kinds::node::KIND, "", ""), "{} has a Node without a name", file.name);
    // Without our header it is a dump from kubectl, which holds whatever its maker chose.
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
    use crate::model::json::Json;
    use crate::testing::*;

    #[test]
    fn a_snapshot_holds_only_what_the_checks_need() {
        let settings = Settings {
            custom_kinds: crate::model::custom::CustomKinds::with(["example.com/Rollout:spec.template:spec.replicas"
                .parse()
                .unwrap()]),
            ..Settings::default()
        };
        let spec = "{nodeSelector: {a: b}, containers: [{name: app, image: secret, args: [secret], env: [{name: A, value: secret}], resources: {limits: {cpu: 1}}}]}";
        let mut bytes = Vec::new();
        let objects = [node("a", "{}", "[]"), pod(spec), deployment(2, spec), workload("Rollout", 2, spec)];
        let mut writer = Writer::new(&mut bytes);
        for mut object in objects {
            object["metadata"]["annotations"] = json!({"note": "secret", "placement-guard.io/ignore": "pending"});
            let api_version = object["apiVersion"].text();
            let kind = object["kind"].text();
            writer
                .add(
                    reduce(api_version, kind, mask_for(api_version, kind).apply(&object), &settings, FreeText::LeftOut)
                        .unwrap(),
                )
                .unwrap();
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
