//! Tells which deployer a live object shows, and whether that is one of the repo's.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::model::{
    APPLICATION, DeclaredDeployer, DeployedRoot, DeployerSource, INSTANCE_LABEL, Meta, Setter, Str,
    Subject, Tracking,
};
use crate::text::paths;

/// Where Argo CD is usually installed. A tracking id with no namespace means that one.
const ARGO_NAMESPACES: [&str; 2] = ["argocd", "openshift-gitops"];

/// How far up a chain of Applications or Kustomizations is followed.
const DEEPEST: usize = 16;

/// What a cluster's objects say of their deployers. The addresses in it are in the form in which they are compared.
#[derive(Default)]
pub struct Trackings {
    by_object: HashMap<Subject, Tracking>,
    /// The live Applications, by their names.
    applications: HashMap<Str, Subject>,
    /// What each live deployer takes from the traced repo.
    local: HashMap<Subject, Vec<LocalPath>>,
}

/// A directory of the traced repo, as a path of the run.
pub struct LocalPath {
    pub path: String,
    /// Whether all that is below it is deployed. A kustomization or a chart says for itself what is.
    pub is_deployed_whole: bool,
}

impl Trackings {
    /// `locate` finds a source in the traced repo, if it is there.
    pub fn new(all: Vec<Tracking>, locate: impl Fn(&DeployerSource) -> Option<LocalPath>) -> Self {
        let mut trackings = Self::default();
        for tracking in all {
            let object = &tracking.object;
            let is_at_home =
                ARGO_NAMESPACES.contains(&object.namespace.as_deref().unwrap_or_default());
            if object.kind == APPLICATION
                && (is_at_home || !trackings.applications.contains_key(&object.name))
            {
                trackings
                    .applications
                    .insert(object.name.clone(), object.clone());
            }
            if !tracking.sources.is_empty() {
                trackings.local.insert(
                    object.clone(),
                    tracking
                        .sources
                        .iter()
                        .filter_map(|source| locate(&source.spec))
                        .collect(),
                );
            }
            trackings.by_object.insert(object.clone(), tracking);
        }
        trackings
    }

    /// The deployers of the cluster's workloads and budgets that one environment of the repo has. `loose` are its
    /// files, kustomizations and charts that no deployer in the repo leads to.
    pub fn found_in(&self, roots: &[DeployedRoot], loose: &HashSet<&str>) -> BTreeSet<Subject> {
        let declared = Declared::new(roots);
        // A hub has the Applications of other clusters too, so those say nothing by being there.
        let deployed = self
            .by_object
            .values()
            .filter(|it| it.sources.is_empty() && it.object.kind != "ApplicationSet");
        let mut shown =
            BTreeSet::from_iter(deployed.flat_map(|it| self.named_by(it, None, &declared)));
        shown.retain(|deployer| {
            declared.roots_of(deployer, self).next().is_some()
                || loose.iter().any(|start| self.deploys_path(deployer, start))
        });
        shown
    }

    pub(super) fn setter_of(&self, object: &Subject) -> Setter {
        self.by_object
            .get(object)
            .map_or(Setter::Unknown, |tracking| tracking.setter.clone())
    }

    pub(super) fn has_owner(&self, object: &Subject) -> bool {
        self.by_object
            .get(object)
            .is_some_and(|tracking| tracking.owner.is_some())
    }

    /// The deployers that an object shows. One that an operator has made goes by its `resource`, or else its owner.
    /// `namesake` is the object of that name in the repo.
    pub(super) fn shown_by(
        &self,
        object: &Subject,
        resource: Option<&Subject>,
        namesake: Option<&Meta>,
        declared: &Declared,
    ) -> Vec<Subject> {
        let own = self.by_object.get(object);
        let maker = resource.or(own.and_then(|own| own.owner.as_ref()));
        match (maker.and_then(|maker| self.by_object.get(maker)), own) {
            (Some(maker), Some(own)) if own.deployers.is_empty() => {
                self.named_by(maker, None, declared)
            }
            (_, Some(own)) => self.named_by(own, namesake.filter(|_| maker.is_none()), declared),
            (Some(maker), None) => self.named_by(maker, None, declared),
            (None, None) => Vec::new(),
        }
    }

    fn named_by(
        &self,
        tracking: &Tracking,
        namesake: Option<&Meta>,
        declared: &Declared,
    ) -> Vec<Subject> {
        let with_namespace = |deployer: &Subject| match self.applications.get(&deployer.name) {
            Some(live) if deployer.namespace.is_none() && deployer.kind == APPLICATION => {
                live.clone()
            }
            _ => deployer.clone(),
        };
        let (Some(instance), []) = (&tracking.instance, &tracking.deployers[..]) else {
            return tracking.deployers.iter().map(with_namespace).collect();
        };

        // The label names an Application if there is one of that name, or if it was put on after git.
        let application = with_namespace(&Subject::of_application(instance));
        let is_known = self.by_object.contains_key(&application)
            || declared.namesakes(&application).next().is_some();
        let is_added =
            namesake.is_some_and(|meta| meta.labels.get(INSTANCE_LABEL) != Some(instance));
        Vec::from_iter((is_known || is_added).then_some(application))
    }

