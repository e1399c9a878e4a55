//! The flags that change how workloads are judged. Every command that judges takes them.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use humantime::parse_duration;

use crate::audit::Coverage;
use crate::model::taint::EFFECTS;
use crate::model::{
    CustomKind, CustomKinds, Resources, Selector, Str, Toleration, TolerationOperator, names, quantity, selector_syntax,
};
use crate::policy::assumptions::Assumed;
use crate::scheduler::{Assumptions, Elastic};
use crate::settings::Settings;
use crate::source::custom_kinds::{self, KindsFile};

const NODE_GRACE: Duration = Duration::from_secs(600);

#[derive(Clone, Default, clap::Args)]
pub struct KindArgs {
    /// A custom workload kind, such as `example.com/Worker:spec.groups[*].template:spec.groups[*].replicas`
    #[arg(long = "workload-kind", value_name = "GROUP/KIND:TEMPLATE[:REPLICAS]")]
    custom_kinds: Vec<CustomKind>,
    /// A list of custom workload kinds, or the chart's values file with its `workloadKinds` and `wellKnownKinds`
    #[arg(long = "workload-kinds-file", value_name = "FILE")]
    kind_files: Vec<PathBuf>,
    #[arg(skip)]
    pub of_webhook: Option<KindsFile>,
}

impl KindArgs {
    /// The own kinds, or else those of `fallback`. Merged, a kind that both describe would have each group twice.
    pub fn or(&self, fallback: &Self) -> Self {
        if self.custom_kinds.is_empty() && self.kind_files.is_empty() { fallback.clone() } else { self.clone() }
    }

    pub fn read(&self) -> Result<CustomKinds> {
        let mut kinds = self.custom_kinds.clone();
        let mut switched_off = Vec::new();
        let files = self.kind_files.iter().map(|path| custom_kinds::read(path)).collect::<Result<Vec<_>>>()?;
        for file in files.into_iter().chain(self.of_webhook.clone()) {
            kinds.extend(file.kinds);
            switched_off.extend(file.switched_off);
        }
        Ok(CustomKinds::with(kinds).without(&switched_off))
    }
}

#[derive(Default, clap::Args)]
#[command(next_help_heading = "Policies and assumptions")]
pub struct JudgingArgs {
    /// A file or folder of PlacementPolicies, in addition to the cluster's. Each replaces the one with its name
    #[arg(long = "policy", value_name = "FILE")]
    pub policies: Vec<PathBuf>,
    /// Whether an autoscaler can add nodes that nothing in the cluster describes [default: auto]
    #[arg(long, value_name = "WHETHER", num_args = 0..=1, default_missing_value = "true")]
    elastic: Option<Elastic>,
    /// Another taint key that is removed with time, and so causes only `pending`. It may start or end with `*`
    ///
    /// These are known already: cordons and the taints of node conditions; keys that contain `not-ready`, `notready`,
    /// `uninitialized`, `unregistered` or `startup`; the repair and removal taints of common autoscalers and clouds; a
    /// NodePool's `startupTaints`; and those in cluster-autoscaler's own flags. So is a taint that only new nodes have,
    /// unless a well-known key, a label with the same key or a node group shows that it stays.
    #[arg(long = "transient-taint", value_name = "KEY")]
    transient_taints: Vec<String>,
    /// The namespace in which cluster-autoscaler runs, so that no tenant can pose as it
    ///
    /// Without this, its pod or its status ConfigMap alone counts only in a namespace named like `kube-*`,
    /// `openshift-*`, `*-system` or `*autoscal*`. Elsewhere there have to be both.
    #[arg(long = "autoscaler-namespace", value_name = "NAME")]
    autoscaler_namespaces: Vec<String>,
    /// Node auto-provisioning is off in this GKE cluster, so cluster-autoscaler's status lists every node group
    #[arg(long)]
    no_auto_provisioning: bool,
    /// How long a new node may still be starting, and a node or an autoscaler that left may come back [default: 10m]
    ///
    /// For that long, a new node may lose its taints and gain devices, and a deleted node may be replaced by an
    /// identical one. Only a running server knows what has left. In a snapshot, nodes are as old as they were when it
    /// was taken. `0s` switches this off.
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    node_grace: Option<Duration>,
    /// A toleration that another webhook gives every pod
    #[arg(long = "assume-toleration", value_name = "KEY[=VALUE][:EFFECT]", value_parser = toleration)]
    assumed_tolerations: Vec<Toleration>,
    /// A resource that pods get although no node lists it. It may start or end with `*`
    #[arg(long = "assume-resource", value_name = "NAME")]
    assumed_resources: Vec<String>,
    /// A request that another webhook adds to every pod, as with a sidecar
    #[arg(long = "assume-request", value_name = "NAME=QUANTITY", value_parser = request)]
    assumed_requests: Vec<(Str, i64)>,
    /// Keep the names, labels and taints of nodes out of messages
    #[arg(long)]
    redact_nodes: bool,
    #[command(flatten)]
    pub kinds: KindArgs,
}

