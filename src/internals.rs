//! Entry points for the benchmarks and the fuzzer. Not a supported interface.

use std::sync::Arc;
use std::time::SystemTime;

use futures::FutureExt;
use serde_json::Value;

use crate::cluster::kinds::pod::{self, StoredPod};
use crate::cluster::store::{Store, key_of};
use crate::model::{Audience, CustomKinds, Kind, RawWorkload, Requirement, Workload, WorkloadObject};
use crate::policy::Policies;
use crate::request::{OnDemand, Origin, Request};
use crate::review::batch::review_groups;
use crate::review::fix::{Subject, Wanted, add_fixes};
use crate::review::{REVIEW_STEPS, review};
use crate::scheduler::Assumptions;
use crate::scheduler::steps::Steps;
use crate::settings::Settings;
use crate::source::cached_pods::{self, ListedPod};
use crate::source::inventory::Inventory;
use crate::source::manifests::{Manifest, Manifests};
use crate::source::text_file::TextFile;
use crate::source::yaml::editor::{self, Splice};
use crate::source::{custom_kinds, snapshot, templates};
use crate::view::{Gaps, View};
use crate::webhook::judge::{Admission, Fetched, Route};
use crate::what_if::scenario::{Change, Scenario};
use crate::what_if::staging::{self, Staging};
use crate::what_if::{STEPS, Study};

pub struct Engine {
    inventory: Inventory,
    settings: Settings,
    gaps: Gaps,
    metrics: Arc<crate::metrics::Metrics>,
}

impl Engine {
    /// From the text of a snapshot, with its policies.
    pub fn load(text: String) -> Result<Self, String> {
        let settings = Settings::default();
        let is_kept = |stored: &WorkloadObject| stored.kind == Kind::Deployment;
        let inventory = snapshot::read(&TextFile::new("snapshot", text), &settings, &is_kept, &|| ())
            .map_err(|error| error.to_string())?;
        Ok(Self { gaps: inventory.gaps(), inventory, settings, metrics: Arc::default() })
    }

