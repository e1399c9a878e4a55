//! Gives an unquoted scalar the type that kubectl gives it, which is YAML 1.1's.

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use serde_json::Value;

pub fn resolve(text: &str) -> Value {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => true.into(),
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => false.into(),
        _ => number(text).unwrap_or_else(|| text.into()),
    }
}

/// The text behind a `!!binary` scalar. Go, too, ignores line breaks and the bits that are left over at the end.
pub fn decode_binary(encoded: &str) -> Option<String> {
    let config = GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true);
    let bytes =
        GeneralPurpose::new(&base64::alphabet::STANDARD, config).decode(encoded.replace(['\r', '\n'], "")).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

fn number(text: &str) -> Option<Value> {
    if !text.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '+' | '-' | '.')) {
        return None;
    }
    let plain = text.replace('_', "");
    let (sign, unsigned) =
        plain.strip_prefix('-').map_or((1, plain.strip_prefix('+').unwrap_or(&plain)), |rest| (-1, rest));
    let prefixes = [("0x", 16), ("0X", 16), ("0o", 8), ("0O", 8), ("0b", 2), ("0B", 2), ("0", 8), ("", 10)];
    let (digits, radix) = prefixes
        .into_iter()
        .find_map(|(prefix, radix)| Some((unsigned.strip_prefix(prefix).filter(|rest| !rest.is_empty())?, radix)))?;
    if !digits.starts_with(['+', '-'])
        && let Ok(integer) = i64::from_str_radix(digits, radix)
    {
        return Some((sign * integer).into());
    }
    // Rust would also take "inf" and "nan", which are not finite.
    plain.parse::<f64>().ok().and_then(serde_json::Number::from_f64).map(Value::Number)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn types_follow_kubectl() {
        let cases = json!({"on": true, "n": false, "yEs": "yEs", "6": 6, "-6": -6, "0": 0, "010": 8, "09": 9.0, "0x1F": 31, "1_000": 1000,
            "1.10": 1.1, "1e3": 1000.0, ".5": 0.5, "1.2.3": "1.2.3", "500m": "500m", "12:30": "12:30", "2026-01-01": "2026-01-01",
            "+inf": "+inf", "-": "-", "0-1": "0-1", "12e34567": "12e34567", "~": null});
        for (text, expected) in cases.as_object().unwrap() {
            assert_eq!(&super::resolve(text), expected, "{text}");
        }
    }
}