/// What an audit has to know of the installed webhook.
#[derive(clap::Args)]
#[command(next_help_heading = "The webhook's settings")]
pub struct WebhookArgs {
    /// A namespace to leave out, as the chart does kube-system and its own
    #[arg(long = "exclude-namespace", value_name = "NAME", value_delimiter = ',')]
    excluded_namespaces: Vec<String>,
    /// The namespaces that the webhook is called for, as in kubectl get -l
    #[arg(long, value_name = "SELECTOR", value_parser = selector_syntax::parse)]
    namespace_selector: Option<Selector>,
    /// The objects that the webhook is called for, as in kubectl get -l
    #[arg(long, value_name = "SELECTOR", value_parser = selector_syntax::parse)]
    object_selector: Option<Selector>,
    /// An operator's user that creates pods for others, as the built-in controllers do
    #[arg(long = "controller-user", value_name = "NAME")]
    pub controller_users: Vec<String>,
}

impl WebhookArgs {
    pub fn coverage(&self) -> Coverage {
        Coverage {
            excluded_namespaces: self.excluded_namespaces.clone(),
            namespace_selector: self.namespace_selector.clone().unwrap_or_default(),
            object_selector: self.object_selector.clone().unwrap_or_default(),
        }
    }
}

fn toleration(text: &str) -> Result<Toleration, String> {
    let (rest, effect) = text.split_once(':').unwrap_or((text, ""));
    let toleration = match rest.split_once('=') {
        Some((key, value)) => {
            Toleration { operator: TolerationOperator::Equal, value: value.into(), ..Toleration::exists(key, effect) }
        }
        None => Toleration::exists(rest, effect),
    };
    let is_valid = names::is_label_key(&toleration.key) && (effect.is_empty() || EFFECTS.contains(&effect));
    is_valid.then_some(toleration).ok_or_else(|| "write it like a taint, such as pool=tenant:NoSchedule".into())
}

fn request(text: &str) -> Result<(Str, i64), String> {
    let expected = "write it like cpu=100m";
    let (name, size) = text.split_once('=').ok_or(expected)?;
    Ok((name.into(), quantity::amount(name, quantity::thousandths(&size.into()).ok_or(expected)?)))
}

impl JudgingArgs {
    /// Each flag that was not given, from `fallback`.
    pub fn or(&self, fallback: &Self) -> Self {
        fn either<T: Clone>(own: &[T], fallback: &[T]) -> Vec<T> {
            if own.is_empty() { fallback.to_vec() } else { own.to_vec() }
        }
        Self {
            policies: self.policies.clone(),
            elastic: self.elastic.or(fallback.elastic),
            transient_taints: either(&self.transient_taints, &fallback.transient_taints),
            autoscaler_namespaces: either(&self.autoscaler_namespaces, &fallback.autoscaler_namespaces),
            no_auto_provisioning: self.no_auto_provisioning || fallback.no_auto_provisioning,
            node_grace: self.node_grace.or(fallback.node_grace),
            assumed_tolerations: either(&self.assumed_tolerations, &fallback.assumed_tolerations),
            assumed_resources: either(&self.assumed_resources, &fallback.assumed_resources),
            assumed_requests: either(&self.assumed_requests, &fallback.assumed_requests),
            redact_nodes: self.redact_nodes,
            kinds: self.kinds.or(&fallback.kinds),
        }
    }

    pub fn settings(&self) -> Result<Settings> {
        let mut requests = Resources::default();
        for (resource, amount) in &self.assumed_requests {
            requests.add(resource, *amount);
        }
        Ok(Settings {
            assumptions: Assumptions {
                elastic: self.elastic.unwrap_or_default(),
                transient_taints: self.transient_taints.clone(),
                autoscaler_namespaces: self.autoscaler_namespaces.clone(),
                rules_out_auto_provisioning: self.no_auto_provisioning,
                expects_other_workloads: false,
            },
            node_grace: self.node_grace.unwrap_or(NODE_GRACE),
            custom_kinds: self.kinds.read()?,
            redacts_nodes: self.redact_nodes,
            assumed: Assumed {
                requests,
                tolerations: self.assumed_tolerations.clone(),
                resources: self.assumed_resources.clone(),
            },
            ..Settings::default()
        })
    }
}
