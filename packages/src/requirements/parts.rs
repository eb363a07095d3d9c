//! Fetches only some files of a wheel, where its index serves ranges of bytes.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use cusweep_containers::interrupt;
use cusweep_matrix::{Package, PackageSource, Version, sha256_of};
use ureq::tls::{RootCerts, TlsConfig};
use zip::ZipArchive;

use super::client::Resolver;
use super::resolution::{Pin, Resolution};
use super::resolve::reason;
use crate::{for_any_cuda, wheel};

/// A request begins at the first size, and doubles up to the second while the reader goes straight on.
const BLOCK: (u64, u64) = (64 << 10, 8 << 20);

impl Resolver<'_> {
    /// A folder like a `site-packages`, with the package's metadata, the list of all its files, and at least those
    /// that are `wanted`. The folder is kept under the name of that `choice`.
    pub fn parts(
        &self,
        pin: &Pin,
        resolution: &Resolution,
        (choice, wanted): (&str, &dyn Fn(&str) -> bool),
    ) -> Result<PathBuf> {
        let by_ranges = |address: &String| {
            let package = Package {
                source: PackageSource::Wheel,
                name: format!("{choice}-of-{}", pin.name),
                version: Version::leading(&pin.version).unwrap_or(Version::new(&[0])),
                build: Some(sha256_of(address.as_bytes())?[..16].into()),
            };
            let cache = self.store.cache()?;
            ensure!(!self.store.offline || cache.find(&package).is_some(), "it is not in the cache");
            cache.get_or_insert(&package, |scratch| {
                let archive = ZipArchive::new(RemoteFile::open(address)?)?;
                wheel::check_limits(&archive)?;
                let bytes = wheel::bytes_on_disk(&archive, wanted);
                cache.reserve(scratch, bytes, bytes)?;
                extract(archive, &scratch.join("files"), wanted)?;
                Ok((for_any_cuda(&package), scratch.join("files")))
            })
        };
        if let Some(Ok(folder)) = pin.wheel.as_ref().filter(|it| it.starts_with("http")).map(by_ranges) {
            return Ok(folder);
        }
        interrupt::check()?;
        // uv knows the logins, and needs no ranges.
        let (folder, asked) = (self.new_folder()?, self.requirements(&[pin.line()], Some(resolution), &[])?);
        let mut command = self.uv(&["pip", "install", "--no-deps"]);
        command
            .args(self.platform(&resolution.python))
            .args(self.no_building())
            .arg("--python")
            .arg(&self.empty);
        command
            .arg("--target")
            .arg(&folder)
            .arg("--requirements")
            .args(&asked.files)
            .current_dir(&asked.folder);
        self.said(&mut command)?
            .map_err(|complaint| anyhow!("cannot fetch {}. uv said: {}", pin.name, reason(&complaint)))?;
        Ok(folder)
    }
}

fn extract(
    mut archive: ZipArchive<impl Read + Seek>,
    into: &Path,
    wanted: &dyn Fn(&str) -> bool,
) -> Result<()> {
    let (mut record, mut info) = (String::new(), None);
    for index in 0..archive.len() {
        let entry = archive.by_index_data(index)?;
        let name = entry.name()?.into_owned();
        // An installer moves these up.
        let name = [".data/purelib/", ".data/platlib/"]
            .iter()
            .find_map(|part| name.split_once(part))
            .map_or(&*name, |(_, rest)| rest);
        ensure!(
            Path::new(name).components().all(|part| matches!(part, std::path::Component::Normal(_))),
            "{name} leads out of the wheel"
        );
        record += &format!("\"{}\",crc32={:x},\n", name.replace('"', "\"\""), entry.crc32());
        let top =
            name.split_once('/').filter(|(top, rest)| top.ends_with(".dist-info") && *rest == "METADATA");
        info = info.or(top.map(|(top, _)| into.join(top)));
        if !name.ends_with('/') && (top.is_some() || wanted(name)) {
            let path = into.join(name);
            fs::create_dir_all(path.parent().unwrap_or(into))?;
            io::copy(&mut archive.by_index(index)?, &mut File::create(path)?)?;
        }
    }
    Ok(fs::write(info.context("the wheel has no metadata")?.join("RECORD"), record)?)
}

struct RemoteFile<'a> {
    agent: ureq::Agent,
    address: &'a str,
    size: u64,
    position: u64,
    /// The last block, and where it starts.
    block: Vec<u8>,
    start: u64,
}

impl<'a> RemoteFile<'a> {
    fn open(address: &'a str) -> Result<Self> {
        let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build();
        let agent: ureq::Agent = ureq::Agent::config_builder()
            .tls_config(tls)
            .timeout_global(Some(Duration::from_secs(180)))
            .build()
            .into();
        let answer = agent.get(address).header("Range", "bytes=0-0").call()?;
        let range = answer
            .headers()
            .get("Content-Range")
            .and_then(|it| it.to_str().ok())
            .filter(|_| answer.status() == 206);
        let size =
            range.and_then(|it| it.rsplit('/').next()?.parse().ok()).context("the index serves no ranges")?;
        Ok(Self { agent, address, size, position: 0, block: Vec::new(), start: 0 })
    }

    fn fetch(&mut self) -> Result<()> {
        interrupt::check()?;
        let goes_on = self.position == self.start + self.block.len() as u64;
        let length = if goes_on { (2 * self.block.len() as u64).clamp(BLOCK.0, BLOCK.1) } else { BLOCK.0 };
        // A zip file is read from its end backwards.
        let start = self.position.min(self.size.saturating_sub(BLOCK.0));
        let end = (start + length).min(self.size);
        let answer =
            self.agent.get(self.address).header("Range", format!("bytes={start}-{}", end - 1)).call()?;
        ensure!(answer.status() == 206, "the index serves no ranges");
        let mut block = vec![0; (end - start) as usize];
        answer.into_body().into_reader().read_exact(&mut block)?;
        (self.block, self.start) = (block, start);
        Ok(())
    }
}

impl Read for RemoteFile<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        if self.position >= self.size {
            return Ok(0);
        }
        if !(self.start..self.start + self.block.len() as u64).contains(&self.position) {
            self.fetch().map_err(io::Error::other)?;
        }
        let count = (&self.block[(self.position - self.start) as usize..]).read(bytes)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for RemoteFile<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.size.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_leads_out_of_the_folder_even_after_it_is_moved_up() {
        let folder = tempfile::tempdir().unwrap();
        let outside = folder.path().join("outside.so");
        for name in ["../outside.so".into(), format!("a-1.data/purelib/{}", outside.display())] {
            let mut wheel = zip::ZipWriter::new(io::Cursor::new(Vec::new()));
            wheel.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
            let wheel = ZipArchive::new(wheel.finish().unwrap()).unwrap();
            let refusal = extract(wheel, &folder.path().join("in"), &|_| true).unwrap_err();
            assert!(refusal.to_string().contains("leads out") && !outside.exists());
        }
    }
}
