//! The tightest bounds that a namespace's LimitRanges set on one resource, and what breaks them.

use crate::cluster::kinds::limit_range::Limits;
use crate::model::Quantities;
use crate::model::quantity::display_thousandths;

/// An amount in thousandths, with the name of the range that sets it.
pub type RangeAmount<'a> = (i128, &'a str);

/// One resource of a container, a pod or a claim.
#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    pub request: Option<i128>,
    pub limit: Option<i128>,
}

#[derive(Default)]
pub struct Bounds<'a> {
    pub min: Option<RangeAmount<'a>>,
    pub max: Option<RangeAmount<'a>>,
    pub max_ratio: Option<RangeAmount<'a>>,
}

pub struct RangeViolation {
    /// The field of the LimitRange that is broken, or `missing`.
    pub check: &'static str,
    pub cause: String,
    pub fix: String,
    /// `requests` or `limits`, where that is missing.
    pub lacks: Option<&'static str>,
    /// No container that is added could cure the violation.
    pub is_too_large: bool,
}

impl RangeViolation {
    fn new(check: &'static str, cause: String, fix: impl Into<String>) -> Self {
        Self { check, cause, fix: fix.into(), lacks: None, is_too_large: false }
    }

    /// `check` is `max` or `min`.
    fn outside(check: &'static str, resource: &str, side: &str, size: i128, (bound, range): RangeAmount) -> Self {
        let beyond = if size > bound { "above the maximum" } else { "below the minimum" };
        let size = display_thousandths(resource, size);
        let bound = display_thousandths(resource, bound);
        let cause = format!("its {resource} {side} of {size} is {beyond} of {bound} in LimitRange {range}");
        Self::new(check, cause, "Keep its resources within that.")
    }

    fn missing(side: &'static str, resource: &str, bound: &str, range: &str) -> Self {
        let cause = format!("it has no {side}.{resource}, which the {bound} in LimitRange {range} demands");
        Self { lacks: Some(side), ..Self::new("missing", cause, format!("Set resources.{side}.{resource}.")) }
    }
}

impl<'a> Bounds<'a> {
    pub fn tighten(&mut self, range: &'a str, limits: &Limits, resource: &str) {
        let bound = |sizes: &Quantities| sizes.get(resource).map(|size| (*size, range));
        self.min = self.min.max(bound(&limits.min));
        self.max = self.max.into_iter().chain(bound(&limits.max)).min();
        self.max_ratio = self.max_ratio.into_iter().chain(bound(&limits.max_ratio)).min();
    }

    pub fn check(&self, resource: &str, sizes: Sizes) -> Option<RangeViolation> {
        self.check_max(resource, sizes)
            .or_else(|| self.check_min(resource, sizes))
            .or_else(|| self.check_ratio(resource, sizes))
    }

    /// A claim needs no limit, and has no ratio.
    pub fn check_claim(&self, request: i128) -> Option<RangeViolation> {
        let sizes = Sizes { request: Some(request), limit: None };
        let too_large = self.check_max("storage", sizes).filter(|violation| violation.is_too_large);
        too_large.or_else(|| self.check_min("storage", sizes))
    }

    fn check_max(&self, resource: &str, sizes: Sizes) -> Option<RangeViolation> {
        let (max, range) = self.max?;
        for (side, size) in [("limit", sizes.limit), ("request", sizes.request)] {
            if let Some(size) = size.filter(|size| *size > max) {
                let violation = RangeViolation::outside("max", resource, side, size, (max, range));
                return Some(RangeViolation { is_too_large: true, ..violation });
            }
        }
        sizes.limit.is_none().then(|| RangeViolation::missing("limits", resource, "maximum", range))
    }

    fn check_min(&self, resource: &str, sizes: Sizes) -> Option<RangeViolation> {
        let (min, range) = self.min?;
        let Some(request) = sizes.request else {
            return Some(RangeViolation::missing("requests", resource, "minimum", range));
        };
        let (side, lowest) =
            sizes.limit.filter(|limit| *limit < request).map_or(("request", request), |limit| ("limit", limit));
        (lowest < min).then(|| RangeViolation::outside("min", resource, side, lowest, (min, range)))
    }

    fn check_ratio(&self, resource: &str, sizes: Sizes) -> Option<RangeViolation> {
        let (ratio, range) = self.max_ratio?;
        let missing = |side: &'static str| Some(RangeViolation::missing(side, resource, "maxLimitRequestRatio", range));
        let Some(request) = sizes.request.filter(|size| *size > 0) else { return missing("requests") };
        let Some(limit) = sizes.limit.filter(|size| *size > 0) else { return missing("limits") };
        // In floating point, as the API server has it.
        if limit as f64 / request as f64 * 1000.0 <= ratio as f64 {
            return None;
        }
        let cause = format!(
            "its {resource} limit of {} is more than {} times its request of {}, which LimitRange {range} forbids",
            display_thousandths(resource, limit),
            ratio as f64 / 1000.0,
            display_thousandths(resource, request)
        );
        Some(RangeViolation::new("maxLimitRequestRatio", cause, "Raise the request, or set a lower limit."))
    }
}