    fn view(&self) -> View<'_> {
        let Inventory { store, policies, .. } = &self.inventory;
        View::new(store.cluster(), policies, &self.settings, &self.gaps, Audience::Tenant, SystemTime::now())
    }

    /// The verdict of a whole review, every rule included. With `old`, it is an update.
    pub fn verdict(&self, old: Option<&Value>, object: &Value, with_scores: bool) -> Option<&'static str> {
        let workload = Workload::read(RawWorkload::built_in(object, "default")?);
        let previous = old.and_then(|old| RawWorkload::built_in(old, "default")).map(Workload::read);
        let origin = if with_scores { Origin::Manifest } else { Origin::Admission { is_live: false } };
        let request = Request::new(&workload, previous.as_ref(), origin);
        Some(review(&self.view(), &request, &Steps::new(REVIEW_STEPS)).verdict.into_str())
    }

    /// All that `what-if lose -l` does once the cluster is loaded. Returns the worst outcome, and the displaced pods.
    pub fn lose(&self, key: &str, value: &str) -> Option<(&'static str, usize)> {
        let view = self.view();
        let stored = self.inventory.workloads.values().flat_map(WorkloadObject::workloads);
        let workloads: Vec<_> = stored.map(Workload::read).collect();
        let staged = staging::stage(&view, &workloads, &Staging::default()).ok()?;
        let view = View { cluster: &staged.cluster, ..view };
        let nodes = view.cluster.nodes.matching(&Requirement::equals(key, value));
        let scenario = Scenario { change: Change::Lose { takes_zone: true }, nodes, deletes_nodes: false };
        let results =
            Study::new(&view, &workloads, staged.aftermath).ok()?.run(&scenario, &Steps::new(STEPS)).ok()?.results;
        Some((results.first()?.outcome.into_str(), results.iter().map(|result| result.pods.len()).sum()))
    }

    /// The replies of both routes to a request body, and how many panics they caught.
    pub fn admit(&self, body: &[u8]) -> (Vec<Vec<u8>>, u64) {
        let (workloads, revisions) = (OnDemand::Known(Vec::new()), OnDemand::Known(Arc::default()));
        let fetched = &Fetched { workloads, revisions, ancestors: OnDemand::Unavailable, ..Fetched::default() };
        let step_limit = REVIEW_STEPS / 10;
        let judge = Admission { view: self.view(), metrics: &self.metrics, is_live: false, step_limit, fetched };
        let reply = |route| {
            let (review, attempt) = judge.answer(route, body).ok()?;
            Some(review.reply(&attempt.ok()?))
        };
        ([Route::Validate, Route::Mutate].into_iter().filter_map(reply).collect(), self.metrics.panics.get())
    }

    /// Reads manifests, and judges the workloads and policies among them. Returns how many there were.
    pub fn check(&self, text: String) -> usize {
        let manifests = Manifests::of(TextFile::new("manifests", text));
        let mut policies = Policies::default();
        for policy in manifests.objects.iter().filter_map(|manifest| manifest.policy().ok()) {
            policies.insert(policy);
        }
        policies.all().len() + manifests.objects.iter().filter_map(|manifest| self.edits_of(manifest)).count()
    }

    /// Judges a workload, and makes each of its fixes in its text.
    fn edits_of(&self, manifest: &Manifest) -> Option<Vec<Splice>> {
        let (view, steps) = (self.view(), Steps::new(REVIEW_STEPS));
        let workload = Workload::read(RawWorkload::built_in(&manifest.object, "default")?);
        let requests = [Request::new(&workload, None, Origin::Manifest)];
        let mut reports = review_groups(&view, &requests, &steps);
        add_fixes(&Subject::new(&view, &requests, &manifest.object), &mut reports, Wanted::All, &steps);
        let fixes = reports.iter().flat_map(|report| &report.findings).flat_map(|finding| &finding.fixes);
        let text = &manifest.file.text;
        let edits = fixes.flat_map(|fix| editor::edit(text, manifest.spans.range.clone(), &fix.operations));
        Some(edits.map(|splice| splice.narrowed(text)).collect())
    }

    /// Reads a file of kinds, and judges the groups that each of them finds in the object. Returns how many there were.
    pub fn check_custom(&self, kinds: &str, object: &str) -> usize {
        let from_file = custom_kinds::parse(TextFile::new("kinds", kinds.into())).map(|file| file.kinds);
        let kinds = CustomKinds::with(from_file.unwrap_or_default().into_iter().chain(kinds.parse()));
        let manifests = Manifests::of(TextFile::new("manifests", object.into()));
        let mut groups = 0;
        for manifest in manifests.objects {
            let Some(object) = WorkloadObject::of(manifest.object, "default", &kinds) else { continue };
            let workloads: Vec<_> = object.workloads().map(Workload::read).collect();
            let request = |workload| Request::new(workload, None, Origin::Admission { is_live: false });
            let requests: Vec<_> = workloads.iter().map(request).collect();
            groups += review_groups(&self.view(), &requests, &Steps::new(REVIEW_STEPS / 10)).len();
            groups += object.shortfalls().count();
        }
        groups
    }
}

/// Reads the body of a list of pods as the server does. Panics if a pod is taken for a replica of an unlike one.
pub fn read_pod_list(body: &[u8]) -> usize {
    let mut store = Store::default();
    let mut previous = None;
    let each = |listed: ListedPod| {
        let object = listed.parse()?;
        let read = StoredPod::read(&object, key_of(&pod::KIND, &object).0).map(|pod| (pod.footprint, pod.readiness));
        assert!(listed.replica.is_none() || read == previous);
        previous = read;
        store.apply(&pod::KIND, &object);
        Ok(())
    };
    let _ = cached_pods::read(body, 0, each).now_or_never();
    store.count(&pod::KIND)
}

/// What `templates` writes for the output of a cloud's tool.
pub fn node_templates(text: &str) -> Vec<Value> {
    let written = templates::write(TextFile::new("groups", text.into()), None, &Assumptions::default());
    written.map(|written| written.manifests).unwrap_or_default()
}
