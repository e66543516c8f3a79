use std::fs::{self, File, FileType, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::windows::fs::{FileExt, FileTypeExt, OpenOptionsExt, symlink_dir, symlink_file};
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};

use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_BASIC_INFO, FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_OPEN_REPARSE_POINT,
    FILE_READ_ATTRIBUTES, FileBasicInfo, GetFileInformationByHandle, GetFileInformationByHandleEx,
};

use super::{Kind, Stamp, Stat};

pub const KEEPS_MODES: bool = false;

/// Windows counts time in ticks of 100 ns from 1601.
const TICKS_BEFORE_1970: i64 = 116_444_736_000_000_000;

/// Holds a verbatim path, so that Windows neither shortens nor reinterprets the names below it.
pub struct Dir(PathBuf);

impl Dir {
    /// Opens the caller's own path, which may lead through links.
    pub fn open(path: &Path) -> io::Result<Self> {
        Self::checked(fs::canonicalize(path)?)
    }

    pub fn open_dir(&self, name: &str) -> io::Result<Self> {
        Self::checked(self.0.join(name))
    }

    fn checked(path: PathBuf) -> io::Result<Self> {
        if fs::symlink_metadata(&path)?.is_dir() { Ok(Self(path)) } else { Err(ErrorKind::NotADirectory.into()) }
    }

    /// Gives each name, with its kind.
    pub fn list(&self, mut each: impl FnMut(&[u8], Option<Kind>)) -> io::Result<()> {
        for entry in fs::read_dir(&self.0)? {
            let entry = entry?;
            each(entry.file_name().as_encoded_bytes(), Some(kind_of(entry.file_type()?)));
        }
        Ok(())
    }

    /// No listing is cached on Windows, so none needs a stamp.
    pub fn stamp(&self) -> io::Result<Stamp> {
        Ok(Stamp::default())
    }

    pub fn stat(&self, name: &str) -> io::Result<Stat> {
        let flags = FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT;
        stat_file(&OpenOptions::new().access_mode(FILE_READ_ATTRIBUTES).custom_flags(flags).open(self.0.join(name))?)
    }

    pub fn open_file(&self, name: &str) -> io::Result<File> {
        // Not opened as a reparse point, since cloud and deduplicated files are read through theirs.
        if self.stat(name)?.kind != Kind::File {
            return Err(ErrorKind::NotFound.into());
        }
        File::open(self.0.join(name))
    }

    pub fn read_link(&self, name: &str) -> io::Result<Vec<u8>> {
        let target = fs::read_link(self.0.join(name))?;
        let text = target.to_str().ok_or(ErrorKind::InvalidFilename)?;
        Ok(if target.is_relative() { text.replace('\\', "/") } else { text.to_owned() }.into_bytes())
    }

    /// Only an attempt tells.
    pub fn check_writable(&self) -> io::Result<()> {
        Ok(())
    }

    pub fn create_file(&self, name: &str, _mode: u16) -> io::Result<File> {
        File::create_new(self.0.join(name))
    }

    /// Windows wants to know what a link leads to, so its target should be there first.
    pub fn create_link(&self, name: &str, target: &[u8]) -> io::Result<()> {
        let target = str::from_utf8(target).map_err(|_| ErrorKind::InvalidFilename)?.replace('/', "\\");
        let link = self.0.join(name);
        if self.0.join(&target).is_dir() { symlink_dir(target, link) } else { symlink_file(target, link) }
    }

    pub fn create_dir(&self, name: &str) -> io::Result<()> {
        fs::create_dir(self.0.join(name))
    }

    pub fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        if self.is_directory_link(to) {
            self.remove_dir(to)?;
        }
        fs::rename(self.0.join(from), self.0.join(to))
    }

    /// Removes a file or link.
    pub fn remove_file(&self, name: &str) -> io::Result<()> {
        if self.is_directory_link(name) { self.remove_dir(name) } else { fs::remove_file(self.0.join(name)) }
    }

    pub fn remove_dir(&self, name: &str) -> io::Result<()> {
        fs::remove_dir(self.0.join(name))
    }

    /// Whether `path` still leads to this directory.
    pub fn is_at(&self, path: &Path) -> io::Result<bool> {
        Ok(fs::canonicalize(path)? == self.0)
    }

    fn is_directory_link(&self, name: &str) -> bool {
        fs::symlink_metadata(self.0.join(name)).is_ok_and(|metadata| metadata.file_type().is_symlink_dir())
    }
}

fn kind_of(file_type: FileType) -> Kind {
    if file_type.is_symlink() {
        Kind::Link
    } else if file_type.is_dir() {
        Kind::Dir
    } else {
        Kind::File
    }
}

pub fn stat_file(file: &File) -> io::Result<Stat> {
    let metadata = file.metadata()?;
    let mut identity = BY_HANDLE_FILE_INFORMATION::default();
    let mut times = FILE_BASIC_INFO::default();
    let handle = file.as_raw_handle();
    // SAFETY: the handle is open, and each pointer leads to the structure that its call fills.
    let succeeded = unsafe {
        GetFileInformationByHandle(handle, &mut identity) != 0
            && GetFileInformationByHandleEx(handle, FileBasicInfo, (&raw mut times).cast(), size_of_val(&times) as u32)
                != 0
    };
    if !succeeded {
        return Err(io::Error::last_os_error());
    }
    let nanoseconds = |ticks: i64| ticks.saturating_sub(TICKS_BEFORE_1970).saturating_mul(100);
    Ok(Stat {
        kind: kind_of(metadata.file_type()),
        mode: 0o644,
        has_other_names: identity.nNumberOfLinks > 1,
        stamp: Stamp {
            device: identity.dwVolumeSerialNumber.into(),
            inode: u64::from(identity.nFileIndexHigh) << 32 | u64::from(identity.nFileIndexLow),
            size: metadata.len(),
            modified: nanoseconds(times.LastWriteTime),
            changed: nanoseconds(times.ChangeTime),
        },
    })
}

pub fn set_mode(_file: &File, _mode: u16) -> io::Result<()> {
    Ok(())
}

pub fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    transfer(buffer.len(), ErrorKind::UnexpectedEof, |done| file.seek_read(&mut buffer[done..], offset + done as u64))
}

pub fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    transfer(bytes.len(), ErrorKind::WriteZero, |done| file.seek_write(&bytes[done..], offset + done as u64))
}

fn transfer(length: usize, stalled: ErrorKind, mut step: impl FnMut(usize) -> io::Result<usize>) -> io::Result<()> {
    let mut done = 0;
    while done < length {
        match step(done)? {
            0 => return Err(stalled.into()),
            moved => done += moved,
        }
    }
    Ok(())
}

pub fn wait_for_writes(_file: &File) {}

pub fn has_writer(_file: &File) -> bool {
    false
}

pub fn stamps_directories(_file: &File) -> bool {
    false
}

/// NTFS journals names, and flushing a file commits its name too.
pub fn sync_directory(_path: &Path) -> io::Result<()> {
    Ok(())
}

/// The directory inherits its parent's access list.
pub fn create_private_directory(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

/// Whether the entry is gone, or is no longer of the kind that it was listed as.
pub fn has_vanished(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// Windows has none to give.
pub fn boot_id() -> Vec<u8> {
    Vec::new()
}
