//! How far the effect of unreadable input goes. Within that, a run changes nothing.

use std::collections::{BTreeSet, HashSet};

use crate::engine::environment::Environment;
use crate::model::{Gap, Reach, RootName, Str};

#[derive(Debug, Default)]
pub struct Damage {
    /// Whether some failure could concern any namespace.
    pub is_everywhere: bool,
    pub namespaces: BTreeSet<Str>,
}

impl Damage {
    pub fn of(gaps: &[Gap], environment: &Environment) -> Self {
        let mut damage = Self::default();
        let mut failed_roots = HashSet::<&RootName>::new();
        for gap in gaps {
            if !gap.is_unreadable() || !gap.hides_objects() {
                continue;
            }
            failed_roots.extend(gap.root());
            if let Reach::OnlyIn(namespace) = &gap.reach {
                damage.namespaces.insert(namespace.clone());
            } else {
                damage.is_everywhere = true;
            }
        }

        // A chart may deploy outside its release's namespace. The stored files show where it has.
        for (_, file) in environment.own_files() {
            let root = file.record.as_ref().and_then(|record| record.root.as_ref());
            if root.is_some_and(|root| failed_roots.contains(root)) {
                let budgets = file.generated.iter();
                damage
                    .namespaces
                    .extend(budgets.filter_map(|it| it.namespace.clone()));
            }
        }
        damage
    }

    /// An object that names no namespace could be in any of those that are damaged.
    pub fn touches(&self, namespace: Option<&str>) -> bool {
        self.is_everywhere
            || match namespace {
                Some(name) => self.namespaces.contains(name),
                None => !self.namespaces.is_empty(),
            }
    }

    /// Whether a plan leaves this namespace out. If the damage is everywhere, the plan is made in
    /// full, for a person to read, and none of it is applied.
    pub fn freezes(&self, namespace: Option<&str>) -> bool {
        !self.is_everywhere && self.touches(namespace)
    }
}
