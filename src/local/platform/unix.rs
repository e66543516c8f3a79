use std::fs::{DirBuilder, File};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{DirBuilderExt, FileExt};
use std::path::Path;

use rustix::fs::{self, Access, AtFlags, FileType, Mode, OFlags};
use rustix::io::Errno;

use super::{Kind, Stamp, Stat};

pub const KEEPS_MODES: bool = true;

const READ_DIRECTORY: OFlags = OFlags::RDONLY.union(OFlags::DIRECTORY).union(OFlags::CLOEXEC);

pub struct Dir(OwnedFd);

impl Dir {
    /// Opens the caller's own path, which may lead through links.
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(fs::open(path, READ_DIRECTORY, Mode::empty())?))
    }

    pub fn open_dir(&self, name: &str) -> io::Result<Self> {
        Ok(Self(fs::openat(&self.0, name, READ_DIRECTORY | OFlags::NOFOLLOW, Mode::empty())?))
    }

    /// Gives each name, with its kind if the file system tells it. Call it once for each `Dir`.
    pub fn list(&self, mut each: impl FnMut(&[u8], Option<Kind>)) -> io::Result<()> {
        let mut visit = |name: &[u8], file_type| {
            if name != b"." && name != b".." {
                each(name, kind_of(file_type));
            }
        };
        #[cfg(target_os = "linux")]
        {
            let mut buffer = [std::mem::MaybeUninit::uninit(); 32 * 1024];
            let mut entries = fs::RawDir::new(&self.0, &mut buffer);
            while let Some(entry) = entries.next().transpose()? {
                visit(entry.file_name().to_bytes(), entry.file_type());
            }
        }
        #[cfg(not(target_os = "linux"))]
        for entry in fs::Dir::read_from(&self.0)? {
            let entry = entry?;
            visit(entry.file_name().to_bytes(), entry.file_type());
        }
        Ok(())
    }

    pub fn stamp(&self) -> io::Result<Stamp> {
        Ok(convert(&fs::fstat(&self.0)?).stamp)
    }

    pub fn stat(&self, name: &str) -> io::Result<Stat> {
        Ok(convert(&fs::statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW)?))
    }

    /// Does not wait if a FIFO has taken the file's place.
    pub fn open_file(&self, name: &str) -> io::Result<File> {
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        Ok(fs::openat(&self.0, name, flags, Mode::empty())?.into())
    }

    pub fn read_link(&self, name: &str) -> io::Result<Vec<u8>> {
        Ok(fs::readlinkat(&self.0, name, Vec::new())?.into_bytes())
    }

    /// Fails if it is plain beforehand that no name in this directory can be changed.
    pub fn check_writable(&self) -> io::Result<()> {
        match fs::accessat(&self.0, ".", Access::WRITE_OK, AtFlags::EACCESS) {
            Err(refusal @ (Errno::ACCESS | Errno::ROFS)) => Err(refusal.into()),
            _ => Ok(()),
        }
    }

    pub fn create_file(&self, name: &str, mode: u16) -> io::Result<File> {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let file = fs::openat(&self.0, name, flags, Mode::from_raw_mode(mode as fs::RawMode))?.into();
        // The umask may have taken bits away, and looking costs less than setting.
        if stat_file(&file)?.mode != mode {
            set_mode(&file, mode)?;
        }
        Ok(file)
    }

    pub fn create_link(&self, name: &str, target: &[u8]) -> io::Result<()> {
        Ok(fs::symlinkat(target, &self.0, name)?)
    }

    pub fn create_dir(&self, name: &str) -> io::Result<()> {
        Ok(fs::mkdirat(&self.0, name, Mode::RWXU | Mode::RWXG | Mode::RWXO)?)
    }

    pub fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        Ok(fs::renameat(&self.0, from, &self.0, to)?)
    }

    /// Removes a file or link.
    pub fn remove_file(&self, name: &str) -> io::Result<()> {
        Ok(fs::unlinkat(&self.0, name, AtFlags::empty())?)
    }

    pub fn remove_dir(&self, name: &str) -> io::Result<()> {
        Ok(fs::unlinkat(&self.0, name, AtFlags::REMOVEDIR)?)
    }

    /// Whether `path` still leads to this directory.
    pub fn is_at(&self, path: &Path) -> io::Result<bool> {
        let (ours, there) = (fs::fstat(&self.0)?, fs::stat(path)?);
        Ok((ours.st_dev, ours.st_ino) == (there.st_dev, there.st_ino))
    }
}

