//! Loads the view that `check`, `audit` and `why` judge on.

use std::time::SystemTime;

use anyhow::{Context, Result};
use tokio::runtime::Runtime;

use super::cluster_source::{ClusterArgs, ClusterSource, progress, tell_gaps};
use super::config::ConfigArgs;
use super::installed::WebhookSettings;
use super::settings::JudgingArgs;
use super::tell;
use crate::audit::operators::Operators;
use crate::cluster::kinds::namespace::Namespace;
use crate::model::names::is_dns_subdomain;
use crate::model::text::list;
use crate::model::{RawWorkload, Selector};
use crate::policy::Policies;
use crate::review::why::Records;
use crate::scheduler::allowance::Allowances;
use crate::settings::Settings;
use crate::source::intake::{Intake, Keeps};
use crate::source::inventory::Inventory;
use crate::source::listing::{Scope, list_all};
use crate::source::loaded::Loaded;
use crate::source::manifests::read_policies;
use crate::source::operator_users::Rbac;
use crate::source::refusal::if_allowed;
use crate::source::server_dry_run::{self, ServerAnswer};
use crate::source::{records, snapshot};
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
        let (own_namespace, webhook) = match &source {
            Some(ClusterSource::Live(api)) => (api.default_namespace(), runtime.block_on(WebhookSettings::read(api))?),
            _ => ("default", WebhookSettings::default()),
        };
        let namespace = namespace.unwrap_or(own_namespace).into();
        let WebhookSettings { judging: of_webhook, controller_users, namespace_selectors } = webhook;
        let settings = Settings { controller_users, ..judging.or(&of_webhook).settings()? };
        let allowances = Allowances::default();
        Ok(Self { settings, namespace, file_policies, namespace_selectors, source, runtime, allowances })
    }

    /// `kinds` are the workload kinds that are wanted, or `None` for all.
    pub fn records(&self, kinds: Option<&[&str]>) -> Result<Records> {
        let Self { namespace, settings, runtime, .. } = self;
        match &self.source {
            Some(ClusterSource::File(file)) => records::read(file, namespace, settings),
            Some(ClusterSource::Live(api)) => runtime.block_on(records::list(api, namespace, kinds, settings)),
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
        let listed = self.runtime.block_on(Rbac::list(api));
        let Some(rbac) = if_allowed(listed).context("cannot list the roles")? else { return Ok(()) };
        // Anyone can write an owner reference, and its group goes into a path.
        for ((group, kind), operator) in operators.0.iter_mut().filter(|((group, _), _)| is_dns_subdomain(group)) {
            if let Ok(Some(collection)) = self.runtime.block_on(api.discover(group, kind)) {
                operator.users = rbac.users_for(group, &collection.plural, &operator.namespaces);
            }
        }
        Ok(())
    }

    fn read_inventory(&self, scope: Scope, keeps: Keeps) -> Result<Inventory> {
        let Some(source) = &self.source else { return Ok(Inventory::default()) };
        let progress = progress();
        match source {
            ClusterSource::File(file) => snapshot::read(file, &self.settings, keeps, &|| progress.inc(1)),
            ClusterSource::Live(api) => {
                let mut intake = Intake::new(&self.settings, keeps);
                let header =
                    self.runtime.block_on(list_all(api, &self.settings, scope, &mut intake, &|| progress.inc(1)))?;
                intake.inventory.describe(header, &self.settings);
                intake.inventory.store.set_clock(SystemTime::now());
                Ok(intake.inventory)
            }
        }
    }

    /// Of the stored workloads in the scope, only those that `keeps` accepts stay in memory.
    pub fn load(&self, scope: Scope, keeps: Keeps) -> Result<Loaded<'_>> {
        let mut inventory = self.read_inventory(scope, keeps)?;
        tell_gaps(&inventory.unlisted);
        if !inventory.invalid_policies.is_empty() {
            let policies = list(inventory.invalid_policies.iter().map(|(name, invalid)| format!("{name} ({invalid})")));
            tell("note", &format!("these policies of the cluster cannot be used, and are left out: {policies}"));
        }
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
