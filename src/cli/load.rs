//! Loads the view that `check`, `audit` and `why` judge on.

use std::time::SystemTime;

use anyhow::{Context, Result};
use tokio::runtime::Runtime;

use super::cluster_source::{ClusterArgs, ClusterSource};
use super::config::ConfigArgs;
use super::installed::WebhookSettings;
use super::settings::JudgingArgs;
use super::tell;
use crate::audit::operators::Operators;
use crate::cluster::kinds::namespace::Namespace;
use crate::model::names::is_dns_subdomain;
use crate::model::selector::Selector;
use crate::model::workload::RawWorkload;
use crate::policy::Policies;
use crate::review::why::Records;
use crate::scheduler::allowance::Allowances;
use crate::settings::Settings;
use crate::source::intake::Keeps;
use crate::source::inventory::Inventory;
use crate::source::listing::Scope;
use crate::source::loaded::Loaded;
use crate::source::manifests::read_policies;
use crate::source::operator_users::Rbac;
use crate::source::refusal::status_of;
use crate::source::server_dry_run::{self, ServerAnswer};
use crate::view::Gaps;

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

    pub fn dry_run(&self, workload: &RawWorkload) -> ServerAnswer {
        match &self.source {
            Some(ClusterSource::Live(api)) => self.runtime.block_on(server_dry_run::ask(api, workload)),
            _ => ServerAnswer::Inconclusive("there is no API server".into()),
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
        let Self { settings, namespace, file_policies, allowances, .. } = self;
        Ok(Loaded { inventory, gaps, settings, default_namespace: namespace, file_policies, allowances })
    }
}

/// For a command whose answer has no list of what was not judged.
pub fn warn_if_outdated(loaded: &Loaded) {
    if let Some(reason) = loaded.inventory.why_outdated(SystemTime::now()) {
        tell("warning", &format!("{reason}."));
    }
}
