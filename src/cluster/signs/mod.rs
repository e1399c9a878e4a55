//! The signs by which a platform shows that a premise of our answers fails. `table` lists them.

mod mark;
mod table;

use std::cmp::Ordering;
use std::fmt;

use self::mark::Mark;
pub use self::mark::Marked;
pub use self::table::SIGNS;

pub struct Sign {
    /// What messages call the platform.
    pub name: &'static str,
    seen: Seen,
    pub effect: Effect,
}

/// Where a sign shows.
enum Seen {
    OnNode(Mark),
    OnQuota(Mark),
}

/// Which premise fails, and how.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// The platform does not say what its nodes will be like.
    AddsAnyNode,
    /// The node stands for a service, which offers more of what the node shows.
    AddsNodesLikeIt,
    /// cluster-autoscaler runs, and its status says which groups can grow.
    GrowsNodeGroups,
    /// Karpenter runs, and may add any node while none of its NodePools is in the view.
    GrowsNodePools,
    /// The quota's bounds are not the last word, so they prove nothing.
    ManagesQuota,
}

pub fn on_node(node: &Marked) -> Vec<&'static Sign> {
    SIGNS.iter().filter(|sign| matches!(&sign.seen, Seen::OnNode(mark) if mark.is_on(node))).collect()
}

pub fn on_quota(quota: &Marked) -> Option<&'static Sign> {
    SIGNS.iter().find(|sign| matches!(&sign.seen, Seen::OnQuota(mark) if mark.is_on(quota)))
}

/// Signs are rows of one table, and sort in its order.
impl Ord for Sign {
    fn cmp(&self, other: &Self) -> Ordering {
        std::ptr::from_ref(self).cmp(&std::ptr::from_ref(other))
    }
}

impl PartialOrd for Sign {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Sign {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Sign {}

impl fmt::Debug for Sign {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name)
    }
}
