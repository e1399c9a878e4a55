//! Reads a label selector as `kubectl get -l` takes it.

use super::Str;
use super::names::{is_label_key, is_label_value};
use super::selector::{Operator, Requirement, Selector};
use super::text::quoted;

pub fn parse(text: &str) -> Result<Selector, String> {
    let mut is_in_list = false;
    let parts = text.split(|character: char| {
        is_in_list = character == '(' || is_in_list && character != ')';
        character == ',' && !is_in_list
    });
    let read = |part: &str| {
        requirement(part.trim()).ok_or_else(|| {
            format!("cannot read {}; write it like pool=old, pool!=old, \"zone in (a,b)\", gpu or !gpu", quoted(part))
        })
    };
    parts.map(read).collect::<Result<_, _>>().map(Selector)
}

fn requirement(text: &str) -> Option<Requirement> {
    let (key, rest) = match text.strip_prefix('!') {
        Some(key) => (key.trim(), "!"),
        None => text.split_at(text.find(['=', '!', '<', '>', ' ']).unwrap_or(text.len())),
    };
    let rest = rest.trim();
    let one = |sign: &str| Some(vec![rest.strip_prefix(sign)?.trim()]);
    let listed = |word: &str| {
        let values = rest.strip_prefix(word)?.trim().strip_prefix('(')?.strip_suffix(')')?;
        Some(values.split(',').map(str::trim).collect::<Vec<_>>())
    };
    let readings = [
        (Operator::Exists, rest.is_empty().then(Vec::new)),
        (Operator::DoesNotExist, text.starts_with('!').then(Vec::new)),
        (Operator::In, one("==").or_else(|| one("=")).or_else(|| listed("in"))),
        (Operator::NotIn, one("!=").or_else(|| listed("notin"))),
        (Operator::Gt, one(">")),
        (Operator::Lt, one("<")),
    ];
    let (operator, mut values) = readings.into_iter().find_map(|(operator, values)| Some((operator, values?)))?;
    values.sort_unstable();
    let is_valid = is_label_key(key) && values.iter().all(|value| is_label_value(value));
    let requirement = Requirement { key: key.into(), operator, values: values.into_iter().map(Str::new).collect() };
    let lacks_number = matches!(operator, Operator::Gt | Operator::Lt) && requirement.bound().is_none();
    (is_valid && !lacks_number).then_some(requirement)
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn takes_what_kubectl_takes() {
        let read = parse("a=1, b == 2,c!=,d in (y, x),e notin(z),example.com/f,! g,h>3").unwrap();
        let written: Vec<_> = read.0.iter().map(ToString::to_string).collect();
        assert_eq!(written, ["a=1", "b=2", "c!=", "d in (x, y)", "e!=z", "example.com/f", "!g", "h>3"]);
    }

    #[test]
    fn refuses_the_rest() {
        for text in ["", "a,", "=b", "a=b=c", "a in x", "a in (x", "a b", "a>x", "!a=b", "a: b", "a!"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
