//! Edits a number that is written out in the budget's own manifest.

use std::collections::HashMap;

use super::Proposal;
use super::file::{File, Splice};
use crate::model::{Budget, Limit};
use crate::yaml::edit::{self, Address, EditError, Operation};
use crate::yaml::{self, Document};

/// A file's text, parsed once for all the budgets in it.
pub struct Manifests<'t> {
    documents: Vec<Document<'t>>,
    /// The address of each value, by its line and column.
    addresses: HashMap<(u32, u32), Address>,
}

/// The file that a budget's number is written in, if it is just so.
pub fn file_of(budget: &Budget) -> Option<&str> {
    let is_plain = budget.limit.is_some() && budget.operator.is_none();
    budget.limit_at.literal_file().filter(|_| is_plain)
}

impl<'t> Manifests<'t> {
    pub fn new(text: &'t str) -> Self {
        let scalars = edit::scalars(text).into_iter();
        Self {
            documents: yaml::documents(text),
            addresses: scalars
                .map(|scalar| ((scalar.line, scalar.column), scalar.address))
                .collect(),
        }
    }

    /// `file` is the one with this text.
    pub fn proposal(&self, file: &File, budget: &Budget, limit: Limit) -> Result<Proposal, String> {
        Ok(Proposal {
            file: file.clone(),
            splice: self.splice(budget, limit)?,
            limit: Some(limit),
            changes: Some(budget.limit_at.clone()),
            how: None,
        })
    }

    /// The error says why the number cannot be changed where it is.
    pub fn splice(&self, budget: &Budget, limit: Limit) -> Result<Splice, String> {
        let (Some(old), Some(_)) = (budget.limit, file_of(budget)) else {
            return Err(super::usual_obstacle(budget).to_owned());
        };
        self.replace((budget.limit_at.line, budget.limit_at.column), old, limit)
            .map_err(|error| error.to_string())
    }

    /// It edits the one document by itself, since the file may have thousands.
    fn replace(&self, position: (u32, u32), old: Limit, new: Limit) -> Result<Splice, EditError> {
        let in_file = self.addresses.get(&position).ok_or(EditError::NotFound)?;
        let document = self
            .documents
            .get(in_file.document)
            .ok_or(EditError::NotFound)?;
        let address = Address {
            document: 0,
            steps: in_file.steps.clone(),
        };

        let mut text = edit::apply(
            document.text,
            &address,
            &Operation::Set(new.amount().to_json()),
        )?;
        if new.field() != old.field() {
            text = edit::apply(&text, &address, &Operation::Rename(new.field().to_owned()))?;
        }
        Ok(Splice::between(document.text, &text, document.offset))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Amount;

    fn edited(text: &str, position: (u32, u32), amount: Amount) -> Result<String, EditError> {
        let (old, new) = (
            Limit::MinAvailable(Amount::Count(3)),
            Limit::MaxUnavailable(amount),
        );
        let splice = Manifests::new(text).replace(position, old, new)?;
        Ok(Splice::apply_all(text, [&splice].into_iter()))
    }

    #[test]
    fn style_is_kept() {
        let (one, quarter) = (Amount::Count(1), Amount::Percent(25));
        for (before, position, amount, after) in [
            (
                "\u{feff}a: é\r\n---\r\nminAvailable:  '80%' # why\r\n",
                (3, 16),
                quarter,
                "\u{feff}a: é\r\n---\r\nmaxUnavailable:  '25%' # why\r\n",
            ),
            (
                "minAvailable: \"80%\"\n",
                (1, 15),
                one,
                "maxUnavailable: 1\n",
            ),
            (
                "{\"é\":0,\"minAvailable\":3}",
                (1, 23),
                quarter,
                "{\"é\":0,\"maxUnavailable\":\"25%\"}",
            ),
            (
                "s: {minAvailable: 3, b: 1}",
                (1, 19),
                quarter,
                "s: {maxUnavailable: 25%, b: 1}",
            ),
            (
                "a: {{ .x }} y\n---\nminAvailable: 3\n",
                (3, 15),
                one,
                "a: {{ .x }} y\n---\nmaxUnavailable: 1\n",
            ),
        ] {
            assert_eq!(edited(before, position, amount).as_deref(), Ok(after));
        }
    }

    #[test]
    fn a_value_that_others_share_is_refused() {
        for (text, position) in [
            ("minAvailable: &n 3\nreplicas: *n", (1, 18)),
            ("replicas: &n 3\nminAvailable: *n", (2, 15)),
            ("a: &s {minAvailable: 3}\nb: *s", (1, 22)),
            ("minAvailable: 2\nminAvailable: 3", (2, 15)),
        ] {
            let result = edited(text, position, Amount::Count(1));
            assert!(
                matches!(result, Err(EditError::NotLiteral | EditError::ChangesMore)),
                "{text}: {result:?}"
            );
        }
    }
}
