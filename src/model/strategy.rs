//! How a controller replaces pods when their template changes.

use serde_json::Value;

use super::json::Json;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strategy {
    /// No old pod stands in a new one's way: all go first, or something else decides when.
    #[default]
    Unhindered,
    /// A Deployment's rolling update, in pods.
    Rolling { surge: u64, unavailable: u64 },
    /// A StatefulSet's update: from the highest ordinal down to the partition, each deleted before it is replaced.
    Ordered { partition: u64, one_at_a_time: bool },
    /// A DaemonSet's update with surge: the new pod starts beside the old one.
    NodeSurge,
    /// A DaemonSet's update without surge: an old pod goes first, on as many nodes at once as `maxUnavailable` allows.
    NodeByNode(MaxUnavailable),
}

/// A DaemonSet's `maxUnavailable`, whose total comes from the cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MaxUnavailable {
    Nodes(u64),
    Percent(u64),
}

impl MaxUnavailable {
    fn read(amount: &Value) -> Self {
        match hundredths(amount, 1) {
            Some(percent) if amount.text().ends_with('%') => Self::Percent(percent),
            Some(hundredths) => Self::Nodes(hundredths / 100),
            None => Self::Nodes(1),
        }
    }

    pub fn of(self, nodes: u64) -> u64 {
        match self {
            Self::Nodes(count) => count.max(1),
            Self::Percent(percent) => percent.saturating_mul(nodes).div_ceil(100).max(1),
        }
    }
}

impl Strategy {
    pub fn of_deployment(spec: &Value, replicas: u64) -> Self {
        if spec["strategy"]["type"] != "RollingUpdate" && !spec["strategy"]["type"].text().is_empty() {
            return Self::Unhindered;
        }
        let hundredths =
            |field: &str| hundredths(&spec["strategy"]["rollingUpdate"][field], replicas).unwrap_or(25 * replicas);
        let surge = hundredths("maxSurge").div_ceil(100);
        let unavailable = hundredths("maxUnavailable") / 100;
        Self::Rolling { surge, unavailable: if surge == 0 { unavailable.max(1) } else { unavailable } }
    }

    pub fn of_stateful_set(spec: &Value, replicas: u64) -> Self {
        let Some(rolling) = rolling_update(spec) else { return Self::Unhindered };
        Self::Ordered {
            partition: rolling["partition"].as_u64().unwrap_or_default(),
            one_at_a_time: hundredths(&rolling["maxUnavailable"], replicas).is_none_or(|amount| amount <= 100),
        }
    }

    /// Whether no old pod leaves until one more pod runs.
    pub fn needs_spare_pod(self) -> bool {
        matches!(self, Self::Rolling { unavailable: 0, .. } | Self::NodeSurge)
    }

    pub fn of_daemon_set(spec: &Value) -> Self {
        let Some(rolling) = rolling_update(spec) else { return Self::Unhindered };
        if hundredths(&rolling["maxSurge"], 1).is_some_and(|surge| surge > 0) {
            return Self::NodeSurge;
        }
        Self::NodeByNode(MaxUnavailable::read(&rolling["maxUnavailable"]))
    }
}

fn rolling_update(spec: &Value) -> Option<&Value> {
    let strategy = &spec["updateStrategy"];
    matches!(strategy["type"].text(), "" | "RollingUpdate").then(|| &strategy["rollingUpdate"])
}

/// A count or a percentage of `total`, in hundredths of a pod, because each field rounds its own way.
pub fn hundredths(amount: &Value, total: u64) -> Option<u64> {
    match amount.text().strip_suffix('%') {
        Some(percent) => Some(u64::from(percent.parse::<u32>().ok()?).saturating_mul(total)),
        None => Some(u64::from(u32::try_from(amount.integer()?).ok()?) * 100),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn surge_rounds_up_and_unavailability_down() {
        assert_eq!(Strategy::of_deployment(&json!({}), 3), Strategy::Rolling { surge: 1, unavailable: 0 });
        assert_eq!(Strategy::of_deployment(&json!({}), 5), Strategy::Rolling { surge: 2, unavailable: 1 });
    }

    #[test]
    fn no_surge_and_no_unavailability_become_one_unavailable_pod() {
        let spec = json!({"strategy": {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": "10%"}}});
        assert_eq!(Strategy::of_deployment(&spec, 3), Strategy::Rolling { surge: 0, unavailable: 1 });
    }
}
