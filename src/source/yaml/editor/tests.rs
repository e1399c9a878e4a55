use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;

use super::*;
use crate::model::{Edit, FieldPath};
use crate::scheduler::dice::Dice;
use crate::source::text_file::TextFile;
use crate::source::yaml::{Document, read_all};
use crate::testing::{seeded, yaml};

fn first_document(text: &str) -> Document {
    read_all(&TextFile::new("test", text.into())).unwrap_or_else(|error| panic!("{error} in\n{text}")).remove(0)
}

/// The text with the edits, which has to read as the edited object. `None` if an edit does not suit that.
fn try_edit(text: &str, edits: &[Edit]) -> Option<Result<String, Obstacle>> {
    let Document { mut value, spans, .. } = first_document(text);
    let operations = edits.iter().map(|edit| edit.apply(&mut value)).collect::<Option<Vec<_>>>()?.concat();
    Some(edit(text, spans.range, &operations).map(|splice| {
        let splice = splice.narrowed(text);
        let edited = [&text[..splice.range.start], &splice.text, &text[splice.range.end..]].concat();
        assert_eq!(first_document(&edited).value, value, "{operations:?} on\n{text}\ngave\n{edited}");
        edited
    }))
}

fn edited(text: &str, edit: Edit) -> String {
    try_edit(text, &[edit]).unwrap().unwrap()
}

fn path(text: &str) -> FieldPath {
    FieldPath::try_from(text.to_owned()).unwrap()
}

#[test]
fn a_value_keeps_its_quotes_and_its_comment() {
    for (before, value, after) in [
        ("a: doc  # ours\n", "docs", "a: docs  # ours\n"),
        ("a: 'doc'\n", "docs", "a: 'docs'\n"),
        ("a: \"doc\"", "docs", "a: \"docs\""),
        ("a: 100\r\n", "100m", "a: 100m\r\n"),
        ("a: x\nb: 'y'\n", "true", "a: 'true'\nb: 'y'\n"),
        ("a:\nb: 1\n", "x", "a: x\nb: 1\n"),
        ("{\"a\":1}", "1m", "{\"a\":\"1m\"}"),
    ] {
        assert_eq!(edited(before, Edit::set("a", value)), after);
    }
}

#[test]
fn what_is_added_is_written_like_its_neighbours() {
    let toleration = || Edit::Append("spec.list".into(), yaml("{effect: E, key: k}"));
    for (before, after) in [
        ("spec:\n    a: 1 # c\n\n# d\n", "spec:\n    a: 1 # c\n    list:\n    - key: k\n      effect: E\n\n# d\n"),
        ("spec:\r\n  b:\r\n    - 1", "spec:\r\n  b:\r\n    - 1\r\n  list:\r\n    - key: k\r\n      effect: E"),
        ("spec:\n  list:\n  - {key: j}\n", "spec:\n  list:\n  - {key: j}\n  - {key: k, effect: E}\n"),
        ("spec: {list: []}\n", "spec: {list: [{key: k, effect: E}]}\n"),
        ("spec:\n  list: [\n    1, # c\n  ]\n", "spec:\n  list: [\n    1, # c\n    {key: k, effect: E},\n  ]\n"),
        (
            "{\n\t\"spec\": {\n\t\t\"a\": 1\n\t}\n}\n",
            "{\n\t\"spec\": {\n\t\t\"a\": 1,\n\t\t\"list\": [\n\t\t\t{\n\t\t\t\t\"key\": \"k\",\n\t\t\t\t\"effect\": \"E\"\n\t\t\t}\n\t\t]\n\t}\n}\n",
        ),
    ] {
        assert_eq!(edited(before, toleration()), after);
    }
}

