//! Karpenter's NodePool, as the shape of the nodes that it can add.

use serde_json::Value;

use super::{Object, ObjectKind, Storage, USUAL};
use crate::cluster::karpenter::{self, NODE_POOL_LABEL};
use crate::cluster::node_shape::{NodeShape, ShapeOrigin};
use crate::model::mask::Mask::{self, All, Only};
use crate::model::release::METADATA;
use crate::model::{Conjunction, Json, Labels, Operator, Requirement, Resources, Selector, Taint};

pub static KIND: ObjectKind = ObjectKind {
    name: "NodePool",
    api_version: "karpenter.sh/v1",
    plural: "nodepools",
    mask: MASK,
    storage: Storage::table_of::<NodePool>(),
    is_optional: true,
    may_change_with_release: true,
    ..USUAL
};

const NODE_CLASS: Mask = Only(&[("group", All)]);
const NODE_SPEC: Mask =
    Only(&[("requirements", All), ("taints", All), ("startupTaints", All), ("nodeClassRef", NODE_CLASS)]);
const TEMPLATE: Mask = Only(&[("metadata", Only(&[("labels", All)])), ("spec", NODE_SPEC)]);
const MASK: Mask = Only(&[
    METADATA,
    ("spec", Only(&[("template", TEMPLATE), ("replicas", All), ("limits", All)])),
    ("status", Only(&[("resources", All)])),
]);

#[derive(Debug, PartialEq)]
pub struct NodePool {
    pub shape: NodeShape,
    /// What the pool itself says of its nodes' labels. Karpenter replaces a node that does not meet it.
    pub requirements: Vec<Requirement>,
    /// The fixed number of nodes, which only a static pool has.
    pub replicas: Option<u64>,
    pub limits: Resources,
    /// The resources of all the pool's nodes together.
    pub resources: Resources,
}

impl Object for NodePool {
    fn read(pool: &Value) -> Self {
        let template = &pool["spec"]["template"];
        let mut requirements = Selector::of(&Labels::read(&template["metadata"]["labels"])).0;
        requirements.push(Requirement::equals(NODE_POOL_LABEL, pool["metadata"]["name"].text()));
        requirements.extend(template["spec"]["requirements"].items().iter().map(pool_requirement));
        let group = template["spec"]["nodeClassRef"]["group"].text();
        let shape = NodeShape {
            origin: ShapeOrigin::NodePool,
            labels: [requirements.clone(), karpenter::implied_requirements(group, &requirements)].concat(),
            other_labels: karpenter::well_known_labels(group),
            taints: Taint::read_all(&template["spec"]["taints"]),
            startup_taints: Taint::read_all(&template["spec"]["startupTaints"]),
            allocatable: karpenter::largest_instance(group, &Conjunction::of(&requirements)),
            other_resources: vec!["*".into()],
            ..NodeShape::default()
        };
        Self {
            shape,
            requirements,
            replicas: pool["spec"]["replicas"].replicas(),
            limits: Resources::read(&pool["spec"]["limits"]),
            resources: Resources::read(&pool["status"]["resources"]),
        }
    }
}

fn pool_requirement(raw: &Value) -> Requirement {
    let requirement = Requirement::read(raw);
    if requirement.operator != Operator::Unknown {
        return requirement;
    }
    let shifted = |operator: Operator, by: i64| {
        Some(Requirement::one(&requirement.key, operator, &requirement.bound()?.checked_add(by)?.to_string()))
    };
    let strict = match raw["operator"].text() {
        "Gte" => shifted(Operator::Gt, -1),
        "Lte" => shifted(Operator::Lt, 1),
        _ => None,
    };
    // An operator that is new to us leaves the label free, which can only prevent a denial.
    strict.unwrap_or_else(|| Requirement { operator: Operator::NotIn, ..Requirement::exists(&requirement.key) })
}
