//! A part of the input that pdbops could not read or cannot see.

use std::sync::Arc;

use super::{Doubt, DoubtCause, Lineage, Place, RootName, Str, Subject};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GapKind {
    /// It should have been readable, and was not. Nothing is changed within its reach.
    Unreadable,
    /// It cannot be seen from here, such as a remote chart without `--remote`.
    NotVisible,
    /// So little of an object that it may be a patch. In a repo with kustomizations it is taken for
    /// one that nothing uses. Anywhere else it becomes `Unreadable`.
    Partial,
    /// It was not read, but can hold nothing that bears on evictions. Only `inject`, which must pass
    /// it on, cares.
    Irrelevant,
}

/// Why something was not read. Code branches on this, and never on a gap's message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cause {
    /// A manifest does not parse, or the API server would reject it.
    InvalidManifest,
    /// An annotation or `pdbops.yaml` asks for something that cannot be done.
    InvalidSetting,
    /// A file or directory cannot be opened or written.
    FileAccess,
    /// A path that something names is not in the checkout.
    MissingPath,
    Encrypted,
    /// It holds a template action or a variable, or takes values that are not in the repo.
    UnknownValue,
    /// It is a remote chart, base or repository, and `--remote` would fetch it.
    NotFetched,
    /// It was to be fetched, and that failed.
    FetchFailed,
    /// It takes a plugin, Jsonnet or the like, which pdbops never runs.
    NotSupported,
    /// A Flux or Argo CD object, or a helmfile's release, leads somewhere that the repo cannot tell.
    NotFollowed,
    /// It is a custom resource that makes pods, and nothing says which.
    UnknownKind,
    /// Nothing says how this chart is installed.
    UnnamedChart,
    /// kustomize, helm or another program ran, and failed.
    ProgramFailed,
    /// It was killed, crashed or ran out of time, which says nothing about its input.
    ProgramStopped,
    /// This program is not installed. That is reported once for the run, and not for each source.
    MissingProgram(&'static str),
    /// The API server refused a request or failed, or a dump lacks what it would have answered.
    ClusterRequest,
}

/// Which objects a gap may hide.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Those of any namespace, unless a deployer turns out to force one on them.
    Unknown,
    /// Flux or Argo CD objects, which deploy to any namespace, whichever they are put in.
    Everywhere,
    /// Probably those of this namespace. But it is only their default, as the destination of an
    /// Application is, and they may name any other.
    MostlyIn(Str),
    OnlyIn(Str),
    /// None. The gap is about one value of an object that was read, in this namespace, or about what an
    /// operator makes of it.
    OneValue(Option<Str>),
}

/// A source returns gaps along with its objects, so that later stages know what they may be missing.
#[derive(Clone, Debug)]
pub struct Gap {
    pub kind: GapKind,
    pub cause: Cause,
    pub message: String,
    pub help: String,
    pub reach: Reach,
    pub place: Place,
    /// The root that it is a part of, unless it is in a plain file.
    pub lineage: Option<Arc<Lineage>>,
    /// The object that could not be decoded, if it is one and has a name.
    pub object: Option<Box<Subject>>,
}

impl Reach {
    /// For a source that is given this namespace, if any, and whose objects may still name another.
    pub fn mostly_in(namespace: Option<&str>) -> Self {
        namespace.map_or(Self::Unknown, |name| Self::MostlyIn(name.into()))
    }
}

impl Gap {
    /// The help for what pdbops cannot render from a repo.
    pub const RENDER_HELP: &str =
        "render it yourself and pipe the manifests to `pdbops COMMAND -`, or use `--cluster`";

    pub const REMOTE_HELP: &str =
        "pass `--remote` to fetch it, or list its host under `remote` in pdbops.yaml";

    pub fn unreadable(
        cause: Cause,
        message: impl Into<String>,
        help: impl Into<String>,
        place: Place,
    ) -> Self {
        Self {
            kind: GapKind::Unreadable,
            cause,
            message: message.into(),
            help: help.into(),
            reach: Reach::Unknown,
            place,
            lineage: None,
            object: None,
        }
    }

    pub fn not_visible(
        cause: Cause,
        message: impl Into<String>,
        help: impl Into<String>,
        place: Place,
    ) -> Self {
        Self {
            kind: GapKind::NotVisible,
            ..Self::unreadable(cause, message, help, place)
        }
    }

    pub fn reaching(self, reach: Reach) -> Self {
        Self { reach, ..self }
    }

    /// The same gap, known to hide only objects of this namespace, if one is given.
    pub fn within(mut self, namespace: Option<&str>) -> Self {
        if let Some(namespace) = namespace {
            self.confine_to(namespace);
        }
        self
    }

    pub fn confine_to(&mut self, namespace: &str) {
        self.reach = match self.reach {
            Reach::Everywhere => Reach::Everywhere,
            Reach::OneValue(_) => Reach::OneValue(Some(namespace.into())),
            _ => Reach::OnlyIn(namespace.into()),
        };
    }

    /// The namespace that it is about, or most likely about.
    pub fn namespace(&self) -> Option<&str> {
        match &self.reach {
            Reach::Unknown | Reach::Everywhere => None,
            Reach::MostlyIn(name) | Reach::OnlyIn(name) => Some(name),
            Reach::OneValue(name) => name.as_deref(),
        }
    }

    pub fn hides_objects(&self) -> bool {
        !matches!(self.reach, Reach::OneValue(_)) && self.kind != GapKind::Irrelevant
    }

    /// Whether it could hide an object of this namespace. An object that names none could be in any.
    pub fn may_hide(&self, namespace: Option<&str>) -> bool {
        match &self.reach {
            Reach::OnlyIn(name) => namespace.is_none_or(|namespace| namespace == name),
            _ => self.hides_objects(),
        }
    }

    /// Like [`Self::may_hide`], for when a deletion or an edit hangs on it. A single manifest stays in
    /// its namespace, but a whole source may hold a chart or a deployer that installs into any other.
    pub fn may_deploy_to(&self, namespace: Option<&str>) -> bool {
        match self.cause {
            Cause::InvalidManifest
            | Cause::InvalidSetting
            | Cause::Encrypted
            | Cause::UnknownValue
            | Cause::ClusterRequest => self.may_hide(namespace),
            _ => self.hides_objects(),
        }
    }

    /// Whether something failed that may work in the next run.
    pub fn is_passing(&self) -> bool {
        self.is_unreadable() || matches!(self.cause, Cause::FetchFailed | Cause::MissingProgram(_))
    }

    /// The doubt that it casts on what was read beside it.
    pub fn doubt(&self, lasting: DoubtCause) -> Arc<Doubt> {
        let cause = if self.is_passing() {
            DoubtCause::Failure
        } else {
            lasting
        };
        Doubt::new(cause, &self.message, &self.place)
    }

    /// Like [`Self::may_hide`], but a default namespace is taken at its word.
    pub fn probably_hides(&self, namespace: Option<&str>) -> bool {
        let (ours, theirs) = (self.namespace(), namespace);
        self.hides_objects() && (ours.is_none() || theirs.is_none() || ours == theirs)
    }

    pub fn root(&self) -> Option<&RootName> {
        Some(&self.lineage.as_ref()?.root)
    }

    pub fn is_unreadable(&self) -> bool {
        self.kind == GapKind::Unreadable
    }

    pub fn lacks_program(&self) -> bool {
        matches!(self.cause, Cause::MissingProgram(_))
    }

    /// Keeps a failure from failing the run. What it hides is then only not visible.
    pub fn forgive(&mut self) {
        if self.is_unreadable() {
            self.kind = GapKind::NotVisible;
        }
    }
}
