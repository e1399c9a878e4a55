//! The edits that make a pod ask for less of one resource.

use serde_json::Value;

use super::edit::Edit;
use super::field_path::FieldPath;
use super::fix::{Departure, Proposal};
use super::json::Json;
use super::quantity::{self, display_thousandths};
use super::resources::{Container, Role, is_extended, peak_of};

pub const REQUESTS: &str = "requests";
pub const LIMITS: &str = "limits";

/// One resource of a pod's spec, as it is written. Amounts are in thousandths.
pub struct Sizing<'a> {
    spec: &'a Value,
    resource: &'a str,
}

/// The smallest amount that is worth writing: a millicore, a mebibyte, a page or a device.
pub fn unit(resource: &str) -> i128 {
    match resource.split_once("hugepages-") {
        Some((_, page)) => quantity::thousandths(&page.into()).unwrap_or_default().max(1000),
        None if resource.ends_with("cpu") => 1,
        None if resource.ends_with("memory") || resource.ends_with("storage") => 1000 << 20,
        None => 1000,
    }
}

/// The largest of `1..=highest` that passes, where all below one that passes do too.
pub fn largest_passing<E>(highest: i128, mut passes: impl FnMut(i128) -> Result<bool, E>) -> Result<Option<i128>, E> {
    if highest < 1 || !passes(1)? {
        return Ok(None);
    }
    let (mut passing, mut failing) = (1, highest + 1);
    while failing - passing > 1 {
        let middle = passing + (failing - passing) / 2;
        if passes(middle)? { passing = middle } else { failing = middle }
    }
    Ok(Some(passing))
}

impl<'a> Sizing<'a> {
    pub fn new(spec: &'a Value, resource: &'a str) -> Self {
        Self { spec, resource }
    }

    /// `holder` is the path of a container, or the empty one for the pod.
    fn field(&self, holder: &FieldPath, side: &str) -> FieldPath {
        holder.field("resources").field(side).key(self.resource)
    }

    fn amount(&self, holder: &FieldPath, side: &str) -> Option<i128> {
        quantity::thousandths(self.field(holder, side).find(self.spec))
    }

    /// Each request and limit of the resource that is written.
    fn fields(&self) -> Vec<FieldPath> {
        let holders = Container::read_all(self.spec).into_iter().map(|container| container.path());
        let holders = holders.chain([FieldPath::default()]);
        let fields = holders.flat_map(|holder| [REQUESTS, LIMITS].map(|side| self.field(&holder, side)));
        fields.filter(|field| !field.find(self.spec).is_null()).collect()
    }

    /// A whole number stays a number where the author wrote one.
    pub fn set(&self, holder: &FieldPath, side: &str, amount: i128) -> Edit {
        let field = self.field(holder, side);
        let text = display_thousandths(self.resource, amount);
        match text.parse::<u64>() {
            Ok(number) if field.find(self.spec).is_number() => Edit::set(field, number),
            _ => Edit::set(field, text),
        }
    }

    /// Brings one side of a container down to `most`, and the other with it where the API server insists.
    pub fn cap(&self, holder: &FieldPath, side: &str, most: i128) -> Vec<Edit> {
        let must_be_equal = is_extended(self.resource) || self.resource.starts_with("hugepages-");
        let limit_is_request = self.amount(holder, REQUESTS).is_none();
        let sides =
            if side == LIMITS || must_be_equal || limit_is_request { &[REQUESTS, LIMITS][..] } else { &[REQUESTS] };
        let above = sides.iter().filter(|side| self.amount(holder, side).is_some_and(|amount| amount > most));
        above.map(|side| self.set(holder, side, most)).collect()
    }

    /// Takes `excess` off the pod's total on one side, from its largest containers.
    pub fn lowered_by(&self, side: &str, excess: i128) -> Option<Proposal> {
        let size_of = |holder: &FieldPath| self.amount(holder, side).or_else(|| self.amount(holder, LIMITS));
        let mut sizes: Vec<(FieldPath, Role, Option<i128>)> = Vec::new();
        if let Some(own) = self.amount(&FieldPath::default(), side) {
            sizes.push((FieldPath::default(), Role::Main, Some(own)));
        } else {
            let containers = Container::read_all(self.spec).into_iter();
            sizes.extend(containers.map(|container| (container.path(), container.role, size_of(&container.path()))));
        }
        let total_under =
            |cap: i128| peak_of(sizes.iter().map(|(_, role, size)| (*role, size.map(|size| size.min(cap)))));
        let wanted = total_under(i128::MAX)? - excess;
        let unit = unit(self.resource);
        let Ok(units) = largest_passing::<std::convert::Infallible>(wanted / unit, |units| {
            Ok(total_under(units * unit) <= Some(wanted))
        });
        let cap = units? * unit;
        let edits: Vec<Edit> = sizes.iter().flat_map(|(holder, ..)| self.cap(holder, side, cap)).collect();
        Some(Proposal::in_pod_spec(Departure::Reduction, edits))
    }

    pub fn removed(&self) -> Proposal {
        Proposal::in_pod_spec(Departure::Removal, Vec::from_iter(self.fields().into_iter().map(Edit::Remove)))
    }

    pub fn renamed(&self, meant: &str, departure: Departure) -> Proposal {
        let renames = self.fields().into_iter().map(|from| Edit::Move { to: from.sibling(meant), from });
        Proposal::in_pod_spec(departure, Vec::from_iter(renames))
    }

    /// For an amount that is too large because of its unit: `100` cpus for `100m`, or `512Gi` for `512Mi`.
    pub fn with_smaller_unit(&self) -> Option<Proposal> {
        let mut departure = Departure::Correction;
        let mut edits = Vec::new();
        for field in self.fields() {
            let value = field.find(self.spec);
            let written = value.as_str().map_or_else(|| value.to_string(), Into::into);
            let number = |text: &str| text.parse::<u64>().ok();
            match (self.resource, number(&written), value.text().strip_suffix("Gi").and_then(number)) {
                ("cpu", Some(cpus), _) if cpus >= 50 && (cpus % 25 == 0 || cpus >= 256) => {
                    // Some machines do have 50 or 256 cpus.
                    if cpus < 100 || cpus % 50 != 0 {
                        departure = Departure::Guess;
                    }
                    edits.push(Edit::set(field, format!("{cpus}m")));
                }
                ("memory", _, Some(gibibytes)) if gibibytes >= 500 => {
                    departure = Departure::Guess;
                    edits.push(Edit::set(field, format!("{gibibytes}Mi")));
                }
                _ => {}
            }
        }
        (!edits.is_empty()).then(|| Proposal::in_pod_spec(departure, edits))
    }
}
