//! Fills in minijinja templates, which users may write, in bounded time.

use std::str::FromStr;
use std::sync::LazyLock;

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, UndefinedBehavior, Value};

use super::escape;
use super::keyword::deserialize_from_str;
use crate::yaml;

/// How many instructions a template may run before it is stopped.
const FUEL: u64 = 20_000_000;

static ENGINE: LazyLock<Environment<'static>> = LazyLock::new(new_engine);

fn new_engine() -> Environment<'static> {
    let mut engine = Environment::new();
    engine.set_fuel(Some(FUEL));
    // A resource may leave out a whole section. `spec.a.b | default(1)` must then give the
    // default, and not fail because `spec.a` is undefined.
    engine.set_undefined_behavior(UndefinedBehavior::Chainable);

    let syntax = SyntaxConfig::builder()
        .trim_blocks(true)
        .lstrip_blocks(true)
        .keep_trailing_newline(true)
        .build();
    if let Ok(syntax) = syntax {
        engine.set_syntax(syntax);
    }

    engine.add_filter("yaml", |text: String| yaml::quote(&text).into_owned());
    engine.add_filter("markdown", |text: String| escape::markdown(&text));
    engine
}

/// The fields of `data`, as the variables for [`render`].
pub fn context(data: &impl serde::Serialize) -> Value {
    Value::from(minijinja::value::Serde(data))
}

pub fn render(template: &str, context: &Value) -> Result<String, String> {
    ENGINE
        .render_str(template, context.clone())
        .map_err(|error| describe(&error))
}

/// The value of a template that is one `{{ expression }}`, and the trimmed text of any other.
pub fn evaluate(template: &str, context: &Value) -> Result<Value, String> {
    let inside = template
        .trim()
        .strip_prefix("{{")
        .and_then(|it| it.strip_suffix("}}"));
    match inside
        .filter(|it| !it.contains("{{"))
        .and_then(|it| ENGINE.compile_expression(it).ok())
    {
        Some(expression) => expression
            .eval(context.clone())
            .map_err(|error| describe(&error)),
        None => Ok(render(template, context)?.trim().into()),
    }
}

/// The text `false`, which a template with more than one expression gives, is not.
pub fn is_true(value: &Value) -> bool {
    value.is_true() && !value.to_string().eq_ignore_ascii_case("false")
}

/// Checks that the template compiles.
pub fn check(template: &str) -> Result<(), String> {
    match ENGINE.template_from_str(template) {
        Ok(_) => Ok(()),
        Err(error) => Err(describe(&error)),
    }
}

/// A variable that the template uses but will not be `given`. Of several, it is the first in
/// alphabetical order.
pub fn unknown_variable(template: &str, given: &[&str]) -> Option<String> {
    let template = ENGINE.template_from_str(template).ok()?;
    template
        .undeclared_variables(false)
        .into_iter()
        .filter(|name| !given.contains(&name.as_str()) && !is_built_in(name))
        .min()
}

fn is_built_in(name: &str) -> bool {
    ENGINE.globals().any(|(global, _)| global == name)
}

fn describe(error: &minijinja::Error) -> String {
    let line = error.line().unwrap_or(1);
    let summary = format!("the template fails at its line {line}: {}", error.kind());
    match error.detail() {
        Some(detail) => format!("{summary}: {detail}"),
        None => summary,
    }
}

/// A minijinja template that compiles.
#[derive(Clone, Debug)]
pub struct Template(pub String);

impl Template {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Template {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        check(text)?;
        Ok(Self(text.to_owned()))
    }
}

deserialize_from_str!(Template, { "type": ["string", "integer", "boolean"] });
