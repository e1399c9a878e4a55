//! The flags of cluster-autoscaler that bear on which nodes it can add, as the command line of its pod shows them.

use serde_json::Value;

use super::Str;
use super::json::Json;
use super::mask::Fields;
use super::mask::Mask::Reduced;

/// Of a container. No other word of any pod's command line is kept, so none reaches a snapshot.
pub const FIELDS: Fields = &[("command", Reduced(known_flags)), ("args", Reduced(known_flags))];

pub const STATUS_NAME: &str = "cluster-autoscaler-status";

const TAINT_FLAGS: [&str; 3] = ["startup-taint", "status-taint", "ignore-taint"];
const TAINT_PREFIX: &str = "startup-taint-prefix";
const NODES: &str = "nodes";
const STATUS_NAME_FLAG: &str = "status-config-map-name";
const WRITES_STATUS: &str = "write-status-configmap";

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AutoscalerFlags {
    /// Patterns of the keys of the taints that it expects a node to lose.
    pub transient_taints: Vec<Str>,
    /// The groups that it is given by name, and that may have a node.
    pub node_groups: Vec<Str>,
    /// It writes no status, or one under a name that we do not watch.
    pub hides_status: bool,
}

impl AutoscalerFlags {
    pub fn read(spec: &Value) -> Self {
        let mut flags = Self::default();
        let lines = spec["containers"].items().iter().flat_map(|container| [&container["command"], &container["args"]]);
        for (name, value) in lines.flat_map(flags_in) {
            match name {
                TAINT_PREFIX => flags.transient_taints.push(format!("{value}*").into()),
                NODES => flags.node_groups.extend(growing_group(value).map(Str::new)),
                STATUS_NAME_FLAG => flags.hides_status |= value != STATUS_NAME,
                WRITES_STATUS => flags.hides_status |= value.starts_with(['f', 'F', '0']),
                _ => flags.transient_taints.push(value.into()),
            }
        }
        flags
    }
}

/// The name in `MIN:MAX:NAME`, where some providers put further fields before the name.
fn growing_group(value: &str) -> Option<&str> {
    let mut fields = value.split(':');
    fields.next()?.parse::<u32>().ok()?;
    let max_size = fields.next()?.parse::<u32>().ok()?;
    fields.next_back().filter(|_| max_size > 0)
}

/// Each known flag with its value, which may be the next word. An item may be a whole line for a shell.
fn flags_in(command_line: &Value) -> Vec<(&str, &str)> {
    let is_gap = |c: char| c.is_whitespace() || matches!(c, '"' | '\'' | '\\');
    let mut words =
        command_line.items().iter().flat_map(|item| item.text().split(is_gap)).filter(|word| !word.is_empty());
    let mut flags = Vec::new();
    while let Some(word) = words.next() {
        let Some(flag) = word.strip_prefix("--") else { continue };
        let (name, value) = flag.split_once('=').unwrap_or((flag, ""));
        let takes_value = TAINT_FLAGS.contains(&name) || matches!(name, TAINT_PREFIX | NODES | STATUS_NAME_FLAG);
        let value = if takes_value && value.is_empty() { words.next().unwrap_or_default() } else { value };
        // Other programs have a flag `--nodes` too, whose value is none of our business.
        let is_known =
            if name == NODES { growing_group(value).is_some() } else { takes_value || name == WRITES_STATUS };
        if is_known && !value.is_empty() {
            flags.push((name, value));
        }
    }
    flags
}

fn known_flags(command_line: &Value) -> Option<Value> {
    let flags = flags_in(command_line);
    (!flags.is_empty()).then(|| flags.iter().map(|(name, value)| format!("--{name}={value}")).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::Mask;

    #[test]
    fn only_the_known_flags_are_kept_however_they_are_written() {
        let container = json!({
            "command": ["sh", "-c", "./cluster-autoscaler --token=secret \\\n --startup-taint='example.com/boot' --v 4"],
            "args": ["--status-taint", "busy", 7, "--nodes=10.0.0.1:6379", "--nodes=0:5:CPX11:FSN1:pool", "--nodes=0:0:off",
                "--write-status-configmap", "--startup-taint-prefix=acme.io/"],
        });
        let kept = Mask::Only(FIELDS).apply(&container);
        let args = ["--status-taint=busy", "--nodes=0:5:CPX11:FSN1:pool", "--startup-taint-prefix=acme.io/"];
        assert_eq!(kept, json!({"command": ["--startup-taint=example.com/boot"], "args": args}));
        let flags = AutoscalerFlags::read(&json!({"containers": [kept]}));
        assert_eq!(flags.transient_taints, ["example.com/boot", "busy", "acme.io/*"]);
        assert_eq!((flags.node_groups, flags.hides_status), (vec!["pool".into()], false));
        assert_eq!(Mask::Only(FIELDS).apply(&json!({"args": ["--password=secret"]})), json!({}));
    }
}
