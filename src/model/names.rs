//! The API server's syntax for names, label keys and label values.

fn is_bounded_by_alphanumerics(text: &str, allowed: impl Fn(u8) -> bool) -> bool {
    let bytes = text.as_bytes();
    [bytes.first(), bytes.last()].iter().all(|end| end.is_some_and(u8::is_ascii_alphanumeric))
        && bytes.iter().all(|&byte| allowed(byte))
}

fn is_dns_part(text: &str) -> bool {
    is_bounded_by_alphanumerics(text, |b| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'-')
}

/// A StatefulSet names each pod after itself and an ordinal.
pub fn ordinal_in(pod_name: &str) -> Option<u64> {
    pod_name.rsplit('-').next()?.parse().ok()
}

pub fn is_dns_label(text: &str) -> bool {
    text.len() <= 63 && is_dns_part(text)
}

pub fn is_dns_subdomain(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(is_dns_part)
}

pub fn is_label_value(text: &str) -> bool {
    text.is_empty()
        || text.len() <= 63 && is_bounded_by_alphanumerics(text, |b| b.is_ascii_alphanumeric() || b"-_.".contains(&b))
}

pub fn is_label_key(text: &str) -> bool {
    let name = match text.split_once('/') {
        Some((prefix, name)) if is_dns_subdomain(prefix) => name,
        Some(_) => return false,
        None => text,
    };
    !name.is_empty() && is_label_value(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn label_keys() {
        for good in ["a", "A_b.c", "example.com/Rack", &"a".repeat(63)] {
            assert!(is_label_key(good), "{good}");
        }
        for bad in ["", "a b", "/a", "a/", "a/b/c", "Example.com/a", "-a", "é", &"a".repeat(64)] {
            assert!(!is_label_key(bad), "{bad}");
        }
    }
}
