//! What the API server rejects in placement fields, found without an API server.

mod misplaced;
mod shape;
mod values;

use serde_json::Value;

use super::edit::Edit;
use super::field_path::{FieldPath, Step};
use super::fix::{Departure, Proposal};
use super::text::truncated;
use super::workload::RawWorkload;

/// Nobody reads more problems than this, and a hostile object could have millions.
const MAX_PROBLEMS: usize = 100;
/// A key holds this much of a text, which is beyond any label key.
const MAX_CHECK_CHARS: usize = 350;
/// The fix for a fault that quotes a placeholder.
const FILL_IN: &str = "Fill in the variable first, for example with envsubst.";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProblemKind {
    Invalid,
    /// A value of the wrong type, which no version of Kubernetes accepts.
    WrongType,
    /// An operator, effect or policy that is close to a known one.
    MistakenValue,
    /// An operator, effect or policy that a newer Kubernetes may know.
    UnknownValue,
    /// A toleration's Gt or Lt, which a feature gate allows.
    GatedValue,
    /// A field that a newer Kubernetes may know.
    UnknownField,
    /// A field that is close to a known one, or known elsewhere.
    MistakenField,
    /// A wrong type outside the placement fields, in something that placement depends on.
    Unreadable,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub kind: ProblemKind,
    /// The field, the check that fails and the value at fault, wherever the item stands in its lists.
    pub key: String,
    pub path: FieldPath,
    /// Completes a sentence that starts with the path.
    pub fault: String,
    pub fix: String,
    pub proposal: Option<Proposal>,
}

/// The problem that a check has just reported, unless it was left out.
struct Reported<'a>(Option<&'a mut Problem>);

impl Reported<'_> {
    /// `edit` gets the problem's path.
    fn proposing(self, departure: Departure, edit: impl FnOnce(FieldPath) -> Option<Edit>) {
        self.proposing_all(departure, |path| Some(vec![edit(path)?]));
    }

    fn proposing_all(self, departure: Departure, edits: impl FnOnce(FieldPath) -> Option<Vec<Edit>>) {
        if let Some(problem) = self.0 {
            problem.proposal = edits(problem.path.clone()).map(|edits| Proposal::in_object(departure, edits));
        }
    }

    fn set(self, departure: Departure, value: impl Into<Value>) {
        self.proposing(departure, |path| Some(Edit::set(path, value)));
    }

    fn remove(self) {
        self.proposing(Departure::Removal, |path| Some(Edit::Remove(path)));
    }
}

/// A field's path, which is built only if something is wrong there.
#[derive(Clone, Copy)]
pub enum Path<'a> {
    /// Plain field names that dots join.
    Root(&'a str),
    Built(&'a FieldPath),
    Field(&'a Path<'a>, &'a str),
    Index(&'a Path<'a>, usize),
}

impl<'a> Path<'a> {
    fn of_template(workload: &RawWorkload<'a>) -> Self {
        workload.group.map_or(Self::Root(workload.template_path), |group| Self::Built(&group.template_path))
    }

    pub fn field<'b>(&'b self, name: &'b str) -> Path<'b> {
        Path::Field(self, name)
    }

    pub fn index(&self, index: usize) -> Path<'_> {
        Path::Index(self, index)
    }

    fn build(&self) -> FieldPath {
        match *self {
            Self::Root(dotted) => FieldPath::of(dotted),
            Self::Built(path) => path.clone(),
            Self::Field(parent, name) => parent.build().key(name),
            Self::Index(parent, index) => parent.build().index(index),
        }
    }
}

#[derive(Default)]
pub struct Checker {
    pub problems: Vec<Problem>,
    /// Paths with a wrong type. What is at or under them has no value to check.
    mistyped: Vec<FieldPath>,
}

impl Checker {
    fn is_full(&self) -> bool {
        self.problems.len() >= MAX_PROBLEMS
    }

    fn invalid(&mut self, path: &Path, check: &str, fault: impl Into<String>, fix: impl Into<String>) -> Reported<'_> {
        self.report(ProblemKind::Invalid, path, check, fault, fix)
    }

    /// `check` names what fails, followed by the user's text if that is at fault.
    fn report(
        &mut self,
        kind: ProblemKind,
        path: &Path,
        check: &str,
        fault: impl Into<String>,
        fix: impl Into<String>,
    ) -> Reported<'_> {
        if self.is_full() {
            return Reported(None);
        }
        let path = path.build();
        if self.mistyped.iter().any(|parent| path.below(parent).is_some()) {
            return Reported(None);
        }
        let quotes_placeholder = ["${", "$(", "{{"].iter().any(|opening| check.contains(opening));
        let fix = if quotes_placeholder { FILL_IN.into() } else { fix.into() };
        let key = truncated(check, MAX_CHECK_CHARS).into();
        self.problems.push(Problem { kind, key, path, fault: fault.into(), fix, proposal: None });
        Reported(self.problems.last_mut().filter(|_| !quotes_placeholder))
    }
}

/// `sees_all_fields` is false where the API server has already dropped the fields that it does not know.
pub fn check(workload: &RawWorkload, sees_all_fields: bool) -> Vec<Problem> {
    let mut checker = Checker::default();
    checker.types(workload);
    let template = Path::of_template(workload);
    checker.pod_spec(&template.field("spec"), workload.pod_spec());
    if sees_all_fields {
        checker.misplaced_fields(workload);
    }
    for problem in &mut checker.problems {
        problem.path = workload.written_at(std::mem::take(&mut problem.path));
        let names = problem.path.steps().iter().filter(|step| !matches!(step, Step::Index(_)));
        problem.key = format!("{} {}", names.cloned().collect::<FieldPath>(), problem.key);
    }
    checker.problems
}
