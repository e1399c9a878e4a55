//! What LimitRanger refuses, and what validation refuses once the containers have their defaults.

use smol_str::format_smolstr;

use super::bounds::{Bounds, RangeViolation, Sizes};
use super::{RangeDefaults, Rules};
use crate::cluster::Cluster;
use crate::cluster::kinds::limit_range::KIND;
use crate::cluster::kinds::persistent_volume_claim;
use crate::cluster::kinds::persistent_volume_claim::Claim;
use crate::model::quantity::{display_thousandths, name_amount};
use crate::model::resources::peak_of;
use crate::model::sizing::{LIMITS, REQUESTS, unit};
use crate::model::{Behaviour, ClaimSpec, Container, Departure, FieldPath, PodLevel, Proposal, Role, Sizing, Workload};
use crate::next_pod::refusal::MAX_REFUSALS;
use crate::next_pod::{NextPod, Refusal};

/// One resource of a pod.
pub struct PodResource<'a, 'rules> {
    pub behaviour: Behaviour,
    pub workload: &'a Workload<'a>,
    pub pod_level: &'a PodLevel<'a>,
    pub resource: &'a str,
    pub rules: &'a Rules<'rules>,
}

impl PodResource<'_, '_> {
    pub fn refusals(&self, defaults: RangeDefaults) -> Vec<Refusal> {
        let containers = self.workload.template.containers.iter();
        let mut refusals: Vec<_> =
            containers.filter_map(|container| self.check_container(container, defaults)).take(MAX_REFUSALS).collect();
        let totals = self.totals(defaults);
        let own = self.own_sizes(totals, defaults);
        refusals.extend(self.check_pod_level(own, totals, defaults));
        refusals.extend(self.check_pod(own, totals));
        refusals
    }

    /// The pod's own request and limit, with their defaults.
    fn own_sizes(&self, totals: Sizes, defaults: RangeDefaults) -> Sizes {
        let Self { pod_level, resource, .. } = *self;
        if self.behaviour.defaults_pod_level_resources_last
            && !pod_level.is_empty()
            && matches!(resource, "cpu" | "memory")
        {
            let mut containers = self.workload.template.containers.iter();
            let are_all_limited = containers.all(|container| defaults.sizes(container, resource).limit.is_some());
            let (request, limit) =
                pod_level.completed_sizes(resource, totals.request, totals.limit.filter(|_| are_all_limited));
            return Sizes { request, limit };
        }
        let written = self.totals(RangeDefaults::default());
        Sizes { request: pod_level.request(resource, written.request), limit: pod_level.limits.get(resource).copied() }
    }

    fn show(&self, size: i128) -> String {
        display_thousandths(self.resource, size)
    }

    fn totals(&self, defaults: RangeDefaults) -> Sizes {
        let containers = self.workload.template.containers.iter();
        let sizes = containers.map(|container| (container.role, defaults.sizes(container, self.resource)));
        Sizes {
            request: peak_of(sizes.clone().map(|(role, sizes)| (role, sizes.request))),
            limit: peak_of(sizes.map(|(role, sizes)| (role, sizes.limit))),
        }
    }

    /// `holder` is the container or the pod that has the resource.
    fn refusal(&self, holder: &str, field: impl Into<FieldPath>, violation: RangeViolation) -> Refusal {
        let lacks = violation.lacks.map(|side| format_smolstr!("{side}.{}", self.resource));
        let key = format!("{holder} {} {}", violation.check, lacks.as_deref().unwrap_or(self.resource));
        let refusal = Refusal::new(self.workload, &key, field, violation.cause, violation.fix);
        Refusal { lacks, ..refusal.resting_on(&KIND) }
    }

    fn check_container(&self, container: &Container, defaults: RangeDefaults) -> Option<Refusal> {
        let resource = self.resource;
        let sizes = defaults.sizes(container, resource);
        let field = || container.path().field("resources");
        if !container.limits.contains_key(resource)
            && let Some((limit, range)) = defaults.limit
            && let Some(request) = sizes.request.filter(|request| *request > limit)
        {
            let raised = [self.sizing().set(&container.path(), LIMITS, request)];
            let request = self.show(request);
            let limit = self.show(limit);
            let requested = name_amount(resource, &request);
            let cause = format!("it requests {requested}, above the default limit of {limit} from LimitRange {range}");
            let fix = format!("Set a {resource} limit of at least {request}.");
            let key = format!("container {} default {resource}", container.name);
            return Some(
                Refusal::new(self.workload, &key, field(), cause, fix)
                    .cured_by(Departure::Addition, raised)
                    .resting_on(&KIND),
            );
        }
        let violation = self.rules.container.check(resource, sizes)?;
        let proposal = self.within_bounds(&container.path(), sizes, &violation);
        Some(Refusal { proposal, ..self.refusal(&format!("container {}", container.name), field(), violation) })
    }

