//! A lazy, forgiving view of JSON.
//!
//! Agents change their formats without notice, and most of a transcript's bytes are of no use to us. So
//! nothing is decoded until it is asked for, and a value of an unexpected type reads as absent. Skipping
//! is iterative, so no depth of nesting can overflow the stack.

use std::{borrow::Cow, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::value::RawValue;

/// One undecoded value; empty when absent.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Json<'a>(&'a str);

#[derive(Debug, Default)]
pub(crate) struct Object<'a>(Vec<(Cow<'a, str>, Json<'a>)>);

impl<'a> Json<'a> {
    pub(crate) fn raw(self) -> &'a str {
        self.0
    }

    pub(crate) fn exists(self) -> bool {
        !self.0.is_empty()
    }

    pub(crate) fn is_true(self) -> bool {
        self.0 == "true"
    }

    pub(crate) fn number<T: std::str::FromStr>(self) -> Option<T> {
        self.0.parse().ok()
    }

    pub(crate) fn text(self) -> Option<Cow<'a, str>> {
        self.decode::<Text>('"').map(|text| text.0)
    }

    /// A string's text, or any other value as it was written.
    pub(crate) fn display(self) -> Cow<'a, str> {
        self.text().unwrap_or(Cow::Borrowed(self.0))
    }

    pub(crate) fn object(self) -> Object<'a> {
        self.decode('{').unwrap_or_default()
    }

    pub(crate) fn items(self) -> impl Iterator<Item = Json<'a>> {
        self.decode::<Vec<&RawValue>>('[').into_iter().flatten().map(|item| Json(item.get()))
    }

    pub(crate) fn objects(self) -> impl Iterator<Item = Object<'a>> {
        self.items().map(Json::object)
    }

    fn decode<T: Deserialize<'a>>(self, opening: char) -> Option<T> {
        self.0.starts_with(opening).then(|| serde_json::from_str(self.0).ok())?
    }
}

impl<'a> Object<'a> {
    /// The whole objects that `text` starts with, each with its own text; whatever follows them is ignored.
    pub(crate) fn all_in(text: &'a str) -> impl Iterator<Item = (Self, &'a str)> {
        let mut stream = serde_json::Deserializer::from_str(text).into_iter();
        std::iter::from_fn(move || {
            let start = stream.byte_offset();
            Some((stream.next()?.ok()?, &text[start..stream.byte_offset()]))
        })
    }

    pub(crate) fn parse(text: &'a str) -> Option<Self> {
        Self::all_in(text).next().map(|(object, _)| object)
    }

    /// The fields of an object that is cut short. The one that the cut runs through is last, without a value.
    pub(crate) fn head(text: &'a str) -> Self {
        let mut object = Self::default();
        serde_json::Deserializer::from_str(text).deserialize_map(&mut object).ok();
        object
    }

    pub(crate) fn fields(&self) -> impl Iterator<Item = (&str, Json<'a>)> {
        self.0.iter().map(|(key, value)| (key.as_ref(), *value))
    }

    pub(crate) fn get(&self, key: &str) -> Json<'a> {
        self.fields().find(|(name, _)| *name == key).map(|(_, value)| value).unwrap_or_default()
    }

    /// The value of the first of `keys` that is there and not null.
    pub(crate) fn any(&self, keys: &[&str]) -> Json<'a> {
        keys.iter().map(|key| self.get(key)).find(|value| value.exists() && value.0 != "null").unwrap_or_default()
    }

    /// A string field, or the empty string.
    pub(crate) fn text(&self, key: &str) -> Cow<'a, str> {
        self.get(key).text().unwrap_or_default()
    }

    pub(crate) fn object(&self, key: &str) -> Object<'a> {
        self.get(key).object()
    }
}

impl<'a> Deserialize<'a> for Object<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        let mut object = Self::default();
        deserializer.deserialize_map(&mut object)?;
        Ok(object)
    }
}

impl<'a> Visitor<'a> for &mut Object<'a> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(Text(key)) = map.next_key()? {
            let value = map.next_value::<&RawValue>();
            self.0.push((key, value.as_ref().map(|raw| Json(raw.get())).unwrap_or_default()));
            value?;
        }
        Ok(())
    }
}

/// A string that may hold half a surrogate pair, as JavaScript writes when it cuts an emoji in two.
struct Text<'a>(Cow<'a, str>);

impl<'a> Deserialize<'a> for Text<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_bytes(TextVisitor).map(Text)
    }
}

struct TextVisitor;

impl<'a> Visitor<'a> for TextVisitor {
    type Value = Cow<'a, str>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_borrowed_bytes<E>(self, bytes: &'a [u8]) -> Result<Self::Value, E> {
        Ok(lossy(bytes))
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self::Value, E> {
        Ok(Cow::Owned(lossy(bytes).into_owned()))
    }
}

/// `String::from_utf8_lossy`, but fast on long ASCII.
pub(super) fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode_without_bom_handling(bytes).0
}
