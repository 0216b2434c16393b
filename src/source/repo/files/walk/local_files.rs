//! The files that are on this machine and not in git.

use std::path::Path;

use super::Walker;
use crate::text::paths;
use crate::text::secrets::Secrets;

impl Walker<'_> {
    /// All that is in those of these files which a checkout keeps out of git: by ignoring them, or
    /// because they lie outside it.
    pub fn secrets_in<'p>(&self, files: impl IntoIterator<Item = &'p str>) -> Secrets {
        let mut secrets = Secrets::default();
        let Some(top) = self.checkout_of(".") else {
            return secrets;
        };
        for file in files.into_iter().filter(|file| !self.tree.is_mounted(file)) {
            let is_outside =
                |real: &Path| !real.starts_with(&top) && self.tree.git_root(file).is_none();
            if let Ok(real) = self.tree.real(file)
                && (self.tracked.is_ignored(&top, &real) || is_outside(&real))
                && let Some(text) = self.tree.read_if_file(file)
            {
                secrets.add(&Secrets::in_text(&text));
            }
        }
        secrets
    }

    pub fn is_ignored_by_git(&self, file: &str) -> bool {
        let checkout = self
            .checkout_of(paths::parent(file))
            .zip(self.tree.real(file).ok());
        checkout.is_some_and(|(top, real)| self.tracked.is_ignored(&top, &real))
    }
}