    /// Whether this live deployer applies this object of the repo.
    pub(super) fn applies(&self, deployer: &Subject, object: &Meta, declared: &Declared) -> bool {
        let is_declared = object.lineage.as_ref().is_some_and(|lineage| {
            let own = lineage.deployer.as_deref();
            own.is_some_and(|own| self.is_same(deployer, own))
                && !self.comes_from_elsewhere(deployer, &lineage.start, declared)
        });
        is_declared || loose_start(object).is_some_and(|start| self.deploys_path(deployer, start))
    }

    /// Clusters often have deployers of one name, and each of those then has another source.
    fn is_same(&self, live: &Subject, declared: &DeclaredDeployer) -> bool {
        let mut sources = self.sources_of(live).peekable();
        declared.is_named(live)
            && (sources.peek().is_none() || sources.any(|source| declared.source.may_be(source)))
    }

    /// Two clusters may have the very same HelmRelease but for its values. Then what deploys that tells them apart.
    /// `start` is the file or directory from which the repo leads to it.
    fn comes_from_elsewhere(&self, deployer: &Subject, start: &str, declared: &Declared) -> bool {
        self.above(deployer, declared).any(|parent| {
            let mut namesakes = declared.namesakes(&parent).peekable();
            if namesakes.peek().is_some() {
                return !namesakes.any(|(own, _)| self.is_same(&parent, own));
            }
            let local = self.local.get(&parent).map_or(&[][..], Vec::as_slice);
            let is_beside = |it: &LocalPath| {
                !paths::contains(&it.path, start) && !paths::contains(start, &it.path)
            };
            !local.is_empty() && local.iter().all(is_beside)
        })
    }

    /// Whether an Application has other settings in the cluster than in git, and nothing shows that git has only moved on.
    pub(super) fn is_overridden(&self, live: &Subject, declared: &Declared) -> bool {
        let differs = |own: &DeployerSource| {
            let mut same = self
                .sources_of(live)
                .filter(|source| own.may_be(source))
                .peekable();
            same.peek().is_some() && same.all(|source| source.settings != own.settings)
        };
        self.setter_of(live) != Setter::Deployer
            && declared
                .namesakes(live)
                .any(|(own, _)| differs(&own.source))
    }

    fn deploys_path(&self, deployer: &Subject, start: &str) -> bool {
        let mut local = self.local.get(deployer).into_iter().flatten();
        local.any(|it| {
            it.path == start || (it.is_deployed_whole && paths::contains(&it.path, start))
        })
    }

    /// Empty if the deployer itself was not read.
    pub(super) fn sources_of(&self, deployer: &Subject) -> impl Iterator<Item = &DeployerSource> {
        let sources = self
            .by_object
            .get(deployer)
            .into_iter()
            .flat_map(|tracking| &tracking.sources);
        sources.map(|source| &source.spec)
    }

    /// What has made this deployer, then what has made that, and so on.
    pub(super) fn above(
        &self,
        deployer: &Subject,
        declared: &Declared,
    ) -> impl Iterator<Item = Subject> {
        let parent = move |child: &Subject| {
            let tracking = self.by_object.get(child)?;
            tracking
                .owner
                .clone()
                .or_else(|| self.named_by(tracking, None, declared).pop())
                // The topmost one often deploys itself.
                .filter(|parent| parent != child)
        };
        std::iter::successors(parent(deployer), parent).take(DEEPEST)
    }
}

/// The file, kustomization or chart that an object comes from, if no deployer in the repo leads to that.
pub fn loose_start(object: &Meta) -> Option<&str> {
    match &object.lineage {
        Some(lineage) => (!lineage.root.is_deployer()).then_some(&lineage.start),
        None => object.place.file(),
    }
}

/// The roots of one environment, by the name of their deployer.
pub(super) struct Declared<'a>(HashMap<&'a str, Vec<(&'a DeclaredDeployer, &'a DeployedRoot)>>);

impl<'a> Declared<'a> {
    pub fn new(roots: &'a [DeployedRoot]) -> Self {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for root in roots {
            if let Some((deployer, _)) = &root.deployer {
                for subject in deployer.release.iter().chain([&deployer.subject]) {
                    by_name
                        .entry(subject.name.as_str())
                        .or_default()
                        .push((&**deployer, root));
                }
            }
        }
        Self(by_name)
    }

    fn namesakes(
        &self,
        live: &Subject,
    ) -> impl Iterator<Item = (&'a DeclaredDeployer, &'a DeployedRoot)> {
        let all = self.0.get(live.name.as_str()).into_iter().flatten();
        all.copied().filter(|(declared, _)| declared.is_named(live))
    }

    pub fn roots_of(
        &self,
        live: &Subject,
        trackings: &Trackings,
    ) -> impl Iterator<Item = &'a DeployedRoot> {
        let is_it = move |(declared, root): &(&DeclaredDeployer, &DeployedRoot)| {
            let start = root.start.as_deref().unwrap_or(".");
            trackings.is_same(live, declared) && !trackings.comes_from_elsewhere(live, start, self)
        };
        self.namesakes(live).filter(is_it).map(|(_, root)| root)
    }
}
