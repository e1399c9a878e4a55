//! The flags of cluster-autoscaler that bear on which nodes it can add, as the command line of its pod shows them.

use serde_json::Value;

use super::Str;
use super::json::Json;
use super::mask::Fields;
use super::mask::Mask::Reduced;
use super::names::is_label_key;

/// Of a container. No other word of any pod's command line is kept, and a snapshot keeps these only of the autoscaler.
pub const FIELDS: Fields = &[("command", Reduced(known_flags)), ("args", Reduced(known_flags))];

pub const STATUS_NAME: &str = "cluster-autoscaler-status";

const QUOTES: [char; 2] = ['"', '\''];
const TAINT_PREFIX: &str = "startup-taint-prefix";
const NODES: &str = "nodes";
const STATUS_NAME_FLAG: &str = "status-config-map-name";
const WRITES_STATUS: &str = "write-status-configmap";
const KNOWN_FLAGS: [&str; 7] =
    ["startup-taint", "status-taint", "ignore-taint", TAINT_PREFIX, NODES, STATUS_NAME_FLAG, WRITES_STATUS];

/// Every review may go through the taints and the groups, and a tenant can write a pod with any number of them.
const MAX_TAINTS: usize = 32;
const MAX_GROUPS: usize = 1000;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AutoscalerFlags {
    /// Patterns of the keys of the taints that it expects a node to lose.
    pub transient_taints: Vec<Str>,
    /// The groups that it is given by name, and that may have a node.
    pub node_groups: Vec<Str>,
    /// It writes no status or one that we do not watch, or has more flags than we keep.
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
        flags.hides_status |= flags.transient_taints.len() > MAX_TAINTS || flags.node_groups.len() > MAX_GROUPS;
        flags.transient_taints.truncate(MAX_TAINTS);
        flags.node_groups.truncate(MAX_GROUPS);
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
fn flags_in(command_line: &Value) -> Vec<(&'static str, &str)> {
    let is_gap = |c: char| c.is_whitespace() || matches!(c, '\\' | ';' | '&' | '|');
    let words = command_line.items().iter().flat_map(|item| item.text().split(is_gap));
    let mut words = words.map(|word| word.trim_matches(QUOTES)).filter(|word| !word.is_empty()).peekable();
    let mut flags = Vec::new();
    while let Some(word) = words.next() {
        let Some(flag) = word.strip_prefix("--") else { continue };
        let (name, value) = flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
        // Kubernetes' programs take an underscore for a dash.
        let is_named = |known: &&str| known.split('-').eq(name.split(['-', '_']));
        let Some(name) = KNOWN_FLAGS.into_iter().find(is_named) else { continue };
        let value = value.or_else(|| words.next_if(|next| name != WRITES_STATUS && !next.starts_with('-')));
        let value = value.map(|value| value.trim_matches(QUOTES)).filter(|value| is_valid(name, value));
        flags.extend(value.map(|value| (name, value)));
    }
    flags
}

/// A value that names a variable cannot be read, and any other odd one is some other program's.
fn is_valid(flag: &str, value: &str) -> bool {
    match flag {
        NODES => growing_group(value).is_some() && !value.contains('$'),
        TAINT_PREFIX => !value.is_empty() && is_label_key(&format!("{value}a")),
        STATUS_NAME_FLAG => !value.is_empty(),
        _ => is_label_key(value),
    }
}

fn known_flags(command_line: &Value) -> Option<Value> {
    // Every pod's command line comes by here, and nearly none has a word of any of those flags.
    let may_name_flag = |item: &Value| ["taint", "nodes", "status"].iter().any(|word| item.text().contains(word));
    if !command_line.items().iter().any(may_name_flag) {
        return None;
    }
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
    }

    #[test]
    fn no_word_beside_a_flag_is_taken_for_its_value() {
        for (line, kept) in [
            ("--password=secret", Value::Null),
            ("--status-taint=\"\" secret", Value::Null),
            ("--ignore-taint --token=secret", Value::Null),
            ("--startup-taint=* --nodes=1:5:$(GROUP)", Value::Null),
            ("--nodes=1:5:pool;TOKEN=secret", json!(["--nodes=1:5:pool"])),
            ("--startup_taint=boot", json!(["--startup-taint=boot"])),
        ] {
            assert_eq!(Mask::Only(FIELDS).apply(&json!({"args": [line]}))["args"], kept, "{line}");
        }
    }

    #[test]
    fn too_many_flags_leave_the_autoscaler_unknown() {
        let flags = AutoscalerFlags::read(&json!({"containers": [{"args": vec!["--startup-taint=a"; 1000]}]}));
        assert_eq!((flags.transient_taints.len(), flags.hides_status), (MAX_TAINTS, true));
    }
}
