use serde_json::Value;

use super::context::Context;
use super::{Draft, MAX_DRAFTS, Rule};
use crate::model::{Action, Category, Departure, Edit, FieldPath, Json, Proposal, quantity};
use crate::scheduler::steps::WithinSteps;

pub static RULE: Rule = Rule {
    id: "suspicious-quantity",
    default: Action::Warn,
    category: Category::Lint,
    summary: "Memory or storage with the wrong unit.",
    explanation: "A lower-case `m` means thousandths, so `512m` of memory is half a byte, and a bare `512` is 512 bytes. The \
        scheduler reserves next to nothing for such a request, and such a limit stops the container from starting.",
    example: "containers:\n- resources: {requests: {memory: 512m}}",
    corrected: "\
containers:
- resources: {requests: {memory: 512Mi}}",
    check,
};

/// No real request is this small. The API server also writes sizes such as 0.1Gi with an `m`, and those are fine.
const SMALLEST_PLAUSIBLE_BYTES: i128 = 65_536;

/// The rule is about spelling, so it reads the JSON.
fn check(context: &Context) -> WithinSteps<Vec<Draft>> {
    let spec = context.workload().raw.pod_spec();
    let mut drafts = Vec::new();
    inspect(context, spec, &|| "resources".into(), &mut drafts);
    for list in ["containers", "initContainers"] {
        for (index, container) in spec[list].items().iter().enumerate() {
            inspect(context, container, &|| FieldPath::of(list).index(index).field("resources"), &mut drafts);
        }
    }
    Ok(drafts)
}

/// `holder` is a container, or the pod's spec.
fn inspect(context: &Context, holder: &Value, path: &dyn Fn() -> FieldPath, drafts: &mut Vec<Draft>) {
    let resources = &holder["resources"];
    let sizes = ["requests", "limits"].into_iter().flat_map(|bound| [(bound, "memory"), (bound, "ephemeral-storage")]);
    for (bound, resource) in sizes {
        let size = quantity::thousandths(&resources[bound][resource]).unwrap_or_default();
        if !(1..SMALLEST_PLAUSIBLE_BYTES * 1000).contains(&size) || drafts.len() == MAX_DRAFTS {
            continue;
        }
        let written = resources[bound][resource].to_string().replace('"', "");
        let meant = match written.trim_end_matches('m').parse::<u64>() {
            Ok(number) if (1000..100_000).contains(&size) && size % 1000 == 0 => {
                format!("{}Gi", if written.ends_with('m') { number / 1000 } else { number })
            }
            Ok(number) => format!("{number}Mi"),
            Err(_) => "Mi or Gi".into(),
        };
        let field = path().field(bound).field(resource);
        let unit = if size == 1000 { "byte" } else { "bytes" };
        let problem = format!("has {written} of {resource}, which is {} {unit}", size as f64 / 1000.0);
        let key = format!("{} {bound} {resource} {size}", holder["name"].text());
        let mut draft = context.draft(key, context.path(field.clone()), &problem, format!("Did you mean {meant}?"));
        if quantity::thousandths(&meant.as_str().into()).is_some() {
            let departure = if meant == written.replace('m', "Mi") { Departure::Correction } else { Departure::Guess };
            let proposal = || [Proposal::in_pod_spec(departure, [Edit::set(field, meant)])];
            draft = draft.proposing(context, proposal).with_help_beside_fixes(context, String::new);
        }
        drafts.push(draft);
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn only_tiny_amounts_are_suspicious() {
        let spec = |memory: &str| sized(&format!("{{requests: {{memory: {memory}}}}}"));
        let check = |memory: &str| Scene::new().check(&deployment(1, &spec(memory)));
        for (written, meant) in [("512m", "512Mi"), ("512", "512Mi"), ("2", "2Gi")] {
            assert_eq!(check(written).finding(super::RULE.id).help, format!("Did you mean {meant}?"));
        }
        assert_eq!(check("107374182400m").outline(), "fits:");
        assert_eq!(check("0").outline(), "fits:");
    }
}
