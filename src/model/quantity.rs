//! Kubernetes quantities such as `250m`, `1.5Gi` and `5e8`.

use serde_json::Value;

/// Amounts saturate here (4 PiB, or 4.5 trillion cores), so that sums over a node cannot overflow.
pub const MAX_AMOUNT: i64 = 1 << 52;

/// The quantity in thousandths, rounded up as the API server does.
pub fn thousandths(value: &Value) -> Option<i128> {
    match value {
        Value::String(text) => parse(text.trim()),
        Value::Number(number) => parse(&number.to_string()),
        _ => None,
    }
}

/// What the scheduler compares: millicores for CPU, whole units for the rest.
pub fn amount(resource: &str, thousandths: i128) -> i64 {
    let thousandths = thousandths.clamp(0, i128::from(MAX_AMOUNT) * 1000);
    let amount = if resource == "cpu" { thousandths } else { (thousandths + 999) / 1000 };
    amount.min(i128::from(MAX_AMOUNT)) as i64
}

/// The reverse of [`amount`].
pub fn as_thousandths(resource: &str, amount: i64) -> i128 {
    i128::from(amount) * if resource == "cpu" { 1 } else { 1000 }
}

fn parse(text: &str) -> Option<i128> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (number, suffix) =
        unsigned.split_at(unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if whole.len() + fraction.len() == 0 || fraction.contains('.') {
        return None;
    }
    let (binary_shift, exponent) = scale(suffix)?;

    // Eighteen digits leave room for the largest binary suffix. Later ones only round up.
    let mut mantissa = 0_i128;
    let mut exponent = exponent + 3 - fraction.len() as i64;
    let mut inexact = false;
    for digit in whole.bytes().chain(fraction.bytes()) {
        if mantissa < 10_i128.pow(18) {
            mantissa = mantissa * 10 + i128::from(digit - b'0');
        } else {
            exponent += 1;
            inexact |= digit != b'0';
        }
    }
    let mantissa = (mantissa + i128::from(inexact)) << binary_shift;
    let power = 10_i128.saturating_pow(exponent.unsigned_abs().min(40) as u32);
    let size = if exponent >= 0 {
        mantissa.saturating_mul(power)
    } else {
        mantissa / power + i128::from(mantissa % power > 0)
    };
    let size = size.min(i128::from(i64::MAX) * 1000);
    Some(if text.starts_with('-') { -size } else { size })
}

/// A suffix as a power of two and a power of ten.
fn scale(suffix: &str) -> Option<(u32, i64)> {
    if let Some(index) = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].iter().position(|known| *known == suffix) {
        return Some((10 * (index as u32 + 1), 0));
    }
    if let Some(index) = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"].iter().position(|known| *known == suffix) {
        return Some((0, 3 * (index as i64 - 3)));
    }
    Some((0, suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.into()))
}

/// An amount as a person would write it.
pub fn display(resource: &str, amount: i64) -> String {
    if amount >= MAX_AMOUNT {
        return "an absurd amount".into();
    }
    if resource == "cpu" {
        return if amount % 1000 == 0 { (amount / 1000).to_string() } else { format!("{amount}m") };
    }
    let units =
        [("Ti", 1 << 40), ("Gi", 1 << 30), ("G", 1_000_000_000), ("Mi", 1 << 20), ("M", 1_000_000), ("Ki", 1 << 10)];
    match units.iter().find(|(_, size)| is_bytes(resource) && amount > 0 && amount % size == 0) {
        Some((suffix, size)) => format!("{}{suffix}", amount / size),
        None => amount.to_string(),
    }
}

/// Thousandths as a person would write them. Fractional bytes, as in `1.2Gi`, round up to a hundredth of a Mi.
pub fn display_thousandths(resource: &str, thousandths: i128) -> String {
    const MEBIBYTE: i128 = 1000 << 20;
    let amount = amount(resource, thousandths);
    if resource != "cpu" && thousandths % 1000 != 0 && thousandths > MEBIBYTE && amount < MAX_AMOUNT {
        return format!("{}Mi", ((thousandths - 1) * 100 / MEBIBYTE + 1) as f64 / 100.0);
    }
    display(resource, amount)
}

/// An amount with its resource, as people say it: `4 cpus`, `8Gi of memory`, `2 nvidia.com/gpu`.
pub fn phrase(resource: &str, amount: i64) -> String {
    name_amount(resource, &display(resource, amount))
}

/// Like [`phrase`], for an amount that is text already and a resource that may be a quota's.
pub fn name_amount(resource: &str, shown: &str) -> String {
    if let Some(counted) = resource.strip_prefix("requests.").or(resource.strip_prefix("limits.")) {
        return format!("{} ({resource})", name_amount(counted, shown));
    }
    let is_count = shown.bytes().all(|byte| byte.is_ascii_digit());
    match resource {
        "cpu" if is_count => format!("{shown} cpu{}", if shown == "1" { "" } else { "s" }),
        "pods" if shown == "1" => "1 pod".into(),
        _ if is_count && !is_bytes(resource) => format!("{shown} {resource}"),
        _ if is_count => format!("{shown} bytes of {resource}"),
        _ => format!("{shown} of {resource}"),
    }
}

fn is_bytes(resource: &str) -> bool {
    matches!(resource, "memory" | "ephemeral-storage" | "storage") || resource.starts_with("hugepages-")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_every_notation() {
        for (text, expected) in [
            ("250m", 250),
            ("0.25", 250),
            (".5", 500),
            ("1.", 1000),
            ("+2", 2000),
            ("-1", -1000),
            ("1.5Gi", 1_610_612_736_000),
            ("5e8", 500_000_000_000),
            ("1E", 10_i128.pow(21)),
            ("1E-3", 1),
            ("1n", 1),
            ("0.0000000000000000000000000000000000000000000001", 1),
            ("1.0000000000000000000000001", 1001),
            ("0e999", 0),
        ] {
            assert_eq!(parse(text), Some(expected), "{text}");
        }
    }

    #[test]
    fn refuses_what_kubernetes_refuses() {
        for text in ["", "Gi", "1GB", "1gi", "1K", "1.2.3", "1e", "1 Gi", "--1"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }

    #[test]
    fn huge_amounts_saturate() {
        for text in ["1e2147483647", "9999999999999999999999999999999999999999999Ei"] {
            assert_eq!(amount("memory", parse(text).unwrap()), MAX_AMOUNT);
        }
    }
}