#[test]
fn what_is_removed_leaves_its_comments_and_no_gap() {
    for (before, field, after) in [
        ("a: 1\nb: 2\nc: 3\n", "b", "a: 1\nc: 3\n"),
        ("a: 1\r\nb:\r\n  c: '#' # why\r\n", "b.c", "a: 1\r\n# why\r\n"),
        ("l:\n- a: 1\n  b: 2\n", "l[0].a", "l:\n- b: 2\n"),
        ("m: {a: 1, b: 2}\n", "m.a", "m: {b: 2}\n"),
        ("m: {a: 1, b: 2}\n", "m.b", "m: {a: 1}\n"),
        ("{\n  \"a\": 1,\n  \"b\": 2\n}", "b", "{\n  \"a\": 1\n}"),
    ] {
        assert_eq!(edited(before, Edit::Remove(path(field))), after);
    }
}

#[test]
fn a_renamed_key_stays_in_its_place() {
    let rename = Edit::Move { from: "taem".into(), to: "team".into() };
    assert_eq!(edited("'taem':   [x] # c\nb: 1\n", rename), "'team':   [x] # c\nb: 1\n");
}

#[test]
fn a_field_that_moves_takes_its_quotes_and_comments_along() {
    let text = "spec:\n  pool:  # a\n    z: 'x' # b\n    a: yes\n  pod:\n      name: web\n";
    let moved = edited(text, Edit::Move { from: "spec.pool".into(), to: "spec.pod.nodes".into() });
    assert_eq!(moved, "spec:\n  pod:\n      name: web\n      nodes:  # a\n        z: 'x' # b\n        a: yes\n");
}

#[test]
fn nothing_that_an_anchor_shares_is_edited() {
    let text = "a: &shared {k: 1}\nb: *shared\nc: {<<: *shared, own: 1}\nd: &unused {k: 1}\n";
    for field in ["a.k", "b.k", "c.k", "a"] {
        assert_eq!(try_edit(text, &[Edit::set(path(field), 2)]), Some(Err(Obstacle::Anchor)), "{field}");
    }
    for field in ["c.own", "d.k"] {
        assert!(try_edit(text, &[Edit::set(path(field), 2)]).unwrap().is_ok(), "{field}");
    }
}

/// Writes a value in any of the ways that people do, with numbered comments.
struct Typist {
    dice: Dice,
    comments: usize,
}

impl Typist {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.dice.below(choices.len())]
    }

    fn end_of_line(&mut self, margin: &str) -> String {
        self.comments += 1;
        let number = self.comments;
        match self.dice.below(8) {
            0 => format!("  # <{number}>, - é\n"),
            1 => format!("\n\n{margin}# <{number}> -\n"),
            _ => "\n".into(),
        }
    }

    fn string(&mut self, text: &str) -> String {
        match self.dice.below(3) {
            0 if !text.contains('\n') => format!("'{text}'"),
            1 => json!(text).to_string(),
            _ => crate::model::snippet::string(text),
        }
    }

    fn flow(&mut self, value: &Value, margin: &str) -> String {
        let entries: Vec<String> = match value {
            Value::Object(map) => {
                map.iter().map(|(key, value)| format!("{}: {}", self.string(key), self.flow(value, margin))).collect()
            }
            Value::Array(items) => items.iter().map(|item| self.flow(item, margin)).collect(),
            Value::String(text) => return self.string(text),
            _ => return value.to_string(),
        };
        let (open, close) = if value.is_array() { ('[', ']') } else { ('{', '}') };
        if self.dice.below(3) > 0 {
            let padding = self.pick(&["", " "]);
            return format!("{open}{padding}{}{padding}{close}", entries.join(", "));
        }
        let mut text = format!("{open}\n");
        for (position, entry) in entries.iter().enumerate() {
            let comma = if position + 1 < entries.len() { "," } else { self.pick(&["", ","]) };
            text += &format!("{margin}  {entry}{comma}{}", self.end_of_line(margin));
        }
        format!("{text}{margin} {close}")
    }

    /// From after the colon or the dash to the end of the value's last line.
    fn value(&mut self, value: &Value, margin: &str, follows_dash: bool) -> String {
        if let Some(text) = value.as_str().filter(|text| text.ends_with('\n')) {
            return format!(" |\n{margin}   {text}");
        } else if value.is_null() && !follows_dash {
            return self.end_of_line(margin);
        } else if !has_entries(value) || self.dice.below(4) == 0 {
            return format!(" {}{}", self.flow(value, margin), self.end_of_line(margin));
        } else if follows_dash && self.dice.below(5) > 0 {
            return format!(" {}", self.block(value, &format!("{margin}  ")).trim_start());
        }
        let is_flush = value.is_array() && !follows_dash && self.dice.below(2) == 0;
        let inner = format!("{margin}{}", if is_flush { "" } else { self.pick(&["  ", "    "]) });
        self.end_of_line(margin) + &self.block(value, &inner)
    }

    fn block(&mut self, value: &Value, margin: &str) -> String {
        let mut text = String::new();
        for item in value.as_array().into_iter().flatten() {
            text += &format!("{margin}-{}", self.value(item, margin, true));
        }
        for (key, value) in value.as_object().into_iter().flatten() {
            text += &format!("{margin}{}:{}", self.string(key), self.value(value, margin, false));
        }
        text
    }

    fn document(&mut self, object: &Value) -> String {
        let text = match self.dice.below(6) {
            0 => format!("{object:#}\n"),
            1 => object.to_string(),
            _ => format!("# <0>\n{}---\nnext: 1", self.block(object, "")),
        };
        text.replace('\n', self.pick(&["\n", "\n", "\r\n"]))
    }
}

