//! Tells which deployer a live object shows, and whether that is one of the repo's.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::model::{
    DeclaredDeployer, DeployedRoot, LiveSource, Meta, Setter, Str, Subject, Tracking,
};
use crate::text::paths;

const APPLICATION: &str = "Application";
const INSTANCE: &str = "app.kubernetes.io/instance";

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
    pub fn new(all: Vec<Tracking>, locate: impl Fn(&LiveSource) -> Option<LocalPath>) -> Self {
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
                    tracking.sources.iter().filter_map(&locate).collect(),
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
            || declared.roots_of(&application, self).next().is_some();
        let is_added = namesake.is_some_and(|meta| meta.labels.get(INSTANCE) != Some(instance));
        Vec::from_iter((is_known || is_added).then_some(application))
    }

    /// Whether this live deployer applies this object of the repo.
    pub(super) fn applies(&self, deployer: &Subject, object: &Meta) -> bool {
        let lineage = object.lineage.as_ref();
        let is_declared = lineage
            .and_then(|it| it.deployer.as_ref())
            .is_some_and(|it| self.is_same(deployer, it));
        is_declared || loose_start(object).is_some_and(|start| self.deploys_path(deployer, start))
    }

    /// Clusters often have deployers of one name, and each of those then has another path or repository.
    fn is_same(&self, live: &Subject, declared: &DeclaredDeployer) -> bool {
        let agrees = |live: &Option<String>,
                      declared: &Option<String>,
                      tidy: fn(&str) -> String| match (live, declared) {
            (Some(live), Some(declared)) => {
                declared.contains(['$', '{']) || tidy(live) == tidy(declared)
            }
            _ => true,
        };
        let is_its_source = |source: &LiveSource| {
            agrees(&source.url, &declared.repository, str::to_owned)
                && agrees(&source.path, &declared.path, |path| {
                    paths::clean(path.trim_start_matches('/'))
                })
        };
        let sources = self.sources_of(live);
        declared
            .release
            .as_ref()
            .is_some_and(|release| release.may_be(live))
            || (declared.subject.may_be(live)
                && (sources.is_empty() || sources.iter().any(is_its_source)))
    }

    fn deploys_path(&self, deployer: &Subject, start: &str) -> bool {
        let mut local = self.local.get(deployer).into_iter().flatten();
        local.any(|it| {
            it.path == start || (it.is_deployed_whole && paths::contains(&it.path, start))
        })
    }

    /// Empty if the deployer itself was not read.
    pub(super) fn sources_of(&self, deployer: &Subject) -> &[LiveSource] {
        self.by_object
            .get(deployer)
            .map_or(&[], |tracking| &tracking.sources)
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

    pub fn roots_of(
        &self,
        live: &Subject,
        trackings: &Trackings,
    ) -> impl Iterator<Item = &'a DeployedRoot> {
        let namesakes = self.0.get(live.name.as_str()).into_iter().flatten();
        namesakes
            .filter(|(declared, _)| trackings.is_same(live, declared))
            .map(|(_, root)| *root)
    }
}
