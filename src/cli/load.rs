//! Loads the view that `check`, `audit` and `why` judge on.

use std::time::SystemTime;

use anyhow::{Context, Result};
use serde_json::Value;
use tokio::runtime::Runtime;

use super::cluster_source::{ClusterArgs, ClusterSource};
use super::config::ConfigArgs;
use super::installed::WebhookSettings;
use super::settings::JudgingArgs;
use super::tell;
use crate::audit::operators::Operators;
use crate::cluster::kinds::namespace::Namespace;
use crate::cluster::kinds::{self, ObjectKind, node};
use crate::model::audience::Audience;
use crate::model::names::is_dns_subdomain;
use crate::model::selector::Selector;
use crate::model::workload::RawWorkload;
use crate::policy::Policies;
use crate::review::why::Records;
use crate::scheduler::allowance::Allowances;
use crate::settings::Settings;
use crate::source::dry_run::{self, Answer};
use crate::source::intake::Keeps;
use crate::source::inventory::Inventory;
use crate::source::listing::Scope;
use crate::source::manifests::read_policies;
use crate::source::operator_users::Rbac;
use crate::source::refusal::status_of;
use crate::view::{Gap, Gaps, View};

/// The kinds whose absence from a file changes answers most.
static MISSED_KINDS: [&ObjectKind; 8] = [
    &kinds::namespace::KIND,
    &kinds::pod::KIND,
    &kinds::resource_quota::KIND,
    &kinds::persistent_volume_claim::KIND,
    &kinds::persistent_volume::KIND,
    &kinds::storage_class::KIND,
    &kinds::priority_class::KIND,
    &kinds::runtime_class::KIND,
];

// The flags of every command that judges on a view which it loads once.
#[derive(clap::Args)]
pub struct ViewArgs {
    #[command(flatten)]
    pub cluster: ClusterArgs,
    #[command(flatten)]
    pub judging: JudgingArgs,
    #[command(flatten)]
    _config: ConfigArgs,
}

impl ViewArgs {
    pub fn open(&self, namespace: Option<&str>) -> Result<Loader> {
        Loader::open(Some(&self.cluster), &self.judging, namespace)
    }
}

/// A cluster that is chosen and not read yet. Which workloads to read can depend on its namespace.
pub struct Loader {
    pub settings: Settings,
    /// From `-n`, or else the context's.
    pub namespace: String,
    /// From `--policy`.
    pub file_policies: Policies,
    /// The namespaces that the installed webhook is called for.
    namespace_selectors: Option<Vec<Selector>>,
    /// `None` for `--no-cluster`.
    source: Option<ClusterSource>,
    runtime: Runtime,
    allowances: Allowances,
}

impl Loader {
    pub fn open(cluster: Option<&ClusterArgs>, judging: &JudgingArgs, namespace: Option<&str>) -> Result<Self> {
        let file_policies = read_policies(&judging.policies)?;
        let runtime = super::runtime()?;
        let source = cluster.map(|cluster| runtime.block_on(cluster.open())).transpose()?;
        let namespace = namespace.or(source.as_ref().map(ClusterSource::default_namespace)).unwrap_or("default");
        let webhook = match &source {
            Some(ClusterSource::Live(api)) => runtime.block_on(WebhookSettings::read(api))?,
            _ => WebhookSettings::default(),
        };
        let WebhookSettings { judging: of_webhook, controller_users, namespace_selectors } = webhook;
        let settings = Settings { controller_users, ..judging.or(&of_webhook).settings()? };
        Ok(Self {
            settings,
            namespace: namespace.into(),
            file_policies,
            namespace_selectors,
            source,
            runtime,
            allowances: Allowances::default(),
        })
    }

    pub fn records(&self, kinds: Option<&[&str]>) -> Result<Records> {
        match &self.source {
            Some(source) => self.runtime.block_on(source.records(&self.namespace, kinds, &self.settings)),
            None => Ok(Records::default()),
        }
    }

    pub fn dry_run(&self, workload: &RawWorkload) -> Answer {
        match &self.source {
            Some(ClusterSource::Live(api)) => self.runtime.block_on(dry_run::ask(api, workload)),
            _ => Answer::Inconclusive("there is no API server".into()),
        }
    }

