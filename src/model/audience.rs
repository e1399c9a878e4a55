//! Who is going to read a message, which decides what it may name.

/// The reader of a message, which every view has so that no finding is worded without one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    /// The users of the workload's namespace: whoever applies it, and whoever reads its Events and reports.
    Tenant,
    /// Someone who has listed the whole cluster with their own credentials, or holds a snapshot of it.
    ClusterReader,
}

impl Audience {
    /// Whether a message about a workload of `own_namespace` may name an object of `namespace`.
    pub fn may_see(self, namespace: &str, own_namespace: &str) -> bool {
        self == Self::ClusterReader || namespace == own_namespace
    }
}
