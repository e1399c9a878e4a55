//! Reads an AdmissionReview.
//!
//! The API server says what an object is before it sends it, so one pass can parse just as much of it as is wanted.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::cluster::kinds::node;
use crate::model::mask::{Mask, Text};
use crate::model::metadata::WHOLE;
use crate::model::text::truncated;
use crate::model::workload::{TEMPLATE, WORKLOAD};
use crate::settings::User;

#[derive(Default)]
pub struct Review<'a> {
    pub api_version: Cow<'a, str>,
    pub kind: Cow<'a, str>,
    pub request: AdmissionRequest<'a>,
}

/// All of a request but its objects.
#[derive(Default)]
pub struct AdmissionRequest<'a> {
    pub uid: Cow<'a, str>,
    pub kind: Type<'a>,
    pub resource: Type<'a>,
    pub sub_resource: Option<Cow<'a, str>>,
    pub name: Option<Cow<'a, str>>,
    pub namespace: Option<Cow<'a, str>>,
    pub operation: Cow<'a, str>,
    user_info: Option<UserInfo>,
}

/// A kind or a resource.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Type<'a> {
    #[serde(borrow)]
    pub group: Cow<'a, str>,
    #[serde(borrow)]
    pub version: Cow<'a, str>,
    #[serde(borrow, alias = "resource")]
    pub kind: Cow<'a, str>,
}

#[derive(Default, Deserialize)]
struct UserInfo {
    username: Option<String>,
    groups: Option<Vec<String>>,
}

impl AdmissionRequest<'_> {
    pub fn user(&self) -> User<'_> {
        let info = self.user_info.as_ref();
        User {
            name: info.and_then(|info| info.username.as_deref()).unwrap_or_default(),
            groups: info.and_then(|info| info.groups.as_deref()).unwrap_or_default(),
        }
    }

    pub fn namespace_name(&self) -> &str {
        self.namespace.as_deref().filter(|name| !name.is_empty()).unwrap_or("default")
    }
}

/// Each is `None` if it is absent, unwanted or unreadable.
#[derive(Debug, Default, PartialEq)]
pub struct Objects {
    pub new: Option<Value>,
    pub old: Option<Value>,
}

/// How much of a request's objects is parsed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    Nothing,
    Pod,
    Workload,
    Node,
    Whole,
}

impl Extent {
    fn mask(self) -> Mask {
        match self {
            Self::Nothing => Mask::Nothing,
            Self::Pod => TEMPLATE,
            Self::Workload => WORKLOAD,
            Self::Node => node::KIND.mask,
            Self::Whole => WHOLE,
        }
    }
}

type Wanted<'w> = &'w dyn Fn(&AdmissionRequest) -> Extent;

impl<'a> Review<'a> {
    pub fn parse(body: &'a [u8], wanted: Wanted) -> Result<(Self, Objects), String> {
        let body = str::from_utf8(body).map_err(|error| error.to_string())?;
        let (review, objects) = Pass::over(body, wanted)
            .ok()
            .filter(|pass| pass.extents.into_iter().flatten().all(|extent| extent == wanted(&pass.review.request)))
            .map_or_else(|| piece_by_piece(body, wanted), |pass| Ok((pass.review, pass.objects)))
            .map_err(|error| truncated(&error.to_string(), 200).into_owned())?;
        let is_review = review.kind == "AdmissionReview"
            && review.api_version.starts_with("admission.k8s.io/")
            && !review.request.uid.is_empty();
        if is_review {
            Ok((review, objects))
        } else {
            Err("it needs that kind, an admission.k8s.io apiVersion and a request with a uid".into())
        }
    }
}

/// For fields in another order, and for an object that cannot be parsed, which still gets an answer with its uid.
fn piece_by_piece<'a>(body: &'a str, wanted: Wanted) -> serde_json::Result<(Review<'a>, Objects)> {
    #[derive(Deserialize)]
    struct Outline<T> {
        request: T,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Unparsed<'a> {
        #[serde(borrow)]
        object: Option<&'a RawValue>,
        #[serde(borrow)]
        old_object: Option<&'a RawValue>,
    }
    let review = Pass::over(body, &|_| Extent::Nothing)?.review;
    let extent = wanted(&review.request);
    if extent == Extent::Nothing {
        return Ok((review, Objects::default()));
    }
    let Outline::<Unparsed> { request } = serde_json::from_str(body)?;
    let parse = |raw: Option<&RawValue>| extent.mask().parse(raw?.get()).ok().filter(Value::is_object);
    Ok((review, Objects { new: parse(request.object), old: parse(request.old_object) }))
}

struct Pass<'a, 'w> {
    wanted: Wanted<'w>,
    review: Review<'a>,
    objects: Objects,
    /// What seemed wanted when the new object came, and the old.
    extents: [Option<Extent>; 2],
}

