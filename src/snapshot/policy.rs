//! Which paths belong in a snapshot.

const PROJECTION_PREFIX: &str = ".tanstack-projected-";

/// What a policy is told about a path. A symlink is a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    File,
    Dir,
}

impl Kind {
    pub fn parse(name: &str) -> Option<Self> {
        match name {
            "file" => Some(Self::File),
            "dir" => Some(Self::Dir),
            _ => None,
        }
    }
}

/// Where a policy's exclusions come from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Exclusions {
    /// The built-in list, as made for this workspace hash.
    Default { workspace_hash: Option<String> },
    /// The caller's `exclude`, which replaces the list.
    Callback,
}

/// A resolved policy, less the callbacks themselves.
///
/// It is asked about a path only once it has let the directories above it through.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Policy {
    /// Protects the projection directory, whatever the callbacks say.
    pub workspace_hash: Option<String>,
    pub exclusions: Exclusions,
    pub has_include: bool,
}

/// The caller's `exclude` and `include`. Each is asked only if the policy has it.
pub trait Callbacks {
    fn exclude(&mut self, path: &str, kind: Kind) -> bool;
    fn include(&mut self, path: &str, kind: Kind) -> bool;
}

/// The callbacks' answers about one path, gathered beforehand. The default suits a policy with none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Answers {
    /// `exclude` returned something truthy.
    pub excluded: bool,
    /// `include` returned something falsy.
    pub rejected: bool,
}

impl Callbacks for Answers {
    fn exclude(&mut self, _: &str, _: Kind) -> bool {
        self.excluded
    }

    fn include(&mut self, _: &str, _: Kind) -> bool {
        !self.rejected
    }
}

/// A policy's decision on one path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selection {
    /// Never inspected, captured or removed, nor is anything below it.
    Excluded,
    /// Rejected by `include`. A file is left alone. A directory is still entered, but gets no
    /// entry of its own.
    Unselected,
    Selected,
}

impl Selection {
    /// Whether a walk passes over the path, and a restore must leave it as it is.
    pub fn hides(self, kind: Kind) -> bool {
        self == Self::Excluded || (self == Self::Unselected && kind == Kind::File)
    }
}

impl Default for Policy {
    fn default() -> Self {
        let exclusions = Exclusions::Default { workspace_hash: None };
        Self { workspace_hash: None, exclusions, has_include: false }
    }
}

impl Policy {
    /// Lets every path through, given the default [`Answers`].
    pub const OPEN: Self = Self { workspace_hash: None, exclusions: Exclusions::Callback, has_include: false };

    pub fn has_callbacks(&self) -> bool {
        self.has_include || self.exclusions == Exclusions::Callback
    }

    /// Whether `path` is the projection directory or lies in it.
    pub fn protects(&self, path: &str) -> bool {
        is_projection(path, self.workspace_hash.as_deref())
    }

    /// Whether `path` is excluded without a callback being asked.
    pub fn always_excludes(&self, path: &str) -> bool {
        self.protects(path)
            || matches!(&self.exclusions, Exclusions::Default { workspace_hash }
                if is_listed(path, workspace_hash.as_deref()))
    }

    pub fn excludes(&self, path: &str, kind: Kind, callbacks: &mut dyn Callbacks) -> bool {
        self.always_excludes(path) || (self.exclusions == Exclusions::Callback && callbacks.exclude(path, kind))
    }

    pub fn includes(&self, path: &str, kind: Kind, callbacks: &mut dyn Callbacks) -> bool {
        !self.has_include || callbacks.include(path, kind)
    }

    pub fn select(&self, path: &str, kind: Kind, callbacks: &mut dyn Callbacks) -> Selection {
        if self.excludes(path, kind, callbacks) {
            Selection::Excluded
        } else if self.includes(path, kind, callbacks) {
            Selection::Selected
        } else {
            Selection::Unselected
        }
    }
}

/// The built-in list: version control, dependencies, environment files, and what the framework
/// projects into a workspace.
pub fn is_excluded_by_default(path: &str, workspace_hash: Option<&str>) -> bool {
    is_listed(path, workspace_hash) || path.split('/').any(is_private)
}

/// Like [`is_excluded_by_default`], without going over every ancestor's name again.
fn is_listed(path: &str, workspace_hash: Option<&str>) -> bool {
    path.rsplit('/').next().is_some_and(is_private) || is_framework_link(path) || is_projection(path, workspace_hash)
}

fn is_private(name: &str) -> bool {
    matches!(name, ".git" | "node_modules") || name.starts_with(".env")
}

fn is_framework_link(path: &str) -> bool {
    matches!(path, "CLAUDE.md" | "GEMINI.md")
        || [".claude/skills/", ".codex/skills/", ".grok/skills/"]
            .iter()
            .any(|skills| path.strip_prefix(skills).is_some_and(|skill| !skill.contains('/')))
}

fn is_projection(path: &str, workspace_hash: Option<&str>) -> bool {
    let hash_in_path = path.strip_prefix(PROJECTION_PREFIX).and_then(|rest| rest.split('/').next());
    workspace_hash.is_some() && hash_in_path == workspace_hash
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn default_exclusions() {
        let excluded =
            ["a/.git/b", "node_modules", "a/.envrc", "CLAUDE.md", ".grok/skills/x", ".tanstack-projected-h/a"];
        let kept =
            [".gitignore", "a/CLAUDE.md", ".grok/skills", ".grok/skills/x/y", "a/.tanstack-projected-h", "x.env"];
        assert!(excluded.iter().all(|path| is_excluded_by_default(path, Some("h"))));
        assert!(!kept.iter().any(|path| is_excluded_by_default(path, Some("h"))));
        assert!(!is_excluded_by_default(".tanstack-projected-h", None));
    }

    #[test]
    fn a_callback_replaces_the_list_but_not_the_protection() {
        let policy = Policy { workspace_hash: Some("h".into()), exclusions: Exclusions::Callback, has_include: false };
        let select = |path| policy.select(path, Kind::Dir, &mut Answers::default());
        assert_eq!(select(".git"), Selection::Selected);
        assert_eq!(select(".tanstack-projected-h"), Selection::Excluded);
    }
}
