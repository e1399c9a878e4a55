use super::context::Context;
use super::{Draft, MAX_DRAFTS, Rule};
use crate::model::{Action, Category, Softening};
use crate::next_pod::{Refusal, Refuser};

pub static RULE: Rule = Rule {
    id: "pods-rejected",
    default: Action::Deny,
    category: Category::Rejected,
    summary: "The workload is accepted, and each of its pods will be refused.",
    explanation: "Some checks happen only when a pod is created, so the error would be hidden in the Events of a \
        ReplicaSet. They are: a `matchLabelKeys` key that is also in the selector; a size of a container, a pod or \
        a PVC that a LimitRange forbids; containers that request more than their limit or their pod; a `nodeSelector` or overhead \
        that conflicts with the RuntimeClass; a `priority` or `preemptionPolicy` that differs from the \
        PriorityClass; and `nodeName` with scheduling gates.\n\n\
        The API server applies several LimitRanges in no fixed order, so a pod is denied only if every order \
        refuses it. A missing request or limit only warns where another mutating webhook or policy may supply it.",
    example: "topologySpreadConstraints:\n- maxSkew: 1\n  topologyKey: kubernetes.io/hostname\n  whenUnsatisfiable: ScheduleAnyway\n  \
        labelSelector: {matchLabels: {app: web}}\n  matchLabelKeys: [app]",
    corrected: "\
topologySpreadConstraints:
- maxSkew: 1
  topologyKey: kubernetes.io/hostname
  whenUnsatisfiable: ScheduleAnyway
  labelSelector: {matchLabels: {app: web}}
  matchLabelKeys: [pod-template-hash]",
    check: |context| Ok(refused_by(context, Refuser::ApiServer)),
};

pub fn refused_by(context: &Context, refuser: Refuser) -> Vec<Draft> {
    let refusals = context.next_pod.refusals.iter().filter(|refusal| refusal.by == refuser);
    refusals.take(MAX_DRAFTS).map(|refusal| draft(context, refusal)).collect()
}

fn draft(context: &Context, refusal: &Refusal) -> Draft {
    let Refusal { key, path, cause, fix, .. } = refusal;
    let draft = match &refusal.supplier {
        None => context.draft(key, path.clone(), &format!("will have its pods refused: {cause}"), fix),
        Some(supplier) => {
            let problem = format!("may have its pods refused: {cause}");
            let help = format!("{fix} `check --server-dry-run` shows whether it is supplied.");
            let clause = format!("{supplier} may supply what is missing");
            context.draft(key, path.clone(), &problem, help).excused(Action::Warn, Softening::MayBeSupplied, clause)
        }
    };
    draft.proposing(context, || refusal.proposal.clone()).resting_on(refusal.rests_on.iter().copied())
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_limit_range_refuses_what_is_outside_it() {
        let limits = "{type: Container, default: {cpu: 1}, min: {cpu: 100m}, max: {cpu: 2}}";
        let scene = Scene::new().with_limit_range("caps", limits);
        let check = |resources: &str| scene.check(&deployment(1, &sized(resources)));
        for refused in ["{requests: {cpu: 1500m}}", "{limits: {cpu: 3}}", "{requests: {cpu: 10m}}"] {
            assert!(check(refused).finding("pods-rejected").message.contains("LimitRange caps"), "{refused}");
        }
        for fine in ["{}", "{limits: {cpu: 2}}", "{requests: {cpu: 1}}"] {
            assert_eq!(check(fine).outline(), "fits:", "{fine}");
        }
    }

    #[test]
    fn a_selector_may_not_contradict_the_runtime_class() {
        let scene = Scene::new().with("{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: gvisor}, scheduling: {nodeSelector: {team: ops}}}");
        let report = scene.check(&deployment(1, "{runtimeClassName: gvisor, nodeSelector: {team: docs}}"));
        assert_eq!(report.outline(), "unschedulable: pods-rejected=deny");
    }
}
