//! A policy's exceptions: which workloads each covers, and until when.

use std::fmt;
use std::time::SystemTime;

use time::format_description::well_known::Rfc3339;
use time::{Duration, OffsetDateTime};

use super::spec::{ExceptionSpec, MAX_LISTED, RequirementName};
use super::{Invalid, one_line};
use crate::model::names::{is_dns_label, is_dns_subdomain};
use crate::model::text::{list, quoted};
use crate::model::{FieldPath, Owner};

/// How long before its end an exception is said to be expiring.
const NOTICE: Duration = Duration::days(14);

#[derive(Debug)]
pub struct Exception {
    /// The exception's position in the policy's list.
    pub index: usize,
    pub namespaces: Vec<String>,
    kinds: Option<Vec<String>>,
    names: Option<Vec<String>>,
    requirements: Option<Vec<RequirementName>>,
    pub reason: String,
    pub expiry: Option<Expiry>,
}

#[derive(Debug)]
pub struct Expiry {
    pub at: OffsetDateTime,
    pub as_written: String,
}

/// Whether an exception still holds, ordered from the worst for a workload to the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ExceptionValidity {
    Expired,
    Expiring,
    Lasting,
}

impl Exception {
    /// Refuses what the CRD does, for policies that never pass through an API server.
    pub fn read(index: usize, spec: ExceptionSpec) -> Result<Self, Invalid> {
        let path = |field: &str| FieldPath::of("spec.exceptions").index(index).field(field);
        let invalid = |field: &str, message: String| Invalid::new(path(field), message);
        let check = |field: &str, items: Option<&[String]>, is_valid: fn(&str) -> bool, wanted: &str| {
            let Some(items) = items else { return Ok(()) };
            check_length(items.len()).map_err(|message| invalid(field, message))?;
            let Some(bad) = items.iter().position(|item| !is_valid(item)) else { return Ok(()) };
            Err(Invalid::new(path(field).index(bad), format!("{} is not {wanted}", quoted(&items[bad]))))
        };
        check("namespaces", Some(&spec.namespaces), is_dns_label, "the exact name of a namespace")?;
        check("kinds", spec.kinds.as_deref(), is_kind, "a kind as a manifest has it, such as DaemonSet")?;
        check("names", spec.names.as_deref(), is_dns_subdomain, "the exact name of a workload")?;
        if let Some(requirements) = &spec.requirements {
            check_length(requirements.len()).map_err(|message| invalid("requirements", message))?;
        }
        if spec.reason.trim_ascii().is_empty() {
            return Err(invalid("reason", "say why the exception is granted".into()));
        }
        let reason = one_line(&spec.reason).map_err(|message| invalid("reason", message))?;
        let expiry = spec.expires.map(Expiry::read).transpose().map_err(|message| invalid("expires", message))?;
        let ExceptionSpec { namespaces, kinds, names, requirements, .. } = spec;
        Ok(Self { index, namespaces, kinds, names, requirements, reason, expiry })
    }

    pub fn validity(&self, now: SystemTime) -> ExceptionValidity {
        match self.expiry.as_ref().map(|expiry| expiry.at - now) {
            Some(left) if !left.is_positive() => ExceptionValidity::Expired,
            Some(left) if left <= NOTICE => ExceptionValidity::Expiring,
            _ => ExceptionValidity::Lasting,
        }
    }

    /// `None` stands for a requirement that cannot be told, which only an exception from all of them covers.
    pub fn is_for(&self, namespace: &str, requirement: Option<RequirementName>) -> bool {
        self.namespaces.iter().any(|listed| listed == namespace)
            && self.requirements.as_ref().is_none_or(|listed| requirement.is_some_and(|name| listed.contains(&name)))
    }

    /// Whether the exception's kinds and names both match this one object.
    pub fn names(&self, object: &Owner) -> bool {
        let lists = |listed: &Option<Vec<String>>, value: &str| {
            listed.as_ref().is_none_or(|listed| listed.iter().any(|item| item == value))
        };
        lists(&self.kinds, &object.kind) && lists(&self.names, &object.name)
    }

    pub fn is_for_whole_namespaces(&self) -> bool {
        self.kinds.is_none() && self.names.is_none()
    }

    pub fn kinds(&self) -> &[String] {
        self.kinds.as_deref().unwrap_or_default()
    }
}

/// Writes whom the exception covers, such as `DaemonSet agent in metrics`.
impl fmt::Display for Exception {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (&self.kinds, &self.names) {
            (Some(kinds), Some(names)) => write!(f, "{} {}", list(kinds), list(names)),
            (Some(kinds), None) => write!(f, "every {}", list(kinds)),
            (None, Some(names)) => f.write_str(&list(names)),
            (None, None) => f.write_str("every workload"),
        }?;
        write!(f, " in {}", list(&self.namespaces))
    }
}

impl Expiry {
    fn read(as_written: String) -> Result<Self, String> {
        let wanted = "a date with a time and a zone, such as 2027-06-01T00:00:00Z";
        let at = OffsetDateTime::parse(&as_written, &Rfc3339)
            .map_err(|_| format!("{} is not {wanted}", quoted(&as_written)))?;
        Ok(Self { at, as_written })
    }
}

fn is_kind(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_uppercase()) && text.chars().all(|c| c.is_ascii_alphanumeric())
}

/// Refuses a list that is too long, and an empty one because that could mean nothing or everything.
fn check_length(length: usize) -> Result<(), String> {
    match length {
        0 => Err("the list is empty; name at least one".into()),
        1..=MAX_LISTED => Ok(()),
        _ => Err(format!("at most {MAX_LISTED} may be listed")),
    }
}