    /// Leaves the operators without users where there is no API server, or its roles may not be listed.
    pub fn find_users(&self, operators: &mut Operators) -> Result<()> {
        let Some(ClusterSource::Live(api)) = &self.source else { return Ok(()) };
        if operators.0.is_empty() {
            return Ok(());
        }
        self.runtime.block_on(async {
            let rbac = match Rbac::list(api).await {
                Err(error) if status_of(&error) == Some(403) => return Ok(()),
                listed => listed.context("cannot list the roles")?,
            };
            // Anyone can write an owner reference, and its group goes into a path.
            for ((group, kind), operator) in operators.0.iter_mut().filter(|((group, _), _)| is_dns_subdomain(group)) {
                if let Ok(Some(collection)) = api.discover(group, kind).await {
                    operator.users = rbac.users_for(group, &collection.plural, &operator.namespaces);
                }
            }
            Ok(())
        })
    }

    /// Of the stored workloads in the scope, only those that `keeps` accepts stay in memory.
    pub fn load(&self, scope: Scope, keeps: Keeps) -> Result<Loaded<'_>> {
        let mut inventory = match &self.source {
            Some(source) => self.runtime.block_on(source.load(&self.settings, scope, keeps))?,
            None => Inventory::default(),
        };
        inventory.policies.overlay(&self.file_policies);
        if let Some(selectors) = &self.namespace_selectors {
            let namespaces = inventory.store.cluster().objects.all::<Namespace>();
            let uncovered =
                namespaces.filter(|(_, one)| !selectors.iter().any(|selector| selector.matches(&one.labels)));
            inventory.policies.leave_out(uncovered.map(|(name, _)| name.clone()).collect());
        }
        let gaps = if self.source.is_some() { inventory.gaps() } else { Gaps::without_cluster() };
        Ok(Loaded { gaps, inventory, loader: self })
    }
}

#[derive(Clone)]
pub struct Loaded<'a> {
    pub inventory: Inventory,
    gaps: Gaps,
    pub loader: &'a Loader,
}

impl Loaded<'_> {
    pub fn default_namespace(&self) -> &str {
        &self.loader.namespace
    }

    /// The policies of `--policy` still win over one of the same name.
    pub fn apply(&mut self, kind: &'static ObjectKind, object: &Value) {
        self.inventory.apply(kind, object);
        self.inventory.store.settle(kind, object);
        self.inventory.policies.overlay(&self.loader.file_policies);
    }

    /// Every cluster has namespaces, so a file without any holds only the kinds that its maker happened to ask for.
    ///
    /// Returns a note for the user, if it leaves any out.
    pub fn take_absent_kinds_for_left_out(&mut self) -> Option<String> {
        let is_absent = |kind: &&'static ObjectKind| self.inventory.store.count(kind) == 0;
        if !self.inventory.is_hand_picked || !is_absent(&&kinds::namespace::KIND) {
            return None;
        }
        self.gaps.left_out = MISSED_KINDS.into_iter().filter(is_absent).collect();
        let plurals: Vec<_> = self.gaps.left_out.iter().map(|kind| kind.plural).collect();
        Some(format!(
            "the cluster file has no {}, so nothing that depends on them is checked. Run `placement-guard snapshot` for a complete file.",
            plurals.join(", ")
        ))
    }

    /// For a command whose answer has no list of what was not judged.
    pub fn warn_if_outdated(&self) {
        if let Some(reason) = self.inventory.why_outdated(SystemTime::now()) {
            tell("warning", &format!("{reason}."));
        }
    }

    /// Output of kubectl that has no node was made without asking for them.
    pub fn take_lack_of_nodes_for_gap(&mut self) {
        if self.inventory.store.cluster().nodes.all.is_clear() && !self.gaps.lacks(&node::KIND) {
            self.gaps.kinds.push((&node::KIND, Gap::Unlisted));
        }
    }

    pub fn view(&self) -> View<'_> {
        let Inventory { store, policies, .. } = &self.inventory;
        let view = View::new(
            store.cluster(),
            policies,
            &self.loader.settings,
            &self.gaps,
            Audience::ClusterReader,
            SystemTime::now(),
        );
        View { allowances: Some(&self.loader.allowances), ..view }
    }
}
