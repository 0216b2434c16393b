//! A change to one file. The diff, the work tree and the commit are all made from the same list of them.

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
    /// One line for each budget that it touches, such as "shop/web: minAvailable 2 → 3, replicas 3 → 4".
    /// None for a file that only follows from the others.
    pub why: Vec<String>,
}

impl Change {
    /// `None` if the file already says that. A checkout's CRLF line ends are no difference.
    pub fn to(path: &str, before: Option<&str>, after: String) -> Option<Self> {
        let content = match before {
            None => Content::Create(after),
            Some(before) if before == after || before.replace("\r\n", "\n") == after => return None,
            Some(before) => Content::Update { before: before.to_owned(), after },
        };
        Some(Self { path: path.to_owned(), content, why: Vec::new() })
    }

    pub fn delete(path: &str, before: &str) -> Self {
        Self { path: path.to_owned(), content: Content::Delete(before.to_owned()), why: Vec::new() }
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

    pub fn action(&self) -> &'static str {
        match self.content {
            Content::Create(_) => "create",
            Content::Update { .. } => "update",
            Content::Delete(_) => "delete",
        }
    }
}

/// "2 to create, 1 to delete", counting budgets; `verbs` gives the words for create, update and delete.
pub fn tally<'a>(changes: impl Iterator<Item = &'a Change> + Clone, verbs: [&str; 3]) -> String {
    let count = |action: &str| {
        changes.clone().filter(|change| change.action() == action).map(|change| change.why.len()).sum::<usize>()
    };
    let counts = ["create", "update", "delete"].map(count);
    let parts: Vec<_> =
        counts.iter().zip(verbs).filter(|(count, _)| **count > 0).map(|(count, verb)| (*count, verb)).collect();
    let part = |(index, (count, verb)): (usize, (usize, &str))| match index {
        0 => format!("{} {verb}", crate::words::count(count, "budget")),
        _ => format!("{count} {verb}"),
    };
    match changes.count() {
        0 => "no changes".to_owned(),
        files if parts.is_empty() => format!("{} {}", crate::words::count(files, "file"), verbs[1]),
        _ => parts.into_iter().enumerate().map(part).collect::<Vec<_>>().join(", "),
    }
}
