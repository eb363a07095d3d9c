//! What a wheel's file name says: `torch-2.5.1-cp311-cp311-linux_x86_64.whl`.

use crate::Version;

pub struct WheelName<'a> {
    pub package: &'a str,
    pub version: &'a str,
    pub python_tag: &'a str,
    pub abi_tag: &'a str,
    pub platform: &'a str,
}

impl<'a> WheelName<'a> {
    /// Reads the last part of a path or an address.
    pub fn of(path: &'a str) -> Option<Self> {
        let stem = path.rsplit('/').next()?.strip_suffix(".whl")?;
        match stem.split('-').collect::<Vec<_>>()[..] {
            [package, version, .., python_tag, abi_tag, platform] => {
                Some(Self { package, version, python_tag, abi_tag, platform })
            }
            _ => None,
        }
    }

    /// The CPython that it was built with, if it is for CPython alone.
    pub fn python(&self) -> Option<Version> {
        let (major, minor) = self.python_tag.strip_prefix("cp")?.split_at_checked(1)?;
        format!("{major}.{minor}").parse().ok()
    }

    /// Whether every later Python takes it too.
    pub fn has_stable_abi(&self) -> bool {
        self.abi_tag == "abi3"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tags_are_read_from_the_end() {
        let name = WheelName::of("my-builds/torch-2.5.1+cu124-7-cp310-abi3-linux_x86_64.whl").unwrap();
        assert_eq!((name.package, name.version, name.platform), ("torch", "2.5.1+cu124", "linux_x86_64"));
        assert_eq!((name.python(), name.has_stable_abi()), (Some(Version::new(&[3, 10])), true));
        assert_eq!(WheelName::of("six-1.16.0-py2.py3-none-any.whl").unwrap().python(), None);
        assert!(WheelName::of("a-b-c-d/torch.whl").is_none());
    }
}
