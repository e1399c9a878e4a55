//! What is used of each ResourceQuota while pods go and come.

use crate::cluster::kinds::resource_quota::{Quota, Used};
use crate::cluster::store::Store;
use crate::cluster::{Cluster, Map};
use crate::model::Str;
use crate::model::pod::Footprint;
use crate::scheduler::budget::{Budget, Budgeted, cost};
use crate::simulate::quota;

#[derive(Clone, Debug)]
pub struct Account {
    pub quota: Str,
    pub resource: Str,
    pub hard: i128,
    pub used: i128,
}

pub struct QuotaLedger<'a> {
    /// As it was before any pod went.
    cluster: &'a Cluster,
    budget: &'a Budget<'a>,
    by_namespace: Map<Str, Vec<(&'a Quota, Account)>>,
}

impl<'a> QuotaLedger<'a> {
    pub fn new(cluster: &'a Cluster, budget: &'a Budget<'a>) -> Self {
        Self { cluster, budget, by_namespace: Map::default() }
    }

    fn accounts(&mut self, namespace: &Str) -> Budgeted<&mut Vec<(&'a Quota, Account)>> {
        if !self.by_namespace.contains_key(namespace) {
            let mut accounts = Vec::new();
            for (name, quota) in self.cluster.objects.sorted_in::<Quota>(namespace) {
                for (resource, hard) in &quota.hard {
                    let used = quota::used(self.cluster, self.budget, namespace, quota, resource)?;
                    accounts
                        .push((quota, Account { quota: name.clone(), resource: resource.clone(), hard: *hard, used }));
                }
            }
            self.by_namespace.insert(namespace.clone(), accounts);
        }
        let accounts = self.by_namespace.entry(namespace.clone()).or_default();
        self.budget.charge(accounts.len() * cost::MATCH)?;
        Ok(accounts)
    }

    /// `sign` is 1 for a pod that is made and -1 for one that goes.
    pub fn count(&mut self, pod: &Footprint, sign: i128) -> Budgeted<()> {
        for (quota, account) in self.accounts(&pod.namespace)? {
            account.used += sign * quota.pod_usage(&account.resource, pod);
        }
        Ok(())
    }

    /// Counts the pod, unless there is an account that has no room for it.
    pub fn admit(&mut self, pod: &Footprint) -> Budgeted<Result<(), Account>> {
        for (quota, account) in self.accounts(&pod.namespace)? {
            let usage = quota.pod_usage(&account.resource, pod);
            if usage > 0 && account.used + usage > account.hard {
                return Ok(Err(account.clone()));
            }
        }
        self.count(pod, 1).map(Ok)
    }

    pub fn write_to(&self, store: &mut Store) {
        for (namespace, accounts) in &self.by_namespace {
            let used = |(_, account): &(&Quota, Account)| Used {
                quota: account.quota.clone(),
                resource: account.resource.clone(),
                amount: account.used,
                added: 0,
            };
            store.set_quota_used(namespace, &accounts.iter().map(used).collect::<Vec<_>>());
        }
    }
}