impl<'a, 'w> Pass<'a, 'w> {
    fn over(body: &'a str, wanted: Wanted<'w>) -> serde_json::Result<Self> {
        let mut pass = Self { wanted, review: Review::default(), objects: Objects::default(), extents: [None; 2] };
        let mut json = serde_json::Deserializer::from_str(body);
        Fields { pass: &mut pass, is_of_request: false }.deserialize(&mut json)?;
        json.end()?;
        Ok(pass)
    }

    fn object<A: MapAccess<'a>>(&mut self, index: usize, fields: &mut A) -> Result<Option<Value>, A::Error> {
        match *self.extents[index].insert((self.wanted)(&self.review.request)) {
            Extent::Nothing => fields.next_value::<IgnoredAny>().map(|_| None),
            extent => fields.next_value_seed(extent.mask()).map(|value| Some(value).filter(Value::is_object)),
        }
    }
}

/// The fields of the review, or of the request inside it.
struct Fields<'p, 'a, 'w> {
    pass: &'p mut Pass<'a, 'w>,
    is_of_request: bool,
}

impl<'a> DeserializeSeed<'a> for Fields<'_, 'a, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'a> Visitor<'a> for Fields<'_, 'a, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut fields: A) -> Result<(), A::Error> {
        let Self { pass, is_of_request } = self;
        let text = |fields: &mut A| fields.next_value().map(|Text(text)| text);
        let optional = |fields: &mut A| fields.next_value().map(|text: Option<Text>| text.map(|text| text.0));
        while let Some(Text(name)) = fields.next_key()? {
            let request = &mut pass.review.request;
            match (is_of_request, &*name) {
                (false, "apiVersion") => pass.review.api_version = text(&mut fields)?,
                (false, "kind") => pass.review.kind = text(&mut fields)?,
                (false, "request") => fields.next_value_seed(Fields { pass, is_of_request: true })?,
                (true, "uid") => request.uid = text(&mut fields)?,
                (true, "kind") => request.kind = fields.next_value()?,
                (true, "resource") => request.resource = fields.next_value()?,
                (true, "subResource") => request.sub_resource = optional(&mut fields)?,
                (true, "name") => request.name = optional(&mut fields)?,
                (true, "namespace") => request.namespace = optional(&mut fields)?,
                (true, "operation") => request.operation = text(&mut fields)?,
                (true, "userInfo") => request.user_info = fields.next_value()?,
                (true, "object") => pass.objects.new = pass.object(0, &mut fields)?,
                (true, "oldObject") => pass.objects.old = pass.object(1, &mut fields)?,
                _ => drop(fields.next_value::<IgnoredAny>()?),
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const NEW: &str = r#""object": {"spec": {"nodeName": "new", "hostname": "unwanted"}}"#;
    const OLD: &str = r#""oldObject": {"spec": {"nodeName": "old"}}"#;
    const KIND: &str = r#""kind": {"kind": "Pod"}"#;

    fn objects(fields: &[&str]) -> Objects {
        let body = format!(
            r#"{{"request": {{{}, "uid": "\u0075"}}, "kind": "AdmissionReview", "apiVersion": "admission.k8s.io/v1"}}"#,
            fields.join(",")
        );
        let wanted =
            |request: &AdmissionRequest| if request.kind.kind == "Pod" { Extent::Pod } else { Extent::Nothing };
        let (review, objects) = Review::parse(body.as_bytes(), &wanted).unwrap();
        assert_eq!(review.request.uid, "u");
        objects
    }

    fn on(node: &str) -> Option<Value> {
        Some(json!({"spec": {"nodeName": node}}))
    }

    #[test]
    fn the_order_of_fields_does_not_matter() {
        for fields in [[KIND, NEW, OLD], [NEW, KIND, OLD], [OLD, KIND, NEW], [OLD, NEW, KIND]] {
            assert_eq!(objects(&fields), Objects { new: on("new"), old: on("old") }, "{fields:?}");
        }
        assert_eq!(objects(&[NEW, OLD]), Objects::default());
    }

    #[test]
    fn an_unreadable_object_spoils_neither_the_envelope_nor_the_other_object() {
        let deep = format!("{}{}", "[".repeat(500), "]".repeat(500));
        for bad in [deep.as_str(), "1e999", r#""\ud800""#] {
            let new = NEW.replace(r#""new""#, bad);
            let old = OLD.replace(r#""old""#, bad);
            assert_eq!(objects(&[KIND, &new, OLD]), Objects { new: None, old: on("old") });
            assert_eq!(objects(&[KIND, NEW, &old]), Objects { new: on("new"), old: None });
        }
    }
}
