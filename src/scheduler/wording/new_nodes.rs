//! Why a new node may help, or why none would.

use super::{Explanation, Wording};
use crate::cluster::kinds::node_pool::NodePool;
use crate::model::node_selector::required_path;
use crate::model::quantity::{display, phrase};
use crate::model::text::{count, list};
use crate::model::{Conjunction, Requirement};
use crate::scheduler::growth::Growth;
use crate::scheduler::new_nodes::{
    MatchingGroup, NearMiss, Provider, groups_with_labels, headroom, near_miss, reached_limit,
};
use crate::scheduler::reason::Rejection;
use crate::scheduler::steps::WithinSteps;

const ANY_AUTOSCALER: &str = "An autoscaler may add a node for it.";

/// What the user calls a declared group.
fn source(provider: &Provider) -> String {
    match provider {
        Provider::NodePool(name) => format!("NodePool {name}"),
        Provider::NodeTemplate(name) => format!("NodeTemplate {name}"),
        Provider::Machines(name) | Provider::OnTheirWay(name) => name.replacen('/', " ", 1),
        _ => "an autoscaler".into(),
    }
}

impl Wording<'_> {
    /// Says why a new node keeps this from being a denial. With a declared group that suits it, there is nothing to fix.
    pub fn with_provider(&self, why: Explanation, provider: &Provider) -> Explanation {
        let not_denied = |reason: &str| format!("{} Not denied because {reason}.", why.fix);
        let as_node = |name: &str, state: &str| not_denied(&format!("{} {state}", self.node_called(name)));
        let fix = match provider {
            Provider::NodePool(name) if self.will_add_node(provider) => self.about_node_pool(name),
            Provider::NodePool(name) => format!("{} {}", why.fix, self.about_node_pool(name)),
            Provider::NodeTemplate(_) | Provider::Machines(_) if self.redacts_nodes => ANY_AUTOSCALER.into(),
            Provider::NodeTemplate(name) | Provider::Machines(name) if self.may_give_any_label(name) => {
                not_denied(&format!("{} may add a node, and does not say which labels it will have", source(provider)))
            }
            Provider::Machines(_) => format!("{} may add a node for it.", source(provider)),
            Provider::NodeTemplate(name) => format!("The node group of NodeTemplate {name} may add a node for it."),
            Provider::OnTheirWay(_) => not_denied(&self.machines_on_their_way(provider)),
            Provider::Equipping(name, by) => as_node(name, &format!("may yet get its devices from {by}")),
            Provider::Departed(name) => as_node(name, "left minutes ago, and may be replaced"),
            Provider::Starting(name) => as_node(name, "is still starting, and may gain labels or devices"),
            Provider::VirtualNode(name) => as_node(name, "is virtual, and its provider may add others like it"),
            Provider::NodeGroup { may_differ: true, .. } => {
                not_denied("cluster-autoscaler may add a node, and its zone and instance type are not known")
            }
            Provider::NodeGroup { .. } if self.redacts_nodes => ANY_AUTOSCALER.into(),
            Provider::NodeGroup { like, .. } => format!("cluster-autoscaler may add a node like {like} for it."),
            Provider::Unknown(doubt) => {
                let cause = doubt.cause(self.redacts_nodes);
                format!("{} {}", not_denied(&cause), doubt.remedy_for_author()).trim_end().into()
            }
        };
        Explanation { fix, ..why }
    }

    /// A sentence on where a new node could come from, for an answer that denies nothing.
    pub fn new_node_from(&self, provider: &Provider) -> String {
        match provider {
            Provider::NodePool(name) => self.about_node_pool(name),
            Provider::NodeTemplate(_) | Provider::Machines(_) if !self.redacts_nodes => {
                format!("{} may add a node for it.", source(provider))
            }
            Provider::NodeGroup { .. } => "cluster-autoscaler may add a node for it.".into(),
            Provider::OnTheirWay(_) => format!("A node may come for it: {}.", self.machines_on_their_way(provider)),
            Provider::Starting(name) | Provider::Equipping(name, _) => {
                format!("It may get {}, which is still starting.", self.node_called(name))
            }
            Provider::Departed(name) => {
                format!("It may get a replacement for {}, which has left.", self.node_called(name))
            }
            Provider::Unknown(doubt) => format!("A node may come for it: {}.", doubt.cause(self.redacts_nodes)),
            _ => ANY_AUTOSCALER.into(),
        }
    }

    /// Whether we know of the very group that has room for a node that suits the pod.
    pub fn will_add_node(&self, provider: &Provider) -> bool {
        match provider {
            Provider::NodePool(name) => {
                let pool = self.task.cluster.objects.get::<NodePool>(name);
                pool.is_some_and(|pool| reached_limit(&self.task, pool).is_none())
            }
            Provider::NodeTemplate(name) | Provider::Machines(name) => !self.may_give_any_label(name),
            Provider::NodeGroup { may_differ, .. } => !may_differ,
            _ => false,
        }
    }

    fn machines_on_their_way(&self, provider: &Provider) -> String {
        let group = if self.redacts_nodes { "a node group".into() } else { source(provider) };
        format!("{group} has machines on their way")
    }

    /// Whether the group suits the pod only by a label that it does not rule out.
    fn may_give_any_label(&self, group: &str) -> bool {
        let Some((_, shape)) = self.task.cluster.node_groups().find(|(name, _)| *name == group) else { return false };
        let is_undeclared = |required: &Requirement| shape.labels.iter().all(|known| known.key != required.key);
        shape.may_have_any_label() && self.task.pod.nodes.required_requirements().any(is_undeclared)
    }

    fn about_node_pool(&self, name: &str) -> String {
        let pool = self.task.cluster.objects.get::<NodePool>(name);
        match pool.and_then(|pool| Some((pool, reached_limit(&self.task, pool)?))) {
            None if self.redacts_nodes => ANY_AUTOSCALER.into(),
            None => format!("NodePool {name} may add a node for it."),
            Some(_) if self.redacts_nodes => "The NodePool that could add a node for it is at its limits.".into(),
            Some((pool, resource)) => format!(
                "NodePool {name} could add a node for it, but is at its limits: limits.{resource} is {}, and its nodes \
                have {}. Raise the limit, or wait for other nodes to go.",
                display(resource, pool.limits.amount(resource)),
                display(resource, pool.resources.amount(resource)),
            ),
        }
    }

    fn node_called(&self, name: &str) -> String {
        if self.redacts_nodes { "a node".into() } else { format!("the node {name}") }
    }

    /// Why a NodePool or NodeTemplate that has the right labels is still no help.
    pub fn only_group_with_labels(&self) -> WithinSteps<Option<Explanation>> {
        if self.redacts_nodes {
            return Ok(None);
        }
        let groups = groups_with_labels(&self.task)?;
        let has_others = groups.len() > 1;
        // A group that only lacks room says more than one that refuses the pod.
        let Some(group) = groups.into_iter().min_by_key(|group| group.refusal.is_some()) else {
            return Ok(near_miss(&self.task)?.map(|miss| self.about_near_miss(&miss)));
        };
        let refusal = group.refusal.as_ref().and_then(|reason| reason.explain_new_node(self, &group.shape));
        let why = refusal.unwrap_or_else(|| {
            let cause = match self.static_size(&group) {
                Some(size) => format!("that is static, with {size}"),
                None => "that cannot add enough nodes, or enough domains".into(),
            };
            self.explanation("", cause, format!("Lower the {}, or widen it.", self.count_field))
        });
        let source = source(&group.provider);
        let cause = if has_others && group.refusal.is_none() {
            "no node has its labels, and the groups that do cannot add enough nodes, or enough domains".into()
        } else if has_others {
            format!("no node has its labels, and on a node of {source}, {}", why.cause)
        } else {
            format!("only {source} has its labels, and {}", why.cause)
        };
        Ok(Some(Explanation { cause, ..why }))
    }

    fn about_near_miss(&self, NearMiss { provider, shape, met, unmet }: &NearMiss) -> Explanation {
        let source = source(provider);
        let key = &unmet.key;
        let cause = format!("{source} can add a node with {met}, but none with {}", self.attributed(unmet));
        let labels = Conjunction::of(&shape.labels);
        let values = labels.allowed(key).finite().into_iter().flatten();
        let values = list(values.filter(|value| self.may_suggest(key, Some(value))));
        let fix = if !values.is_empty() {
            format!("Its nodes have {key} set to {values}.")
        } else if self.task.cluster.nodes.value_count(key) == 0
            && let Some(hint) = self.key_hint(key)
        {
            hint
        } else {
            format!("Remove that, or give {source} the label.")
        };
        let is_in_selector = self.task.pod.nodes.selector.0.contains(unmet);
        self.explanation(if is_in_selector { "nodeSelector".into() } else { required_path() }, cause, fix)
    }

    /// The size of a static NodePool, such as `3 replicas`.
    fn static_size(&self, group: &MatchingGroup) -> Option<String> {
        let Provider::NodePool(name) = &group.provider else { return None };
        Some(count(self.task.cluster.objects.get::<NodePool>(name)?.replicas?, "replica"))
    }

    /// Sentences on why no autoscaler lifts this limit, each after a space.
    pub fn why_no_new_node_helps(&self, limit: Option<&Rejection>) -> WithinSteps<String> {
        let sentences = [self.why_no_live_group_helps()?, self.why_no_declared_group_helps(limit)?];
        Ok(sentences.into_iter().flatten().map(|sentence| format!(" {sentence}")).collect())
    }

    fn why_no_live_group_helps(&self) -> WithinSteps<Option<String>> {
        let growth = Growth::of(self.task.cluster, self.task.assumptions);
        if growth.live_groups().next().is_none() || growth.doubt.is_some() || self.is_daemon {
            return Ok(None);
        }
        Ok(Some(match headroom(&self.task, &growth)? {
            None => "cluster-autoscaler only adds nodes like those that its groups have.".into(),
            Some(0) => "The node groups that suit it are at their maximum.".into(),
            Some(nodes) => format!("The node groups that suit it can add only {}.", count(nodes, "node")),
        }))
    }

    fn why_no_declared_group_helps(&self, limit: Option<&Rejection>) -> WithinSteps<Option<String>> {
        if self.task.cluster.node_groups().next().is_none() {
            return Ok(None);
        }
        let groups = if self.redacts_nodes { Vec::new() } else { groups_with_labels(&self.task)? };
        for group in groups.iter().filter(|group| group.refusal.is_none()) {
            if let Some(size) = self.static_size(group) {
                return Ok(Some(format!("{} is static, with {size}, and does not grow.", source(&group.provider))));
            }
        }
        let lacking = limit.and_then(|limit| limit.reason.lacking_resource());
        let sentence = lacking.and_then(|resource| largest_of(&groups, resource));
        Ok(Some(sentence.unwrap_or("No NodePool or NodeTemplate can add a node that would help.".into())))
    }
}

/// A sentence on the largest of the groups that have too little of the resource.
fn largest_of(groups: &[MatchingGroup], resource: &str) -> Option<String> {
    let is_too_small = |group: &&MatchingGroup| {
        group.refusal.as_ref().is_some_and(|reason| reason.lacking_resource() == Some(resource))
    };
    let largest = groups.iter().filter(is_too_small).max_by_key(|group| group.shape.offers(resource))?;
    let source = source(&largest.provider);
    Some(match largest.shape.offers(resource)? {
        0 => format!("The nodes of {source} have no {resource}."),
        most => format!("The largest node that {source} can add has {}.", phrase(resource, most)),
    })
}
