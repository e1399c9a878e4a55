use super::context::Context;
use super::{Draft, Rule};
use crate::cluster::Cluster;
use crate::model::syntax::{Problem, ProblemKind};
use crate::model::{Action, Category, workload};
use crate::request::Request;

pub static RULE: Rule = Rule {
    id: "invalid-syntax",
    default: Action::Deny,
    category: Category::Syntax,
    summary: "A placement field that the API server rejects.",
    explanation: "It checks operators, values, weights, topology keys, effects, label syntax and types in \
        `nodeSelector`, `nodeName`, `affinity`, `tolerations` and `topologySpreadConstraints`, and reports every \
        error at once. The API server checks built-in kinds before it calls a webhook, so this matters most in \
        files and in custom resources, whose pods would be refused one by one.\n\n\
        A value that the API server has accepted is never denied. In a file, a wrong type is always denied, and a \
        misspelling is denied up to Kubernetes 1.37. A value that is simply unknown is denied up to 1.34 or where \
        the version is not known, and is a warning on later versions.",
    example: "tolerations:\n- {key: pool, operator: Exist}",
    corrected: "\
tolerations:
- {key: pool, operator: Exists}",
    check: |context| Ok(report(context, |kind| !is_unknown_field(kind))),
};

/// The newest API server that these checks are tested against. A later one may have more behind its feature gates.
const TESTED_MINOR_VERSION: u32 = 34;

/// What this cluster makes of a problem.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Validity {
    Invalid,
    MaybeValid,
    /// The cluster's API server has accepted the field.
    Valid,
}

fn validity(problem: &Problem, request: &Request, cluster: &Cluster) -> Validity {
    let is_newer = cluster.version.is_some_and(|version| version.minor > TESTED_MINOR_VERSION);
    let may_be_newer = is_newer || cluster.version.is_none();
    let is_unknown_version = cluster.version.is_some_and(|version| !version.is_known());
    match problem.kind {
        ProblemKind::UnknownField | ProblemKind::MistakenField if request.is_decoded() => Validity::Valid,
        ProblemKind::GatedValue if request.is_validated() => Validity::Valid,
        ProblemKind::Invalid | ProblemKind::WrongType | ProblemKind::MistakenValue | ProblemKind::UnknownValue
            if request.is_validated() && may_be_newer =>
        {
            Validity::Valid
        }
        ProblemKind::GatedValue | ProblemKind::UnknownValue | ProblemKind::UnknownField if is_newer => {
            Validity::MaybeValid
        }
        ProblemKind::Invalid | ProblemKind::MistakenValue | ProblemKind::MistakenField if is_unknown_version => {
            Validity::MaybeValid
        }
        ProblemKind::Unreadable if request.is_decoded() || request.workload.kind == workload::Kind::Custom => {
            Validity::MaybeValid
        }
        _ => Validity::Invalid,
    }
}

/// Whether we know what the field means all the same, so that the workload can be simulated.
pub fn is_understood(problem: &Problem, request: &Request, cluster: &Cluster) -> bool {
    problem.kind == ProblemKind::GatedValue && validity(problem, request, cluster) != Validity::Invalid
}

pub(super) fn is_unknown_field(kind: ProblemKind) -> bool {
    matches!(kind, ProblemKind::UnknownField | ProblemKind::MistakenField)
}

pub(super) fn report(context: &Context, is_ours: fn(ProblemKind) -> bool) -> Vec<Draft> {
    let mut drafts = Vec::new();
    for problem in context.problems.iter().filter(|problem| is_ours(problem.kind)) {
        let validity = validity(problem, context.request, context.view.cluster);
        if validity != Validity::Valid {
            let message = format!("{}: {} {}.", context.workload(), problem.path, problem.fault);
            let draft = Draft::new(&problem.key, problem.path.clone(), message, &problem.fix);
            let draft = draft.proposing(context, || problem.proposal.clone());
            drafts.push(draft.only_warning_if(validity == Validity::MaybeValid));
        }
    }
    drafts
}

#[cfg(test)]
mod tests {
    use crate::model::Version;
    use crate::testing::*;

    #[test]
    fn reports_every_error_once() {
        let report = Scene::new()
            .check(&deployment(1, "{nodeSelector: {gpu: yes}, tolerations: [{key: a, operator: Exist}, 7]}"));
        let paths: Vec<_> =
            report.findings.iter().map(|finding| &finding.path.as_str()["spec.template.spec.".len()..]).collect();
        assert_eq!(paths, ["nodeSelector.gpu", "tolerations[1]", "tolerations[0].operator"]);
        assert_eq!(report.findings[2].help, "Did you mean Exists? Use one of Equal, Exists.");
    }

    #[test]
    fn a_newer_api_server_has_the_last_word() {
        let mut scene = Scene::new();
        let workload = deployment(1, "{tolerations: [{key: a, operator: Matches}]}");
        assert_eq!(scene.admit(&workload).outline(), "unknown: invalid-syntax=deny");
        scene.store.set_version(Some(Version::of_minor(40)));
        assert_eq!(scene.admit(&workload).outline(), "unknown:");
        assert_eq!(scene.check(&workload).outline(), "unknown: invalid-syntax=warn");
    }

    #[test]
    fn an_accepted_comparison_is_evaluated() {
        let scene = Scene::of(&[node("a", "{}", "[{key: sla, value: '950', effect: NoSchedule}]")]);
        let tolerating =
            |bound: u32| deployment(1, &format!("{{tolerations: [{{key: sla, operator: Gt, value: '{bound}'}}]}}"));
        assert_eq!(scene.admit(&tolerating(900)).outline(), "fits:");
        assert_eq!(scene.admit(&tolerating(990)).outline(), "unschedulable: unschedulable=deny");
        assert_eq!(scene.check(&tolerating(900)).outline(), "unknown: invalid-syntax=deny");
    }

    #[test]
    fn a_stored_mistake_does_not_excuse_a_second_one_like_it() {
        let misspelt = |keys: &[&str]| {
            let tolerations: Vec<_> = keys.iter().map(|key| format!("{{key: {key}, operator: Exist}}")).collect();
            deployment(1, &format!("{{tolerations: [{}]}}", tolerations.join(", ")))
        };
        let old = misspelt(&["a"]);
        assert!(Scene::new().update(&old, &with_new_image(&old)).is_allowed());
        assert!(!Scene::new().update(&old, &misspelt(&["a", "b"])).is_allowed());
    }

    #[test]
    fn a_file_is_denied_only_for_what_its_version_cannot_accept() {
        for (spec, denied_up_to) in [
            ("{tolerations: [{key: a, operator: SemverGt, value: 1.2.3}]}", 34),
            ("{tolerations: [{key: a, scope: Pod}]}", 34),
            ("{tolerations: [{key: a, operator: Exist}]}", 37),
            ("{tolerations: [{value: a}]}", 37),
            ("{affinity: {nodeAfinity: {}}}", 37),
            ("{nodeSelector: {gpu: yes}}", 40),
        ] {
            for minor in 33..=40 {
                let report = Scene::new().on(minor).check(&deployment(1, spec));
                assert_eq!(report.is_allowed(), minor > denied_up_to, "{spec} on 1.{minor}");
                assert!(!report.findings.is_empty());
            }
        }
    }
}
