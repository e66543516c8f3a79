//! Refuses a snapshot that this disk cannot hold, such as one from Linux on Windows or on a case-insensitive disk.

use std::fs;
use std::io;
use std::path::Path;

use foldhash::{HashMap, HashSet};
use unicode_normalization::UnicodeNormalization;

use crate::local::error::{Context, Error, Result};
use crate::local::platform::Dir;
use crate::local::tree::{Tree, split, temporary_name, unless_vanished};
use crate::snapshot::{Entry, Existing, Manifest, RestorePlan};

const NAME_LENGTH: usize = 255;

#[derive(Clone, Copy, PartialEq, Eq)]
enum System {
    Linux,
    MacOs,
    Windows,
}

const THIS_SYSTEM: System = if cfg!(windows) {
    System::Windows
} else if cfg!(target_os = "macos") {
    System::MacOs
} else {
    System::Linux
};

/// The differences between names that a disk overlooks.
#[derive(Clone, Copy)]
struct Folding {
    case: bool,
    unicode_form: bool,
}

impl Folding {
    const ALL: Self = Self { case: true, unicode_form: true };

    fn fold(self, path: &str) -> String {
        let path = if self.unicode_form && !path.is_ascii() { path.nfd().collect() } else { path.to_owned() };
        if self.case { path.to_uppercase().to_lowercase() } else { path }
    }
}

pub fn check(
    dir: &Path,
    tree: Option<&Tree>,
    manifest: &Manifest,
    existing: &[Existing],
    plan: &RestorePlan,
) -> Result<()> {
    let new_files =
        plan.writes.iter().filter(|write| write.replaces.is_none()).map(|write| &manifest.entries()[write.entry]);
    let new_paths: Vec<&str> = new_files.map(|entry| &entry.path).chain(&plan.mkdirs).map(String::as_str).collect();
    for entry in manifest.entries() {
        link_fault(THIS_SYSTEM, entry).map_or(Ok(()), |reason| refuse(&entry.path, reason))?;
    }
    if new_paths.is_empty() {
        return Ok(());
    }
    for path in &new_paths {
        name_fault(THIS_SYSTEM, split(path).1).map_or(Ok(()), |reason| refuse(path, reason))?;
    }

    // The disk is tried out only for a snapshot that might not suit it.
    let nodes: Vec<_> = manifest.nodes().into_iter().map(|(path, _)| path).collect();
    if collision(&nodes, Folding::ALL).is_some()
        && let Some((first, second)) = collision(&nodes, try_out(dir, observe_folding).context("write in", dir)?)
    {
        return refuse(second, &format!("it does not tell that name from '{first}'"));
    }
    if THIS_SYSTEM == System::Windows
        && let Some(link) = manifest.entries().iter().find(|entry| entry.file().is_some_and(|file| file.link))
        && !try_out(dir, observe_links).context("write in", dir)?
    {
        return refuse(&link.path, "Windows creates symlinks only in Developer Mode, or for an administrator");
    }
    tree.map_or(Ok(()), |tree| check_aliases(tree, &new_paths, existing, plan))
}

fn refuse(path: &str, reason: &str) -> Result<()> {
    Err(Error::CannotHold { path: path.into(), reason: reason.into() })
}

/// Refuses a new path that the disk takes for an entry that stays, as `.ENV` or `ENV~1` for `.env`.
fn check_aliases(tree: &Tree, new_paths: &[&str], existing: &[Existing], plan: &RestorePlan) -> Result<()> {
    let leaving: HashSet<_> =
        plan.removes.iter().map(|position| Folding::ALL.fold(&existing[*position].path)).collect();
    let new_dirs: HashSet<_> = plan.mkdirs.iter().map(String::as_str).collect();
    let mut cursor = tree.cursor();
    for path in new_paths.iter().filter(|path| !new_dirs.contains(split(path).0)) {
        let is_taken = unless_vanished(cursor.at(path, Dir::stat)).context("write", path)?.is_some();
        if is_taken && !leaving.contains(&Folding::ALL.fold(path)) {
            return refuse(path, "it takes that name for another entry's, which has to stay");
        }
    }
    Ok(())
}

fn name_fault(system: System, name: &str) -> Option<&'static str> {
    let length = if system == System::Linux { name.len() } else { name.encode_utf16().count() };
    if length > NAME_LENGTH {
        Some("its name is too long")
    } else if system != System::Windows {
        None
    } else if name.contains(|character| character < ' ' || "<>:\"|?*".contains(character)) {
        Some("Windows allows no control character in a name, and none of <>:\"|?*")
    } else if name.ends_with(['.', ' ']) {
        Some("Windows allows no name to end in a dot or a space")
    } else {
        is_device_name(name).then_some("Windows reserves that name for a device")
    }
}

