//! Recognises a pod's replicas in JSON without parsing them: their text is the pod's own, but for a few strings.

use std::ops::Range;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::replica::Replica;

#[derive(Deserialize)]
struct BorrowedPod<'a> {
    #[serde(borrow)]
    metadata: BorrowedMetadata<'a>,
    #[serde(borrow)]
    spec: BorrowedSpec<'a>,
}

/// A string can be borrowed only if it has no escape, so each field here is a part of the pod's text.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct BorrowedMetadata<'a> {
    name: &'a str,
    creation_timestamp: Option<&'a str>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct BorrowedSpec<'a> {
    node_name: Option<&'a str>,
    #[serde(borrow, default)]
    volumes: Vec<BorrowedVolume<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct BorrowedVolume<'a> {
    name: &'a str,
    empty_dir: Option<IgnoredAny>,
    ephemeral: Option<IgnoredAny>,
    persistent_volume_claim: Option<IgnoredAny>,
}

impl BorrowedVolume<'_> {
    fn bears_on_placement(&self) -> bool {
        self.empty_dir.is_some() || self.ephemeral.is_some() || self.persistent_volume_claim.is_some()
    }
}

#[derive(Clone, Copy)]
enum Hole {
    Name,
    NodeName,
    Other,
}

/// A pod's text, with a hole for the inside of each string in which a replica may differ.
pub struct Stencil<'a> {
    text: &'a str,
    /// In the order of the text.
    holes: Vec<(Range<usize>, Hole)>,
}

impl<'a> Stencil<'a> {
    pub fn of_pod(text: &'a str) -> Option<Self> {
        let BorrowedPod { metadata, spec } = serde_json::from_str(text).ok()?;
        let mut holes = Vec::new();
        let mut cut = |part: Option<&str>, hole| {
            if let Some(part) = part.filter(|part| !part.is_empty()) {
                let start = part.as_ptr().addr() - text.as_ptr().addr();
                holes.push((start..start + part.len(), hole));
            }
        };
        cut(Some(metadata.name), Hole::Name);
        cut(metadata.creation_timestamp, Hole::Other);
        cut(spec.node_name, Hole::NodeName);
        for volume in spec.volumes.iter().filter(|volume| !volume.bears_on_placement()) {
            cut(Some(volume.name), Hole::Other);
        }
        holes.sort_by_key(|(range, _)| range.start);
        Some(Self { text, holes })
    }

    pub fn replica_in<'t>(&self, text: &'t str) -> Option<Replica<'t>> {
        let mut replica = Replica { name: "", node_name: "" };
        let mut rest = text;
        let mut matched = 0;
        for (range, hole) in &self.holes {
            rest = rest.strip_prefix(self.text.get(matched..range.start)?)?;
            // The stencil goes on with a quote, so a string with an escape does not match.
            let length = rest.bytes().position(|byte| byte == b'"' || byte == b'\\').filter(|length| *length > 0)?;
            let (filling, after) = rest.split_at(length);
            match hole {
                Hole::Name => replica.name = filling,
                Hole::NodeName => replica.node_name = filling,
                Hole::Other => {}
            }
            rest = after;
            matched = range.end;
        }
        (self.text.get(matched..) == Some(rest)).then_some(replica)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const POD: &str = r#"{"metadata":{"creationTimestamp":"then","labels":{"name":"web"},"name":"web-1"},
        "spec":{"nodeName":"a","volumes":[{"name":"token-1"},{"emptyDir":{},"name":"cache"}]}}"#;

    #[test]
    fn a_replica_has_its_own_name_node_age_and_token() {
        let text = POD.replace("-1", "-22").replace("then", "now").replace(r#""a""#, r#""node-é""#);
        let stencil = Stencil::of_pod(POD).unwrap();
        assert_eq!(stencil.replica_in(&text), Some(Replica { name: "web-22", node_name: "node-é" }));
    }

    #[test]
    fn any_other_difference_makes_another_pod() {
        let stencil = Stencil::of_pod(POD).unwrap();
        for (old, new) in [
            (r#""web""#, r#""db""#),
            ("cache", "scratch"),
            (r#""a""#, r#""""#),
            (r#""a""#, r#""a","priority":1"#),
            ("web-1", r#"web\u002d2"#),
            ("web-1", r#"web\""#),
            (r#""token-1""#, r#""token-1","emptyDir":{}"#),
            ("]}}", r#"]},"status":{"phase":"Failed"}}"#),
        ] {
            assert_eq!(stencil.replica_in(&POD.replace(old, new)), None, "{new}");
        }
        let waiting = POD.replace(r#""a""#, r#""""#);
        assert_eq!(Stencil::of_pod(&waiting).unwrap().replica_in(POD), None);
    }
}
