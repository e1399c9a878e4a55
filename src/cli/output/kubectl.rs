//! The command that gives a stored workload a fix.

use crate::model::edit::as_json_patch;
use crate::model::names::is_dns_subdomain;
use crate::model::text::{printable, printable_json};
use crate::model::workload::group_of;
use crate::model::{Fix, Json, Kind, RawWorkload};

pub struct Kubectl {
    /// Those that choose the cluster.
    flags: Vec<String>,
}

impl Kubectl {
    pub fn with_flags(flags: impl Iterator<Item = String>) -> Self {
        Self { flags: flags.collect() }
    }

    /// One line that a shell takes as it stands. `None` for a name that only a file could have, and no cluster.
    pub fn patch(&self, workload: &RawWorkload, fix: &Fix) -> Option<String> {
        let (name, namespace) = (workload.name(), workload.namespace);
        let mut resource = workload.kind_name.to_lowercase();
        if workload.kind == Kind::Custom {
            resource += &format!(".{}", group_of(workload.object["apiVersion"].text()));
        }
        let patch = as_json_patch(&fix.operations).to_string();
        let patch = printable_json(&patch);
        let target = format!("{resource}/{name}");
        let words = ["kubectl", "patch", &target, "-n", namespace, "--type", "json", "-p", &patch];
        let command = shlex::try_join(words.into_iter().chain(self.flags.iter().map(String::as_str))).ok()?;
        let are_real = [name, namespace, &resource].into_iter().all(is_dns_subdomain);
        (are_real && printable(&command) == command).then_some(command)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::model::{Operation, Safety, Verdict};
    use crate::testing::{deployment, patched};

    #[test]
    fn users_text_reaches_kubectl_as_text() {
        let hostile = "it's $(id) `id` !! \u{1b}[2J\n";
        let operations = vec![Operation::Add("spec.note".into(), hostile.into())];
        let fix = Fix { title: String::new(), safety: Safety::Safe, operations, verdict: Verdict::Fits };
        let kubectl = Kubectl::with_flags(["--context=a b;c".into()].into_iter());
        let command_for = |object: Value| kubectl.patch(&RawWorkload::built_in(&object, "shop").unwrap(), &fix);

        let command = command_for(deployment(1, "{}")).unwrap();
        let words = shlex::split(&command).unwrap();
        assert!(!command.contains(char::is_control), "{command}");
        assert_eq!(words[8].parse::<Value>().unwrap()[0]["value"], hostile);
        assert_eq!(words[9], "--context=a b;c");
        assert_eq!(command_for(patched(deployment(1, "{}"), "{metadata: {name: --all}}")), None);
    }
}
