//! The verdicts of earlier compiles, keyed by the hashes of the compiler, the source and the options.
//!
//! Each compiler has a file with a line for each verdict. A line that is torn is left out, and a
//! file that cannot be written keeps nothing, so the worst that can happen is another compile.

use std::{collections::HashMap, fs, io::Write, path::Path};

use cusweep_matrix::protocol::{Assembler, Layout};
use cusweep_matrix::{Arch, Cause, Outcome, Version, sha256_of};

use super::{Input, nvrtc};

pub(crate) struct Reuse {
    cuda: Version,
    known: HashMap<String, Outcome>,
    file: Option<fs::File>,
}

impl Reuse {
    pub(crate) fn open(
        folder: &Path,
        layout: &Layout,
        assemblers: &[Assembler],
        cuda: &Version,
    ) -> Option<Self> {
        // Each file once, but under all its names, since NVRTC opens its other half by one of them.
        let mut hashes = HashMap::new();
        let compiler = layout.iter().filter(|(name, _)| name.starts_with("libnvrtc"));
        let tools = compiler.map(|(name, path)| (name.clone(), path));
        let mut all = String::new();
        for (name, path) in tools.chain(assemblers.iter().map(|it| (it.version.to_string(), &it.path))) {
            let hash = hashes.entry(path).or_insert_with(|| fs::File::open(path).and_then(sha256_of).ok());
            all += &format!("{name} {}\n", hash.as_ref()?);
        }
        let path = folder.join(format!("{}.jsonl", sha256_of(all.as_bytes()).ok()?));
        let lines = fs::read(&path).unwrap_or_default();
        let known = lines.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
        let file = fs::File::options().append(true).create(true).open(path).ok();
        Some(Self { cuda: cuda.clone(), known: known.collect(), file })
    }

    fn key(&self, input: &Input, target: Arch) -> Option<String> {
        let options = [nvrtc::options(&self.cuda, target), input.options.clone()].concat();
        sha256_of(format!("{} {} {target} {options:?}", input.name, input.hash()).as_bytes()).ok()
    }

    pub(crate) fn find(&self, input: &Input, target: Arch) -> Option<Outcome> {
        Some(Outcome { reused: true, ..self.known.get(&self.key(input, target)?)?.clone() })
    }

    /// Keeps what the compiler decided, and nothing that befell it.
    pub(crate) fn keep(&self, input: &Input, target: Arch, outcome: &Outcome) {
        let is_decided = outcome.cause().is_none_or(Cause::is_compilers_limit);
        let Some(mut file) = self.file.as_ref().filter(|_| is_decided && !outcome.reused) else { return };
        let entry =
            self.key(input, target).map(|key| (key, Outcome { libraries: Vec::new(), ..outcome.clone() }));
        if let Some(line) = entry.and_then(|entry| serde_json::to_string(&entry).ok()) {
            // One write, which begins a line even after a torn one.
            let _ = file.write_all(format!("\n{line}").as_bytes());
        }
    }
}
