//! Fills in minijinja templates, which users may write, in bounded time.

use std::sync::LazyLock;

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, UndefinedBehavior, Value};

static ENGINE: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut engine = Environment::new();
    // A resource may leave out a whole section, and `default` must still get its turn.
    engine.set_undefined_behavior(UndefinedBehavior::Chainable);
    if let Ok(syntax) =
        SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true).build()
    {
        engine.set_syntax(syntax);
    }
    engine.set_fuel(Some(20_000_000));
    engine.add_filter("yaml", |text: String| crate::yaml::quote(&text).into_owned());
    engine.add_filter("markdown", |text: String| crate::words::markdown(&text));
    engine
});

pub fn context(data: &impl serde::Serialize) -> Value {
    Value::from(minijinja::value::Serde(data))
}

pub fn render(template: &str, context: &Value) -> Result<String, String> {
    ENGINE.render_str(template, context.clone()).map_err(|error| describe(&error))
}

/// Whether the template compiles.
pub fn check(template: &str) -> Result<(), String> {
    ENGINE.template_from_str(template).map(drop).map_err(|error| describe(&error))
}

/// The first variable that a template uses, other than those that it will be given.
pub fn unknown_variable(template: &str, given: &[&str]) -> Option<String> {
    let used = ENGINE.template_from_str(template).ok()?.undeclared_variables(false);
    used.into_iter()
        .filter(|name| !given.contains(&name.as_str()) && ENGINE.globals().all(|(global, _)| global != name))
        .min()
}

fn describe(error: &minijinja::Error) -> String {
    let detail = error.detail().map(|detail| format!(": {detail}")).unwrap_or_default();
    format!("the template fails at its line {}: {}{detail}", error.line().unwrap_or(1), error.kind())
}
