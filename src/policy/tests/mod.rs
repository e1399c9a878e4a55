mod defaults;
mod examples;
mod requirements;

use super::Policy;
use crate::testing::yaml;

#[test]
fn a_bad_policy_is_refused_at_its_field() {
    for (spec, path) in [
        ("{requires: {}}", "spec.requires"),
        ("{action: deny}", "spec.action"),
        ("{rules: {pendng: Deny}}", "spec.rules[pendng]"),
        ("{assume: {requests: {CPU: 500m}}}", "spec.assume.requests[CPU]"),
        ("{rules: {policy: Ignore}}", "spec.rules[policy]"),
        ("{defaults: {nodeSelector: {gpu: true}}}", "spec.defaults.nodeSelector.gpu"),
        ("{defaults: {tolerations: [{key: a, efect: NoSchedule}]}}", "spec.defaults.tolerations[0].efect"),
        ("{defaults: {tolerations: [{value: a}]}}", "spec.defaults.tolerations[0].operator"),
        ("{defaults: {antiAffinity: [{topologyKey: z, weight: 0}]}}", "spec.defaults.antiAffinity[0].weight"),
        ("{defaults: {nodeAffinity: {REQUIRED: {nodeSelectorTerms: [{}]}}}}", "spec.defaults.nodeAffinity"),
        ("{exceptions: [{reason: r}]}", "spec.exceptions[0]"),
        ("{exceptions: [{namespaces: [a]}]}", "spec.exceptions[0]"),
        ("{exceptions: [{namespaces: [], reason: r}]}", "spec.exceptions[0].namespaces"),
        ("{exceptions: [{namespaces: ['*'], reason: r}]}", "spec.exceptions[0].namespaces[0]"),
        ("{exceptions: [{namespaces: [a], reason: ' '}]}", "spec.exceptions[0].reason"),
        ("{exceptions: [{namespaces: [a], reason: r, name: [b]}]}", "spec.exceptions[0].name"),
        ("{exceptions: [{namespaces: [a], reason: r, names: []}]}", "spec.exceptions[0].names"),
        ("{exceptions: [{namespaces: [a], reason: r, names: [b, 'b-*']}]}", "spec.exceptions[0].names[1]"),
        ("{exceptions: [{namespaces: [a], reason: r, kinds: [daemonsets]}]}", "spec.exceptions[0].kinds[0]"),
        ("{exceptions: [{namespaces: [a], reason: r, requirements: []}]}", "spec.exceptions[0].requirements"),
        ("{exceptions: [{namespaces: [a], reason: r, requirements: [taints]}]}", "spec.exceptions[0].requirements[0]"),
        ("{exceptions: [{namespaces: [a], reason: r, expires: 2027-06-01}]}", "spec.exceptions[0].expires"),
        ("{exceptions: [{namespaces: [a], reason: r, expires: 2027-02-30T00:00:00Z}]}", "spec.exceptions[0].expires"),
        ("{require: {nodes: {pool: a}}}", "spec.require.nodes.pool"),
        ("{require: {forbiddenFields: [nodename]}}", "spec.require.forbiddenFields[0]"),
    ] {
        let invalid = Policy::read(&yaml(&format!("{{metadata: {{name: p}}, spec: {spec}}}"))).unwrap_err();
        assert_eq!(invalid.path.to_string(), path);
    }
}
