//! A state and the typed questions asked of it.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize, Serializer, ser::SerializeMap};
use serde_json::value::RawValue;

use super::Content;

const MAX_OPTIONS: usize = 255;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    pub state: Content,
    /// The ids never reach the model.
    #[serde(deserialize_with = "at_least_one")]
    pub questions: IndexMap<String, Question>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "WireQuestion")]
pub struct Question {
    pub instructions: Content,
    pub criteria: Criteria,
}

/// A question's type, with the descriptions of its options.
#[derive(Clone, Debug, PartialEq)]
pub enum Criteria {
    Noul { yes: Content, no: Content },
    Choice(IndexMap<String, Content>),
    Score(Vec<Content>),
}

impl Request {
    pub fn new(state: impl Into<Content>, questions: impl IntoIterator<Item = (String, Question)>) -> Self {
        Self { model: None, state: state.into(), questions: questions.into_iter().collect() }
    }
}

impl Question {
    /// A yes-or-no question whose sides need no description.
    pub fn noul(instructions: impl Into<Content>) -> Self {
        let criteria = Criteria::Noul { yes: Content::default(), no: Content::default() };
        Self { instructions: instructions.into(), criteria }
    }

    /// A choice among options given as name and description.
    pub fn choice<'a>(instructions: impl Into<Content>, options: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let options = options.into_iter().map(|(name, about)| (name.to_owned(), about.into())).collect();
        Self { instructions: instructions.into(), criteria: Criteria::Choice(options) }
    }

    /// Each option as the model reads it, in the order of its probabilities.
    pub fn options(&self) -> Vec<String> {
        let labelled = |name: &str, about: &Content| {
            if about.is_blank() { name.to_owned() } else { format!("{name}: {}", about.text()) }
        };
        match &self.criteria {
            Criteria::Noul { yes, no } => vec![labelled("no", no), labelled("yes", yes)],
            Criteria::Choice(options) => options.iter().map(|(name, about)| labelled(name, about)).collect(),
            Criteria::Score(levels) => levels.iter().map(|level| level.text().to_owned()).collect(),
        }
    }
}

fn at_least_one<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<IndexMap<String, Question>, D::Error> {
    let questions = IndexMap::deserialize(deserializer)?;
    if questions.is_empty() {
        return Err(serde::de::Error::custom("`questions` needs at least one question"));
    }
    Ok(questions)
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Noul,
    Choice,
    Score,
}

#[derive(Deserialize)]
struct WireQuestion {
    r#type: Kind,
    #[serde(default)]
    instructions: Content,
    #[serde(default)]
    criteria: Box<RawValue>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Sides {
    r#true: Content,
    r#false: Content,
}

impl TryFrom<WireQuestion> for Question {
    type Error = String;

    fn try_from(wire: WireQuestion) -> Result<Self, String> {
        fn parse<'a, T: Deserialize<'a>>(json: &'a RawValue, expected: &str) -> Result<T, String> {
            serde_json::from_str(json.get()).map_err(|error| format!("`criteria` must be {expected} ({error})"))
        }
        let criteria = match wire.r#type {
            Kind::Noul => {
                let sides: Option<Sides> = parse(&wire.criteria, "an object with `true` and `false`")?;
                let Sides { r#true: yes, r#false: no } = sides.unwrap_or_default();
                Criteria::Noul { yes, no }
            }
            Kind::Choice => Criteria::Choice(parse(&wire.criteria, "an object of option names for a choice")?),
            Kind::Score => Criteria::Score(parse(&wire.criteria, "a list of levels for a score")?),
        };
        let question = Self { instructions: wire.instructions, criteria };
        match question.options().len() {
            1..=MAX_OPTIONS => Ok(question),
            count => Err(format!("`criteria` has {count} options; a question takes 1 to {MAX_OPTIONS}")),
        }
    }
}

impl Serialize for Question {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        let kind = match self.criteria {
            Criteria::Noul { .. } => Kind::Noul,
            Criteria::Choice(_) => Kind::Choice,
            Criteria::Score(_) => Kind::Score,
        };
        map.serialize_entry("type", &kind)?;
        if !self.instructions.is_null() {
            map.serialize_entry("instructions", &self.instructions)?;
        }
        match &self.criteria {
            Criteria::Noul { yes, no } if yes.is_null() && no.is_null() => {}
            Criteria::Noul { yes, no } => {
                map.serialize_entry("criteria", &Sides { r#true: yes.clone(), r#false: no.clone() })?;
            }
            Criteria::Choice(options) => map.serialize_entry("criteria", options)?,
            Criteria::Score(levels) => map.serialize_entry("criteria", levels)?,
        }
        map.end()
    }
}
