//! Edits what is written out in the manifest of a budget, of an operator's resource, or of a workload.

use super::file::File;
use super::{Aim, Proposal};
use crate::model::{Action, Place};
use crate::text::splice::Splice;
use crate::yaml::edit::{self, Address, EditError, Operation};
use crate::yaml::{self, Document};

/// A file's text, split once for all the budgets in it.
pub struct Manifests<'t> {
    documents: Vec<Document<'t>>,
}

/// The file that the edit would be made in, if the object is written there just as it was read.
pub fn file_of<'a>(aim: Aim<'a>) -> Option<&'a str> {
    anchor(aim)?.literal_file()
}

/// A value that is two steps below the object's top, or else the number in an operator's resource.
pub fn anchor<'a>(aim: Aim<'a>) -> Option<&'a Place> {
    let budget = aim.budget;
    match (&aim.edit.action, budget.written_limit()) {
        (Action::Replicas(_), _) => aim.size.map(|(_, place)| place),
        (Action::Create(..) | Action::Delete, _) => None,
        (_, Some(_)) => Some(&budget.limit_at),
        (_, None) => budget.operator.is_none().then_some(&budget.meta.place),
    }
}

impl<'t> Manifests<'t> {
    pub fn new(text: &'t str) -> Self {
        Self {
            documents: yaml::documents(text),
        }
    }

    /// `file` is the one with this text.
    pub fn proposal(&self, file: &File, aim: Aim) -> Result<Proposal, String> {
        Ok(Proposal {
            file: file.clone(),
            splice: self.splice(&[aim]).map_err(|error| error.to_string())?,
            changes: anchor(aim).cloned(),
            how: None,
            setting: None,
        })
    }

    /// Makes some edits of one object. It reads the one document by itself, since the file may have thousands.
    pub fn splice(&self, aims: &[Aim]) -> Result<Splice, EditError> {
        let place = aims
            .first()
            .and_then(|aim| anchor(*aim))
            .ok_or(EditError::NotFound)?;
        let count = self
            .documents
            .partition_point(|document| document.lines_before < place.line);
        let document = self.documents[..count].last().ok_or(EditError::NotFound)?;
        let position = (place.line - document.lines_before, place.column);
        let scalars = edit::scalars(document.text);
        let found = scalars
            .iter()
            .find(|scalar| (scalar.line, scalar.column) == position);
        let address = &found.ok_or(EditError::NotFound)?.address;

        let operations = Vec::from_iter(aims.iter().flat_map(|aim| operations(*aim, address)));
        let text = edit::apply_all(document.text, &operations)?;
        Ok(Splice::between(document.text, &text, document.offset))
    }
}

/// `anchor` is the address of the aim's [`anchor`].
fn operations(aim: Aim, anchor: &Address) -> Vec<(Address, Operation)> {
    let spec = anchor.up(2).at(&["spec"]);
    match (&aim.edit.action, aim.budget.written_limit()) {
        (Action::Limit(new), Some(old)) => {
            let mut operations = vec![(anchor.clone(), Operation::Set(new.amount().to_json()))];
            if new.field() != old.field() {
                operations.push((anchor.clone(), Operation::Rename(new.field().to_owned())));
            }
            operations
        }
        (Action::Selector(new), _) => {
            let list = spec.at(&["selector", "matchExpressions"]);
            let added = new.added_to(aim.budget.selector.as_ref());
            added
                .map(|it| (list.clone(), Operation::Append(it.to_json())))
                .collect()
        }
        _ => {
            let fields = aim.edit.fields().into_iter();
            fields
                .map(|(field, value)| (spec.at(&[field]), Operation::Set(value)))
                .collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Amount, Budget, Edit, Limit, Meta, PolicyApi, Selector};

    fn edited(text: &str, (line, column): (u32, u32), amount: Amount) -> Result<String, EditError> {
        let place = Place {
            line,
            column,
            ..Place::in_file("a.yaml")
        };
        let meta = Meta::new("policy/v1", Budget::KIND, None, "web", place);
        let old = Some(Limit::MinAvailable(Amount::Count(3)));
        let edit = &Edit {
            object: (&meta).into(),
            action: Action::Limit(Limit::MaxUnavailable(amount)),
        };
        let budget = &Budget::new(meta, PolicyApi::V1, old, Selector::default());
        let splice = Manifests::new(text).splice(&[Aim {
            edit,
            budget,
            size: None,
        }])?;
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