fn key() -> impl Strategy<Value = String> {
    select(&["a", "b", "spec", "x.y/z", "on"][..]).prop_map(String::from)
}

fn value() -> impl Strategy<Value = Value> {
    let scalars =
        [json!(1), json!(true), json!(null), json!("x"), json!("no"), json!("a, #b"), json!("é"), json!("l # 1\n")];
    select(scalars.to_vec()).prop_recursive(4, 30, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::btree_map(key(), inner, 0..4).prop_map(|map| json!(map)),
        ]
    })
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn an_edited_text_reads_as_the_patched_object_and_loses_nothing(
        fields in prop::collection::btree_map(key(), value(), 1..4),
        new_values in prop::collection::vec((key(), value()), 1..3),
        seed: u64,
    ) {
        let mut typist = Typist { dice: Dice::new(seed), comments: 0 };
        let mut object = json!(fields);
        object["kind"] = "Any".into();
        let text = typist.document(&object);
        prop_assert_eq!(&first_document(&text).value, &object, "{}", text);
        let paths = FieldPath::all_in(&json!(fields));
        let mut edits = Vec::new();
        for (key, value) in new_values {
            let path = paths[typist.dice.below(paths.len())].clone();
            edits.push(match typist.dice.below(7) {
                0 => Edit::Set(path, value),
                1 => Edit::Set(path.key(&key), value),
                2 => Edit::Append(path, value),
                3 => Edit::Move { to: path.sibling(&key), from: path },
                4 | 5 => Edit::Move { to: paths[typist.dice.below(paths.len())].key(&key), from: path },
                _ => Edit::Remove(path),
            });
        }
        let Some(edited) = try_edit(&text, &edits) else { return Ok(()) };
        let edited = edited.unwrap_or_else(|obstacle| panic!("{obstacle:?} for {edits:?} on\n{text}"));
        for comment in text.split("# <").skip(1) {
            prop_assert!(edited.contains(&format!("# <{}", comment.lines().next().unwrap())), "{}\ngave\n{}", text, edited);
        }
        let has_bare_break = |text: &str| text.replace("\r\n", "").contains('\n');
        prop_assert!(has_bare_break(&text) || !has_bare_break(&edited), "{:?}", edited);
        prop_assert!(text.contains('\r') || !edited.contains('\r'));
        prop_assert_eq!(text.starts_with('{'), edited.parse::<Value>().is_ok());
    }
}
