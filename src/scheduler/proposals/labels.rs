//! Proposals for labels and names that no node has.

use serde_json::Value;

use crate::cluster::karpenter;
use crate::model::misspelling::{corrections, departure};
use crate::model::node_selector::required_path;
use crate::model::well_known::{ARCH, OS, is_set_by_machine, successor};
use crate::model::{Departure, Edit, FieldPath, Json, NodeRules, NodeTerm, Operator, Place, Proposal, Requirement};
use crate::scheduler::new_nodes::{near_miss, node_group_can_meet};
use crate::scheduler::steps::{WithinSteps, cost};
use crate::scheduler::wording::Wording;

const MAX_REQUIREMENTS: usize = 32;
const MAX_SUSPECTS: usize = 4;

/// What `uname` calls the architectures, and what nodes do.
const ARCH_ALIASES: [(&str, &str); 4] =
    [("x86_64", "amd64"), ("x86-64", "amd64"), ("x64", "amd64"), ("aarch64", "arm64")];

impl Wording<'_> {
    /// For the nodeSelector and the required node affinity.
    pub fn proposals_for_labels(&self) -> WithinSteps<Vec<Proposal>> {
        let written = NodeRules::read(self.workload.pod_spec());
        let is_own = |(place, requirement): &(Place, &Requirement)| {
            !matches!(place, Place::Preferred(..))
                && self.additions.source_of(requirement).is_none()
                && self.policies.iter().all(|policy| !policy.defaults.nodes.has_required(requirement))
        };
        let mut own = Vec::from_iter(written.label_requirements().filter(is_own).take(MAX_REQUIREMENTS));
        let mut unmet = Vec::new();
        for &(place, requirement) in &own {
            if !self.can_be_met(requirement)? {
                unmet.push((place, requirement));
            }
        }
        let mut proposals = Vec::new();
        for (place, requirement) in unmet.iter().take(MAX_SUSPECTS) {
            proposals.extend(self.corrections_of(*place, requirement)?);
        }
        // Where each can be met and not all together, the label that names a pool says most about the author's intent.
        let in_the_way = near_miss(&self.task)?.map(|miss| miss.unmet);
        own.sort_by_key(|(_, own)| (!is_set_by_machine(&own.key), Some(*own) != in_the_way.as_ref()));
        let suspects = if unmet.is_empty() { own } else { unmet };
        // A pod for one operating system would be scheduled on another, and never start.
        let is_about_os = |requirement: &Requirement| successor(&requirement.key).unwrap_or(&requirement.key) == OS;
        for (place, requirement) in suspects.into_iter().filter(|(_, own)| !is_about_os(own)).take(MAX_SUSPECTS) {
            proposals.push(written.without(place, &requirement.key));
        }
        let names_nodes = |term: &NodeTerm| !term.fields.is_empty() && term.expressions.is_empty();
        if written.required.is_some() && written.terms().iter().all(names_nodes) {
            proposals.push(Proposal::removing(required_path()));
        }
        Ok(proposals)
    }

    fn can_be_met(&self, requirement: &Requirement) -> WithinSteps<bool> {
        self.task.steps.charge(cost::constraint(self.task.cluster) + requirement.values.len() * cost::VISIT)?;
        let term = NodeTerm { expressions: vec![requirement.clone()], fields: Vec::new() };
        Ok(!self.task.cluster.nodes.matching(requirement).is_clear() || node_group_can_meet(&self.task, &term)?)
    }

    /// What the author may have meant by a requirement that no node meets.
    pub fn corrections_of(&self, place: Place, requirement: &Requirement) -> WithinSteps<Vec<Proposal>> {
        let key = requirement.key.as_str();
        let mut proposals = Vec::new();
        if !requirement.is_exclusion() {
            for (meant, departure) in self.keys_meant_by(key)? {
                proposals.push(Proposal::in_pod_spec(departure, [place.rekeyed(key, meant)]));
            }
        }
        if requirement.operator != Operator::In {
            return Ok(proposals);
        }
        let values = self.known_values(key);
        for (field, value) in self.written_values(place, key).into_iter().take(MAX_SUSPECTS) {
            self.task.steps.charge(values.len() * cost::REQUIREMENT)?;
            let is_arch = successor(key).unwrap_or(key) == ARCH;
            let alias = ARCH_ALIASES.iter().find(|(alias, _)| is_arch && *alias == value);
            let mut guesses = corrections(value, values.iter().copied());
            // Zones and machine types that look alike are different ones.
            guesses.retain(|(_, departure)| *departure == Departure::Correction || !is_set_by_machine(key));
            guesses.extend(alias.map(|(_, meant)| (*meant, Departure::Correction)));
            for (meant, mut departure) in guesses {
                if key.contains("instance") && !meant.eq_ignore_ascii_case(value) {
                    departure = Departure::Guess;
                }
                proposals.push(Proposal::in_pod_spec(departure, [Edit::set(field.clone(), meant)]));
            }
        }
        Ok(proposals)
    }

    fn written_values(&self, place: Place, key: &str) -> Vec<(FieldPath, &str)> {
        let spec = self.workload.pod_spec();
        let list = place.path().field("values");
        let fields = match place {
            Place::Selector => vec![place.path().key(key)],
            _ => (0..list.find(spec).items().len().min(MAX_SUSPECTS)).map(|index| list.index(index)).collect(),
        };
        fields.into_iter().map(|field| (field.clone(), field.find(spec).text())).collect()
    }

    fn keys_meant_by(&self, key: &str) -> WithinSteps<Vec<(&str, Departure)>> {
        let nodes = &self.task.cluster.nodes;
        self.task.steps.charge(nodes.label_keys().count() * cost::REQUIREMENT)?;
        let mut keys = Vec::new();
        if nodes.value_count(key) == 0 {
            keys.extend(self.nearest_key(key).into_iter().chain(self.nearest_key_of_groups(key)));
            keys.dedup();
        }
        let is_alone = keys.len() == 1;
        let departure_of = |meant: &str| match departure(key, meant) {
            _ if successor(key) == Some(meant) => Departure::Correction,
            departure if is_alone => departure,
            _ => Departure::Guess,
        };
        let mut meant = Vec::from_iter(keys.into_iter().map(|meant| (meant, departure_of(meant))));
        let of_karpenter = karpenter::counterpart(key).filter(|own| self.may_suggest(own, None));
        meant.extend(of_karpenter.map(|own| (own, Departure::Guess)));
        Ok(meant)
    }

    /// `path` is that of a rule whose topology key the nodes lack.
    pub fn corrections_of_topology_key(&self, path: &FieldPath, key: &str) -> WithinSteps<Vec<Proposal>> {
        let proposal =
            |(meant, departure)| Proposal::in_pod_spec(departure, [Edit::set(path.field("topologyKey"), meant)]);
        Ok(self.keys_meant_by(key)?.into_iter().map(proposal).collect())
    }

    pub fn proposals_for_node_name(&self) -> WithinSteps<Vec<Proposal>> {
        let nodes = &self.task.cluster.nodes;
        self.task.steps.charge(nodes.count() * cost::REQUIREMENT)?;
        let name = &self.task.pod.node_name;
        let names = nodes.all.ones().map(|node| nodes.name(node));
        let guesses =
            if self.redacts_nodes || nodes.id(name).is_some() { Vec::new() } else { corrections(name, names) };
        let proposal =
            |(meant, departure)| Proposal::in_pod_spec(departure, [Edit::set("nodeName", Value::from(meant))]);
        Ok(guesses.into_iter().map(proposal).chain([Proposal::removing("nodeName")]).collect())
    }
}
