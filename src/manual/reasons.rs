//! The page of reasons, from the doc comments of their enums.

use strum::{EnumMessage, IntoEnumIterator};

use super::{assert_page_is_current, code, table};
use crate::dry_run::NotJudgedDiscriminants;
use crate::model::Softening;
use crate::review::denials::OffReason;
use crate::review::why::Gate;
use crate::scheduler::growth::Doubt;

fn meaning(reason: &impl EnumMessage) -> String {
    reason.get_documentation().expect("each reason needs a doc comment").trim().replace('\n', " ")
}

fn rows<Reason: IntoEnumIterator + EnumMessage + Into<&'static str>>() -> impl Iterator<Item = [String; 2]> {
    Reason::iter().map(|reason| {
        let meaning = meaning(&reason);
        [code(reason.into()), meaning]
    })
}

#[test]
fn the_page_of_reasons_is_current() {
    let mut body = String::from(
        "## Why a denial is downgraded to a warning\n\n\
        Such a warning says \"This would be denied, but\", and gives the first reason that applies. Its id is `softened` in\n\
        JSON and in the log, and `reason` in the metric `placement_guard_softened_denials_total`.\n\n",
    );
    body += &table(["Id", "Meaning"], rows::<Softening>());

    body += "## Why a workload is not judged\n\nIts verdict is `unknown`, and it is allowed.\n\n";
    body.extend(NotJudgedDiscriminants::iter().map(|reason| format!("- {}\n", meaning(&reason))));

    body += "\n## Why scheduling denials are off\n\n\
        `audit` prints the reason, and the webhook sets the metric `placement_guard_denials_off` for it. Syntax, policy and\n\
        quotas are enforced whatever an [autoscaler](../autoscalers.md) may do.\n\n";
    body += &table(["Id", "Meaning"], rows::<Doubt>().chain(rows::<OffReason>()));

    body += "## Where a pod is held\n\n`why` names one of these stages. Its id is `gate` in JSON.\n\n";
    body += &table(["Id", "Meaning"], rows::<Gate>());
    assert_page_is_current("docs/reference/reasons.md", "Reasons", "the code's doc comments", &body);
}
