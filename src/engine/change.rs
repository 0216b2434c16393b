//! A change to one file. The diff, the work tree and the commit are all made from one list of them.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::text::splice::Splice;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    Create(String),
    Update { before: String, after: String },
    Delete(String),
}

#[derive(Clone, Debug)]
pub struct Change {
    pub path: String,
    pub content: Content,
    /// One line for each budget that it touches: "shop/web: minAvailable 2 → 3, replicas 3 → 4".
    /// A file that only follows from the others, such as the kustomization, has none.
    pub reasons: Vec<String>,
    /// Whether it edits a file that a person wrote.
    pub is_edit: bool,
    /// If so, its parts by their owners. Those merge in any order.
    pub shares: BTreeMap<Option<Arc<str>>, Share>,
}

/// The part of an edited file that is one owner's to review, or nobody's in particular.
#[derive(Clone, Debug, Default)]
pub struct Share {
    pub splices: Vec<Splice>,
    pub reasons: Vec<String>,
    /// Those of the reasons that end in a cost.
    pub costly: Vec<String>,
    /// The budgets that then allow a drain.
    pub unblocked: Vec<String>,
    /// Each owner and budget whose edit is in nobody's part, because it cannot be merged by itself.
    pub not_split: Vec<(Arc<str>, String)>,
}

impl Change {
    /// `None` if the file says that already. CRLF line ends, which a checkout on Windows may have,
    /// are no difference.
    pub fn to(path: &str, before: Option<&str>, after: String) -> Option<Self> {
        let content = match before {
            None => Content::Create(after),
            Some(before) if before == after || before.replace("\r\n", "\n") == after => {
                return None;
            }
            Some(before) => Content::Update {
                before: before.to_owned(),
                after,
            },
        };
        Some(Self {
            path: path.to_owned(),
            content,
            reasons: Vec::new(),
            is_edit: false,
            shares: BTreeMap::new(),
        })
    }

    pub fn delete(path: &str, before: &str) -> Self {
        Self {
            path: path.to_owned(),
            content: Content::Delete(before.to_owned()),
            reasons: Vec::new(),
            is_edit: false,
            shares: BTreeMap::new(),
        }
    }

    pub fn because(self, reasons: Vec<String>) -> Self {
        Self { reasons, ..self }
    }

    /// The reasons that say what is given up.
    pub fn costs(&self) -> impl Iterator<Item = &String> {
        self.shares.values().flat_map(|share| &share.costly)
    }

    /// The part of it that is for the owners who are wanted. A generated file has no owner.
    pub fn part_for(&self, is_wanted: impl Fn(Option<&str>) -> bool) -> Option<Self> {
        let (Some(before), true) = (self.before(), self.is_edit) else {
            return is_wanted(None).then(|| self.clone());
        };
        let wanted = self
            .shares
            .iter()
            .filter(|(owner, _)| is_wanted(owner.as_deref()));
        let shares =
            BTreeMap::from_iter(wanted.map(|(owner, share)| (owner.clone(), share.clone())));
        if shares.is_empty() {
            return None;
        }
        let after = Splice::apply_all(before, shares.values().flat_map(|share| &share.splices));
        Some(Self {
            reasons: shares
                .values()
                .flat_map(|share| share.reasons.clone())
                .collect(),
            is_edit: true,
            shares,
            ..Self::to(&self.path, Some(before), after)?
        })
    }

    pub fn before(&self) -> Option<&str> {
        match &self.content {
            Content::Create(_) => None,
            Content::Update { before, .. } | Content::Delete(before) => Some(before),
        }
    }

    pub fn after(&self) -> Option<&str> {
        match &self.content {
            Content::Create(after) | Content::Update { after, .. } => Some(after),
            Content::Delete(_) => None,
        }
    }

    /// Whether a cluster would see no difference.
    pub fn touches_only_comments(&self) -> bool {
        match &self.content {
            Content::Update { before, after } => content_lines(before).eq(content_lines(after)),
            _ => false,
        }
    }

    pub fn action(&self) -> &'static str {
        match self.content {
            Content::Create(_) => "create",
            Content::Update { .. } => "update",
            Content::Delete(_) => "delete",
        }
    }
}

fn content_lines(text: &str) -> impl Iterator<Item = &str> {
    let lines = text
        .trim_start_matches('\u{feff}')
        .lines()
        .map(str::trim_end);
    lines.filter(|line| !matches!(*line, "" | "---") && !line.trim_start().starts_with('#'))
}
