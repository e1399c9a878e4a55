//! Where objects come from: files, one-off lists and watches.

pub mod api;
pub mod cached_pods;
pub mod cluster_file;
pub mod custom_kinds;
pub mod dry_run;
pub mod folder;
mod header;
pub mod input_error;
pub mod installed;
pub mod intake;
pub mod inventory;
mod json_list;
pub mod listing;
pub mod live;
pub mod manifests;
pub mod operator_users;
pub mod protobuf;
mod pruning;
pub mod records;
pub mod reduce;
pub mod refusal;
pub mod replica;
pub mod snapshot;
mod stencil;
pub mod templates;
pub mod text_file;
pub mod yaml;
