//! Reads an AdmissionReview.
//!
//! The objects stay text until the rest of the request has shown how much of them is needed. An object that cannot be
//! parsed therefore spoils nothing else, and the answer still has the request's uid.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::model::Mask;
use crate::model::text::truncated;
use crate::settings::User;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, expecting = "a JSON object")]
pub struct Review<'a> {
    #[serde(borrow)]
    pub api_version: Cow<'a, str>,
    #[serde(borrow)]
    pub kind: Cow<'a, str>,
    #[serde(borrow)]
    pub request: AdmissionRequest<'a>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, expecting = "a JSON object")]
pub struct AdmissionRequest<'a> {
    #[serde(borrow)]
    pub uid: Cow<'a, str>,
    #[serde(borrow)]
    pub kind: Type<'a>,
    #[serde(borrow)]
    pub resource: Type<'a>,
    pub sub_resource: Option<Cow<'a, str>>,
    pub name: Option<Cow<'a, str>>,
    pub namespace: Option<Cow<'a, str>>,
    #[serde(borrow)]
    pub operation: Cow<'a, str>,
    user_info: Option<UserInfo>,
    #[serde(borrow)]
    object: Option<&'a RawValue>,
    #[serde(borrow)]
    old_object: Option<&'a RawValue>,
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

    pub fn objects(&self, mask: Mask) -> RequestObjects {
        let parse = |object: Option<&RawValue>| mask.parse(object?.get()).ok().filter(Value::is_object);
        RequestObjects { new: parse(self.object), old: parse(self.old_object) }
    }
}

/// A request's new and old object, each `None` if it is absent or unreadable.
#[derive(Debug, Default, PartialEq)]
pub struct RequestObjects {
    pub new: Option<Value>,
    pub old: Option<Value>,
}

impl<'a> Review<'a> {
    /// The error says why the body is no review.
    pub fn parse(body: &'a [u8]) -> Result<Self, String> {
        let body = str::from_utf8(body).map_err(|error| error.to_string())?;
        let review: Self =
            serde_json::from_str(body).map_err(|error| truncated(&error.to_string(), 200).into_owned())?;
        let is_review = review.kind == "AdmissionReview" && review.api_version.starts_with("admission.k8s.io/");
        if !is_review || review.request.uid.is_empty() {
            return Err("it needs that kind, an admission.k8s.io apiVersion and a request with a uid".into());
        }
        Ok(review)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::workload::TEMPLATE;

    const NEW: &str = r#""object": {"spec": {"nodeName": "new", "hostname": "unwanted"}}"#;
    const OLD: &str = r#""oldObject": {"spec": {"nodeName": "old"}}"#;
    const KIND: &str = r#""kind": {"kind": "Pod"}"#;

    fn objects(fields: &[&str]) -> RequestObjects {
        let body = format!(
            r#"{{"request": {{{}, "uid": "\u0075"}}, "kind": "AdmissionReview", "apiVersion": "admission.k8s.io/v1"}}"#,
            fields.join(",")
        );
        let request = Review::parse(body.as_bytes()).unwrap().request;
        assert_eq!(request.uid, "u");
        if request.kind.kind == "Pod" { request.objects(TEMPLATE) } else { RequestObjects::default() }
    }

    fn on(node: &str) -> Option<Value> {
        Some(json!({"spec": {"nodeName": node}}))
    }

    #[test]
    fn the_order_of_fields_does_not_matter() {
        for fields in [[KIND, NEW, OLD], [NEW, KIND, OLD], [OLD, KIND, NEW], [OLD, NEW, KIND]] {
            assert_eq!(objects(&fields), RequestObjects { new: on("new"), old: on("old") }, "{fields:?}");
        }
        assert_eq!(objects(&[NEW, OLD]), RequestObjects::default());
    }

    #[test]
    fn an_unreadable_object_spoils_neither_the_envelope_nor_the_other_object() {
        let deep = format!("{}{}", "[".repeat(500), "]".repeat(500));
        for bad in [deep.as_str(), "1e999", r#""\ud800""#] {
            let new = NEW.replace(r#""new""#, bad);
            let old = OLD.replace(r#""old""#, bad);
            assert_eq!(objects(&[KIND, &new, OLD]), RequestObjects { new: None, old: on("old") });
            assert_eq!(objects(&[KIND, NEW, &old]), RequestObjects { new: on("new"), old: None });
        }
    }
}
