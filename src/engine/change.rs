//! A change to one file. The diff, the work tree and the commit are all made from one list of them.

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
        })
    }

    pub fn delete(path: &str, before: &str) -> Self {
        Self {
            path: path.to_owned(),
            content: Content::Delete(before.to_owned()),
            reasons: Vec::new(),
            is_edit: false,
        }
    }

    pub fn because(self, reasons: Vec<String>) -> Self {
        Self { reasons, ..self }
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
