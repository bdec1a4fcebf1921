//! What each tool in `tools.json` does with its arguments.

use anyhow::{Context, bail, ensure};
use rmcp::model::{JsonObject, Tool};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::draft::Draft;
use crate::{
    decide::{
        ask_one, computer_use,
        gate::{Gate, Signals},
        questions,
    },
    judge::{self, Judge},
    settings::Settings,
};

pub(super) struct Tools {
    settings: Settings,
    /// The error says how to get a model.
    judge: anyhow::Result<Box<dyn Judge>>,
}

/// A worked example: a call of another tool.
#[derive(Deserialize)]
struct Recipe {
    id: String,
    title: String,
    tool: String,
    arguments: Value,
}

impl Tools {
    pub(super) fn new(settings: Settings) -> Self {
        Self { judge: judge::require(&settings), settings }
    }

    pub(super) fn call(&self, tool: &Tool, mut arguments: JsonObject) -> anyhow::Result<Value> {
        let schema = Value::Object((*tool.input_schema).clone());
        refuse_unknown(&arguments, &schema, &format!("an argument of {}", tool.name))?;
        for (id, question) in arguments.get("questions").and_then(Value::as_object).into_iter().flatten() {
            let (fields, schema) = (question.as_object(), &schema["properties"]["questions"]["additionalProperties"]);
            fields
                .map_or(Ok(()), |fields| refuse_unknown(fields, schema, &format!("a field of the question `{id}`")))?;
        }
        arguments.retain(|_, value| !value.is_null());
        self.check_backend(arguments.get("backend"))?;
        self.run(&tool.name, &Value::Object(arguments))
    }

    fn run(&self, tool: &str, arguments: &Value) -> anyhow::Result<Value> {
        let mut result = match tool {
            "jev_gate" => {
                let answers: Signals = parse(&arguments["answers"]).context("cannot read `answers`")?;
                return Ok(json!(parse::<Gate>(arguments)?.decide(&answers)?));
            }
            "jev_decide" => self.decide(arguments)?,
            "jev_computer_use" => json!(computer_use::next_step(self.judge()?, &parse(arguments)?)?),
            "jev_recipe" => self.recipe(&arguments["id"])?,
            "verify_claims" => json!(parse::<Draft>(arguments)?.check(self.judge.as_deref().ok(), &self.settings)?),
            _ => bail!("there is no tool `{tool}`"),
        };
        result["backend"] = json!(self.settings.backend);
        Ok(result)
    }

    fn decide(&self, arguments: &Value) -> anyhow::Result<Value> {
        let (judge, request) = (self.judge()?, parse(arguments)?);
        if !parse::<Option<bool>>(&arguments["gate"]).context("cannot read `gate`")?.unwrap_or(true) {
            return Ok(json!(ask_one(judge, &request, None)?));
        }
        let (response, decision) = questions::answer_and_gate(judge, request, &parse(arguments)?)?;
        let mut result = json!(response);
        result["gate"] = json!(decision);
        Ok(result)
    }

    fn recipe(&self, id: &Value) -> anyhow::Result<Value> {
        let recipes: Vec<Recipe> = serde_json::from_str(include_str!("recipes.json"))?;
        let Some(recipe) = recipes.iter().find(|recipe| *id == recipe.id) else {
            let ids: Vec<&str> = recipes.iter().map(|recipe| recipe.id.as_str()).collect();
            bail!("there is no recipe {id}; `id` takes: {}", ids.join(", "));
        };
        let mut result = self.run(&recipe.tool, &recipe.arguments)?;
        result["recipe"] = json!(recipe.id);
        result["title"] = json!(recipe.title);
        result["call"] = json!({"tool": recipe.tool, "arguments": recipe.arguments});
        Ok(result)
    }

    fn judge(&self) -> anyhow::Result<&dyn Judge> {
        self.judge.as_deref().map_err(|error| anyhow::anyhow!("{error:#}"))
    }

    /// Only the user decides where text is sent, so a call may name the backend but not change it.
    fn check_backend(&self, wanted: Option<&Value>) -> anyhow::Result<()> {
        let Some(wanted) = wanted.filter(|wanted| *wanted != "auto") else { return Ok(()) };
        self.judge()?;
        let in_use = json!(self.settings.backend);
        ensure!(
            *wanted == in_use,
            "the backend {wanted} is not available: the user chose {in_use} with VERIFIER_BACKEND. Leave `backend` out"
        );
        Ok(())
    }
}

/// A misspelt name would otherwise switch a check off unseen, or leave the judge without its question.
fn refuse_unknown(given: &JsonObject, schema: &Value, what: &str) -> anyhow::Result<()> {
    let known = schema["properties"].as_object().context("the tool has no schema")?;
    if let Some(unknown) = given.keys().find(|name| !known.contains_key(*name)) {
        let known: Vec<&str> = known.keys().map(String::as_str).collect();
        bail!("`{unknown}` is not {what}, which takes: {}", known.join(", "));
    }
    Ok(())
}

fn parse<T: DeserializeOwned>(value: &Value) -> serde_json::Result<T> {
    T::deserialize(value)
}