fn kind_of(file_type: FileType) -> Option<Kind> {
    match file_type {
        FileType::RegularFile => Some(Kind::File),
        FileType::Directory => Some(Kind::Dir),
        FileType::Symlink => Some(Kind::Link),
        FileType::Unknown => None,
        _ => Some(Kind::Special),
    }
}

#[allow(clippy::unnecessary_cast, reason = "the fields' types differ between platforms")]
fn convert(stat: &fs::Stat) -> Stat {
    let nanoseconds = |seconds: i64, fraction: i64| seconds.saturating_mul(1_000_000_000).saturating_add(fraction);
    Stat {
        kind: kind_of(FileType::from_raw_mode(stat.st_mode)).unwrap_or(Kind::Special),
        mode: (stat.st_mode & 0o777) as u16,
        has_other_names: stat.st_nlink > 1,
        stamp: Stamp {
            device: stat.st_dev as u64,
            inode: stat.st_ino as u64,
            size: stat.st_size as u64,
            modified: nanoseconds(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
            changed: nanoseconds(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
        },
    }
}

pub fn stat_file(file: &File) -> io::Result<Stat> {
    Ok(convert(&fs::fstat(file)?))
}

pub fn set_mode(file: &File, mode: u16) -> io::Result<()> {
    Ok(fs::fchmod(file, Mode::from_raw_mode(mode as fs::RawMode))?)
}

pub fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    file.read_exact_at(buffer, offset)
}

pub fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

/// A `write` sets the file's times first and copies afterwards. On Linux, seeking to data queues behind it.
pub fn wait_for_writes(file: &File) {
    #[cfg(target_os = "linux")]
    let _ = fs::seek(file, fs::SeekFrom::Data(0));
    #[cfg(not(target_os = "linux"))]
    let _ = file;
}

/// Whether a program is known to have the file open for writing, or mapped so. Writes through a mapping move the
/// file's times only now and then.
#[cfg(target_os = "linux")]
pub fn has_writer(file: &File) -> bool {
    const F_SETSIG: libc::c_int = 10;
    const OVERLAY: u32 = 0x794C_7630;
    let control = |command, argument: libc::c_int| {
        // SAFETY: the descriptor is open, and each of these commands takes an integer.
        let result = unsafe { libc::fcntl(std::os::fd::AsRawFd::as_raw_fd(file), command, argument) };
        if result == -1 { Err(io::Error::last_os_error()) } else { Ok(()) }
    };
    // A read lease is refused while there is a writer. One that comes before the lease is given back raises a signal:
    // SIGIO would end the process, and SIGURG does nothing.
    let leased = control(F_SETSIG, libc::SIGURG)
        .and_then(|()| control(libc::F_SETLEASE, libc::F_RDLCK))
        .and_then(|()| control(libc::F_SETLEASE, libc::F_UNLCK));
    // Network file systems refuse leases for reasons of their own.
    leased.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
        && (is_on(file, &LOCAL_FILE_SYSTEMS) || is_on(file, &[OVERLAY]))
}

#[cfg(not(target_os = "linux"))]
pub fn has_writer(_file: &File) -> bool {
    false
}

/// Whether `file` is on a file system that is known to stamp a directory whenever a name in it changes.
pub fn stamps_directories(file: &File) -> bool {
    is_on(file, &LOCAL_FILE_SYSTEMS)
}

/// Linux's numbers for ext4, XFS, Btrfs and tmpfs.
const LOCAL_FILE_SYSTEMS: [u32; 4] = [0xEF53, 0x5846_5342, 0x9123_683E, 0x0102_1994];

#[allow(clippy::unnecessary_cast, reason = "the field's type differs between platforms")]
fn is_on(file: &File, file_systems: &[u32]) -> bool {
    cfg!(target_os = "linux") && fs::fstatfs(file).is_ok_and(|it| file_systems.contains(&(it.f_type as u32)))
}

/// Makes the directory's list of names survive a power loss.
pub fn sync_directory(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// Creates a directory, and its parents, that only the owner may read.
pub fn create_private_directory(path: &Path) -> io::Result<()> {
    if let Some(parent) = path.parent() {
        std::fs::create_dir_all(parent)?;
    }
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Whether the entry is gone, or is no longer of the kind that it was listed as.
pub fn has_vanished(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::NOENT | Errno::NOTDIR | Errno::LOOP))
}

/// Differs after each boot, where the system tells.
pub fn boot_id() -> Vec<u8> {
    std::fs::read("/proc/sys/kernel/random/boot_id").unwrap_or_default()
}