fn is_device_name(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).trim_end_matches(' ').to_ascii_uppercase();
    let is_port = |number: &str| number.chars().count() == 1 && "123456789¹²³".contains(number);
    matches!(stem.as_str(), "CON" | "PRN" | "AUX" | "NUL" | "CONIN$" | "CONOUT$")
        || ["COM", "LPT"].iter().any(|port| stem.strip_prefix(port).is_some_and(is_port))
}

fn link_fault(system: System, entry: &Entry) -> Option<&'static str> {
    let path_max = if system == System::MacOs { 1024 } else { 4096 };
    entry.file().is_some_and(|file| file.link && file.size >= path_max).then_some("the link's target is too long")
}

fn collision<'a>(paths: &[&'a str], folding: Folding) -> Option<(&'a str, &'a str)> {
    let mut seen = HashMap::default();
    paths.iter().find_map(|path| Some((seen.insert(folding.fold(path), *path)?, *path)))
}

/// Runs an experiment in the workspace, which is there only meanwhile if it is yet to be created.
fn try_out<T>(dir: &Path, experiment: fn(&Dir) -> io::Result<T>) -> io::Result<T> {
    let missing: Vec<_> = dir.ancestors().take_while(|path| !path.exists()).collect();
    fs::create_dir_all(dir)?;
    let result = Dir::open(dir).and_then(|root| experiment(&root));
    missing.into_iter().try_for_each(fs::remove_dir)?;
    result
}

fn observe_folding(root: &Dir) -> io::Result<Folding> {
    let stem = temporary_name();
    let name = format!("{stem}a\u{e9}");
    drop(root.create_file(&name, 0o600)?);
    let answers_to = |ending| root.stat(&format!("{stem}{ending}")).is_ok();
    let folding = Folding { case: answers_to("A\u{e9}"), unicode_form: answers_to("ae\u{301}") };
    root.remove_file(&name).map(|()| folding)
}

fn observe_links(root: &Dir) -> io::Result<bool> {
    let name = temporary_name();
    if root.create_link(&name, b"nowhere").is_ok() { root.remove_file(&name).map(|()| true) } else { Ok(false) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::snapshot::{Content, FileEntry};

    #[test]
    fn windows_refuses_names_that_others_hold() {
        let refused = [
            "a:b",
            "a?",
            "a*",
            "<",
            "a|b",
            "\"",
            "line\nbreak",
            "dot.",
            "space ",
            "nul",
            "Aux.h",
            "com1.tar.gz",
            "LPT²",
            "con .txt",
        ];
        for name in refused {
            assert!(name_fault(System::Windows, name).is_some(), "{name}");
            assert_eq!((name_fault(System::Linux, name), name_fault(System::MacOs, name)), (None, None));
        }
        for name in ["console", "com", "com10", "null.txt", "a.con", " a", "-a", "漢字"] {
            assert_eq!(name_fault(System::Windows, name), None, "{name}");
        }
    }

    #[test]
    fn each_system_has_its_own_lengths() {
        let name = "漢".repeat(100);
        assert!(name_fault(System::Linux, &name).is_some() && name_fault(System::MacOs, &name).is_none());
        assert!(name_fault(System::Windows, &"a".repeat(256)).is_some());
        let link = Entry { path: "a".into(), content: Content::File(FileEntry::link(&[b'a'; 2000])) };
        assert!(link_fault(System::MacOs, &link).is_some() && link_fault(System::Linux, &link).is_none());
    }

    #[test]
    fn names_collide_only_as_the_disk_folds_them() {
        let case = Folding { case: true, unicode_form: false };
        let form = Folding { case: false, unicode_form: true };
        let cased = ["src", "src/Ärger", "src/ärger"];
        let composed = ["caf\u{e9}", "cafe\u{301}"];
        assert_eq!((collision(&cased, case), collision(&cased, form)), (Some(("src/Ärger", "src/ärger")), None));
        assert_eq!((collision(&composed, case), collision(&composed, form)), (None, Some((composed[0], composed[1]))));
        assert_eq!(collision(&["a", "a/x", "b", "b/X"], Folding::ALL), None);
    }

    #[test]
    fn a_new_name_that_finds_an_entry_which_stays_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join(".ENV"), "").unwrap();
        let tree = Tree::open(folder.path()).unwrap().unwrap();
        // This is how the walk and the disk disagree when the disk ignores case.
        let listed = [Existing { path: ".env".into(), kind: crate::snapshot::NodeKind::File, protected: false }];
        assert!(check_aliases(&tree, &[".ENV"], &listed, &RestorePlan::default()).is_err());
        assert!(
            check_aliases(&tree, &[".ENV"], &listed, &RestorePlan { removes: vec![0], ..RestorePlan::default() })
                .is_ok()
        );
    }
}
