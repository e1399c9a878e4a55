//! Lists in Kubernetes' protobuf encoding, which costs the API server a fraction of what JSON does.
//!
//! The messages declare only the fields that we read, and serialize to the JSON that the API server would have sent.

/// Declares messages. As in Kubernetes' JSON, a field that is not set is left out.
macro_rules! messages {
    ($($(#[doc = $doc:literal])* pub struct $name:ident { $($(#[$attribute:meta])* $visibility:vis $field:ident: $type:ty,)* })*) => {$(
        $(#[doc = $doc])*
        #[derive(Clone, PartialEq, prost::Message, serde::Serialize)]
        #[serde(rename_all = "camelCase")]
        pub struct $name {
            $($(#[$attribute])* #[serde(skip_serializing_if = "super::is_unset")] $visibility $field: $type,)*
        }
    )*};
}

mod list;
pub mod meta;
mod placement;
pub mod pod;
pub mod volume;

pub use self::list::List;

pub const MEDIA_TYPE: &str = "application/vnd.kubernetes.protobuf";

fn is_unset<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
