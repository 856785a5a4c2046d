//! Which artifacts are builds of one project, of which a user installs just one.

use super::{Artifact, ArtifactId, ArtifactKind, Inventory};

impl Artifact {
    /// Two environments may well hold different builds of a project, so only packages have one here.
    pub(crate) fn published_project(&self) -> Option<&str> {
        let is_published = !matches!(self.kind, ArtifactKind::Installed | ArtifactKind::Argument);
        self.project.as_deref().filter(|_| is_published && !self.dependency)
    }
}

impl Inventory {
    /// Whether both are builds of one project for one platform.
    pub(crate) fn are_alternatives(&self, one: ArtifactId, other: ArtifactId) -> bool {
        let (one, other) = (&self.artifacts[one.0], &self.artifacts[other.0]);
        one.published_project().is_some()
            && one.published_project() == other.published_project()
            && one.platform == other.platform
    }
}
