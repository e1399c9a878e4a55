//! Splits a JSON List into the texts of its items, and hands them on as it goes.

use std::fmt;
use std::sync::mpsc::Sender;

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use super::header::HEADER_FIELD;

/// Enough items to be worth waking another thread for.
const BATCH_ITEMS: usize = 1024;

/// The list's own fields.
#[derive(Default)]
pub struct Outline {
    pub api_version: String,
    pub kind: String,
    pub header: Value,
}

/// `None` if the text is not one such list, whatever has been sent by then.
pub fn split<'a>(text: &'a str, batches: Sender<Vec<&'a str>>) -> Option<Outline> {
    let mut json = serde_json::Deserializer::from_str(text);
    let outline = json.deserialize_map(ListVisitor(Some(Items(batches)))).ok()?;
    json.end().ok().map(|()| outline)
}

/// The visitor holds `None` once it has passed the items.
struct ListVisitor<'a>(Option<Items<'a>>);

impl<'a> Visitor<'a> for ListVisitor<'a> {
    type Value = Outline;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a Kubernetes list")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut fields: A) -> Result<Outline, A::Error> {
        let mut outline = Outline::default();
        while let Some(name) = fields.next_key::<String>()? {
            match name.as_str() {
                "apiVersion" => outline.api_version = fields.next_value()?,
                "kind" => outline.kind = fields.next_value()?,
                HEADER_FIELD => outline.header = fields.next_value()?,
                "items" => fields.next_value_seed(self.0.take().ok_or_else(|| Error::duplicate_field("items"))?)?,
                _ => drop(fields.next_value::<IgnoredAny>()?),
            }
        }
        if self.0.is_some() { Err(Error::missing_field("items")) } else { Ok(outline) }
    }
}

struct Items<'a>(Sender<Vec<&'a str>>);

impl<'a> DeserializeSeed<'a> for Items<'a> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'a> Visitor<'a> for Items<'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list's items")
    }

    /// The split goes on when nobody takes the items any more, since the caller still has to know whether this is a list.
    fn visit_seq<A: SeqAccess<'a>>(self, mut items: A) -> Result<(), A::Error> {
        let mut batch = Vec::new();
        while let Some(item) = items.next_element::<&RawValue>()? {
            batch.push(item.get());
            if batch.len() == BATCH_ITEMS {
                let _ = self.0.send(std::mem::take(&mut batch));
            }
        }
        let _ = self.0.send(batch);
        Ok(())
    }
}
