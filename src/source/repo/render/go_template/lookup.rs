//! Fills a template that only inserts parameters, which most do.

use serde_json::Value;

use super::Dialect;
use crate::source::repo::render::template_syntax::{Piece, pieces};

/// `None` if the template does anything else, or if a parameter is missing or is not text.
pub fn fill(template: &str, dialect: Dialect, parameters: &Value) -> Option<String> {
    let mut filled = String::new();
    for piece in pieces(template, dialect.delimiters()) {
        match piece {
            Piece::Text(text) => filled += text,
            Piece::Action(mut words) => {
                words.retain(|word| *word != " ");
                filled += evaluate(&words, dialect, parameters)?.as_str()?;
            }
            Piece::Unclosed(_) => return None,
        }
    }
    Some(filled)
}

fn evaluate<'p>(words: &[&str], dialect: Dialect, parameters: &'p Value) -> Option<&'p Value> {
    let field = |chain: &str| {
        let keys = match dialect {
            Dialect::ResourceSet => Some(chain).filter(|it| it.starts_with("inputs.")),
            _ => chain.strip_prefix('.'),
        };
        keys?.split('.').try_fold(parameters, Value::get)
    };
    match words {
        [chain] => field(chain),
        ["index", chain, position] => field(chain)?.get(position.parse::<usize>().ok()?),
        _ => None,
    }
}
