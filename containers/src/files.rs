//! Opening a file that someone else may have put there.

use std::fs::{File, OpenOptions};

/// Options for reading that follow no link, and wait on no pipe.
#[cfg(unix)]
pub fn wary() -> OpenOptions {
    use rustix::fs::OFlags;
    use std::os::unix::fs::OpenOptionsExt;
    File::options().read(true).custom_flags((OFlags::NOFOLLOW | OFlags::NONBLOCK).bits() as i32).clone()
}

/// Options for reading that follow no link. No pipe can lie in a folder here.
#[cfg(windows)]
pub fn wary() -> OpenOptions {
    use std::os::windows::fs::OpenOptionsExt;
    const FILE_FLAG_OPEN_REPARSE_POINT: u32 = 0x0020_0000;
    File::options().read(true).custom_flags(FILE_FLAG_OPEN_REPARSE_POINT).clone()
}
