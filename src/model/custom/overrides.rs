//! The settings of a custom resource that take the place of what we read from it.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What a setting touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Aspect {
    Nodes,
    Cpu,
    Memory,
    Replicas,
}

impl Aspect {
    pub fn resource(self) -> Option<&'static str> {
        match self {
            Self::Cpu => Some("cpu"),
            Self::Memory => Some("memory"),
            Self::Nodes | Self::Replicas => None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Override {
    pub aspect: Aspect,
    pub field: String,
    /// Otherwise it is the lack of the field that leaves the aspect to the operator.
    pub is_set: bool,
}

impl fmt::Display for Override {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { aspect, field, is_set } = self;
        if *is_set {
            write!(f, "{field} may change its {aspect}")
        } else {
            write!(f, "without {field}, its operator chooses its {aspect}")
        }
    }
}
