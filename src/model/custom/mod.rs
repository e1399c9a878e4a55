//! Custom resources that make pods. A kind is data: it says how the pods of each group follow from an object.

mod expression;
mod group;
mod kind;
mod overrides;
mod path;
mod templates;
mod traced;

pub use self::group::{GroupDoubt, GroupShortfall, PodGroup, PodGroups};
pub use self::kind::{CustomKind, CustomKinds};
pub use self::overrides::Aspect;
pub use self::path::PathPattern;
pub use self::templates::pod_templates;
pub use self::traced::json_size;
pub use super::field_path::Step as PatternStep;

#[cfg(test)]
mod tests;