    fn sizing(&self) -> Sizing<'_> {
        Sizing::new(self.workload.raw.pod_spec(), self.resource)
    }

    /// The nearest sizes of a container that the violated bound allows.
    fn within_bounds(&self, container: &FieldPath, sizes: Sizes, violation: &RangeViolation) -> Option<Proposal> {
        let sizing = self.sizing();
        let Bounds { min, max, max_ratio } = self.rules.container;
        let raised_to = |amount: i128| {
            let is_limit_below = sizes.limit.is_some_and(|limit| limit < amount);
            let sides = [REQUESTS].into_iter().chain(is_limit_below.then_some(LIMITS));
            Vec::from_iter(sides.map(|side| sizing.set(container, side, amount)))
        };
        let (departure, edits) = match (violation.check, violation.lacks) {
            ("max", _) => match sizing.with_smaller_unit() {
                Some(proposal) => return Some(proposal),
                None => (Departure::Reduction, sizing.cap(container, LIMITS, max?.0)),
            },
            ("min", _) | (_, Some(REQUESTS)) => (Departure::Addition, raised_to(min?.0)),
            (_, Some(_)) => (Departure::Addition, vec![sizing.set(container, LIMITS, sizes.request?)]),
            _ => {
                let unit = unit(self.resource);
                let least = sizes.limit?.checked_mul(1000)?.checked_div(max_ratio?.0.checked_mul(unit)?)?;
                let is_exact = least * unit * max_ratio?.0 == sizes.limit? * 1000;
                (Departure::Addition, raised_to((least + i128::from(!is_exact)) * unit))
            }
        };
        Some(Proposal::in_pod_spec(departure, edits))
    }

    fn check_pod(&self, own: Sizes, totals: Sizes) -> Option<Refusal> {
        let mut sizes = totals;
        if matches!(self.resource, "cpu" | "memory") {
            sizes = Sizes { request: own.request.or(totals.request), limit: own.limit.or(totals.limit) };
        }
        let mut violation = self.rules.pod.check(self.resource, sizes)?;
        violation.cause = format!("for the pod as a whole, {}", violation.cause);
        // An injected container adds to the totals.
        if !violation.is_too_large {
            violation.lacks.get_or_insert("requests");
        }
        let excess = |size: Option<i128>| Some(size? - self.rules.pod.max?.0).filter(|excess| *excess > 0);
        let lowered = |side, size| self.sizing().lowered_by(side, excess(size)?);
        let proposal = lowered(LIMITS, sizes.limit).or_else(|| lowered(REQUESTS, sizes.request));
        let field = if own.limit.is_some() { "resources" } else { "containers" };
        Some(Refusal { proposal, ..self.refusal("pod", field, violation) })
    }

    fn check_pod_level(&self, own: Sizes, totals: Sizes, defaults: RangeDefaults) -> Option<Refusal> {
        let resource = self.resource;
        let is_checked =
            |container: &&Container| container.role == Role::Main || self.behaviour.checks_limits_of_init_containers;
        let checked = self.workload.template.containers.iter().filter(is_checked);
        let highest_limit = checked.filter_map(|container| defaults.sizes(container, resource).limit).max();
        let comparisons = [
            ("its containers request", totals.request, "request", own.request),
            ("it requests", own.request, "limit", own.limit),
            ("a container has a limit of", highest_limit, "limit", own.limit),
        ];
        let (subject, size, side, bound) = comparisons
            .into_iter()
            .find_map(|(subject, size, side, bound)| (size? > bound?).then_some((subject, size?, side, bound?)))?;
        let raised = self.sizing().set(&FieldPath::default(), if side == "limit" { LIMITS } else { REQUESTS }, size);
        let size = self.show(size);
        let mut cause =
            format!("{subject} {}, above the pod's own {side} of {}", name_amount(resource, &size), self.show(bound));
        let mut rests_on = Vec::new();
        if let Some((_, range)) = defaults.request {
            cause += &format!(", counting the defaults of LimitRange {range}");
            rests_on.push(&KIND);
        }
        let fix = format!("Set the pod's {side} to at least {size}, or give its containers less.");
        let key = format!("pod-level {side} {resource}");
        Some(Refusal {
            rests_on,
            ..Refusal::new(self.workload, &key, "resources", cause, fix).cured_by(Departure::Addition, [raised])
        })
    }
}

/// Only a claim that has yet to be made meets the bounds.
pub fn check_claims(cluster: &Cluster, workload: &Workload, bounds: &Bounds, next_pod: &mut NextPod) {
    let find = |name: &str| cluster.objects.get_in::<Claim>(workload.namespace, name);
    let mut check = |name: &str, claim: &ClaimSpec, path: FieldPath, is_of_pod: bool| {
        let Some(violation) = bounds.check_claim(i128::from(claim.bytes) * 1000) else { return };
        let cause = format!("for its PVC {name}, {}", violation.cause);
        let key = format!("claim {name} {}", violation.check);
        let mut refusal = Refusal::new(workload, &key, "", cause, "Request a size within that.").resting_on(&KIND);
        refusal.rests_on.extend((!is_of_pod).then_some(&persistent_volume_claim::KIND));
        next_pod.refusals.push(Refusal { path, ..refusal });
    };
    let volumes = || workload.raw.spec_path("volumes");
    for name in &next_pod.pod.footprint.claims {
        if let Some(claim) = find(name).filter(|claim| claim.is_unmade) {
            check(name, &claim.spec, volumes(), false);
        }
    }
    for template in &next_pod.pod.claim_templates {
        if !template.outlives_pod {
            check(&template.volume, &template.spec, volumes(), true);
            continue;
        }
        for ordinal in (workload.spec.first_ordinal..).take(workload.spec.replicas.max(1) as usize) {
            let name = template.claim_name(ordinal);
            match find(&name) {
                Some(claim) if claim.is_unmade => check(&name, &claim.spec, workload.raw.claim_templates_path(), false),
                Some(_) => {}
                None => {
                    check(&template.volume, &template.spec, workload.raw.claim_templates_path(), false);
                    break;
                }
            }
        }
    }
}
