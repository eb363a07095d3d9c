//! Building one `.cu` file as it is.
//!
//! Most of nvcc's time goes into host code, which seldom depends on the target. What the device compiler
//! hands to the host compiler is one file of stubs. Where that equals an earlier target's, the host code
//! is not compiled and linked again.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use cusweep_matrix::protocol::{PROGRAM, REUSABLE, SourceFile};
use cusweep_matrix::{Arch, Evidence, NvccOptions, Outcome, Route, Stage};
use object::{Object, ObjectSymbol};
use walkdir::WalkDir;

use super::session::{Ended, Session};
use crate::fault::Result;
use crate::listing::{Compiled, steady};

const OBJECT: &str = "cusweep.o";
const OPTIMISE_LATE: [&str; 4] = ["-dlto", "--dlink-time-opt", "-lto", "--lto"];
const RELOCATABLE: [&str; 2] = ["-rdc", "--relocatable-device-code"];
/// These stand in place of `-c`.
const OWN_PHASE: [&str; 4] = ["-dc", "--device-c", "-dw", "--device-w"];
const NO_LINK: [&str; 4] = ["-c", "--compile", "-lib", "--lib"];
const SHARED: [&str; 2] = ["-shared", "--shared"];

pub(super) struct FileBuilder<'a> {
    session: &'a Session<'a>,
    file: &'a SourceFile,
    options: NvccOptions<'a>,
    /// The stubs with which the host code has been built.
    built_stubs: BTreeSet<String>,
}

/// The files under `folder` whose names end in this way.
fn made(folder: &Path, ending: &str) -> Vec<Vec<u8>> {
    let files = WalkDir::new(folder).sort_by_file_name().into_iter().flatten().map(|entry| entry.into_path());
    files.filter(|file| file.to_string_lossy().ends_with(ending)).flat_map(fs::read).collect()
}

fn stubs(folder: &Path) -> String {
    let text = String::from_utf8_lossy(&made(folder, ".stub.c").concat()).into_owned();
    let text = steady(&text.replace(&*folder.to_string_lossy(), ""));
    // CUB and Thrust put the target into a namespace's name, which the stubs also spell out.
    let is_namespace = |word: &&str| ["CUB_", "THRUST_", "_V_"].iter().any(|start| word.starts_with(start));
    text.split("::").filter(|word| !is_namespace(word)).collect()
}

impl<'a> FileBuilder<'a> {
    pub(super) fn new(session: &'a Session<'a>, file: &'a SourceFile) -> Self {
        Self { session, file, options: NvccOptions::of(&file.kernel.options), built_stubs: BTreeSet::new() }
    }

    fn nvcc(&self, target: Arch, folder: &Path) -> Result<Command> {
        let mut command = self.session.nvcc(folder)?;
        command.current_dir(if self.file.base.is_dir() { &self.file.base } else { folder });
        // `-arch=sm_90a` would also build for compute_90, where such a file's instructions are refused.
        let virtual_name = target.virtual_name();
        command.arg(match self.options.has(&OPTIMISE_LATE) {
            true => format!("-arch={target}"),
            false => format!("-gencode=arch={virtual_name},code=[{target},{virtual_name}]"),
        });
        command.args(self.file.kernel.include.iter().map(|folder| format!("-I{}", folder.display())));
        command.args(self.options.flags.iter().filter(|word| !NO_LINK.contains(word)));
        Ok(command)
    }

    fn compile(&self, source: &Path, target: Arch, folder: &Path, phase: &str) -> Result<Ended> {
        fs::create_dir_all(folder)?;
        let mut command = self.nvcc(target, folder)?;
        command.args((!self.options.has(&OWN_PHASE)).then_some(phase));
        command.args(["-Xptxas=-v", "--keep", "--keep-dir"]).arg(folder).arg(source);
        command.arg("-o").arg(folder.join(if phase == "-c" { OBJECT } else { "cusweep.fatbin" }));
        self.session.run(command, folder)
    }

    /// `None` if there is nothing to link.
    fn link(&self, target: Arch, folder: &Path, objects: &[PathBuf]) -> Result<Option<Ended>> {
        let has_main = |object: &PathBuf| {
            object::File::parse(&*fs::read(object).unwrap_or_default()).is_ok_and(|file| {
                file.symbols().any(|symbol| symbol.name() == Ok("main") && symbol.is_definition())
            })
        };
        let is_library = self.options.has(&SHARED);
        let is_wanted = is_library || self.options.has_inputs() || objects.iter().any(has_main);
        if !is_wanted || self.options.has(&NO_LINK) || self.options.has(&OWN_PHASE) {
            return Ok(None);
        }
        let mut command = self.nvcc(target, folder)?;
        command.args(objects).args(&self.options.objects);
        command.arg("-o").arg(folder.join(if is_library { "cusweep.so" } else { PROGRAM }));
        // A header does not always mean that its library is called, or that the stack has it.
        let mut folders =
            ["lib", "lib/stubs", "lib64", "lib64/stubs"].map(|name| self.session.folders(name)).concat();
        // The system's own linker also looks in these.
        if self.session.toolchain.host_prefix.is_none() {
            folders.extend([
                format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH).into(),
                "/usr/lib64".into(),
            ]);
        }
        let is_there = |name: &&String| {
            *name == "dl" || folders.iter().any(|it| it.join(format!("lib{name}.so")).exists())
        };
        command
            .args(["-Xlinker", "--as-needed"])
            .args(self.file.links.iter().filter(is_there).map(|name| format!("-l{name}")));
        self.session.run(command, folder).map(Some)
    }

    pub(super) fn build(&mut self, target: Arch, folder: &Path) -> Result<Outcome> {
        let may_share = !self.built_stubs.is_empty()
            && !self.session.work.keep.contains(&target)
            && !self.file.reads_target_list
            && ![&OPTIMISE_LATE[..], &RELOCATABLE, &OWN_PHASE].iter().any(|flags| self.options.has(flags))
            && !self.options.has_inputs();
        let source = &self.file.kernel.source;
        if may_share {
            let ended = self.compile(source, target, folder, "-fatbin")?;
            if ended.succeeded && self.built_stubs.contains(&stubs(folder)) {
                println!("The host code is an earlier target's, and is not built again.");
                return self.passed(target, folder, &ended.log);
            }
            fs::remove_dir_all(folder).and_then(|()| fs::create_dir(folder))?;
        }
        let compiled = self.compile(source, target, folder, "-c")?;
        if !compiled.succeeded {
            // A preprocessor that stopped has not told of all the files that the verdict rests on.
            let is_preprocessed = made(folder, ".ii").len() == 1 + made(folder, ".cpp1.ii").len()
                && !["#error", "fatal error"].iter().any(|words| compiled.log.contains(words))
                && compiled.log.contains("detected in the compilation");
            self.note_reusable(target, folder, is_preprocessed)?;
            return Ok(self.refusal(&compiled.log));
        }
        let (mut log, mut objects) = (compiled.log, vec![folder.join(OBJECT)]);
        for (number, source) in self.options.sources.iter().enumerate() {
            let own = folder.join(number.to_string());
            let compiled = self.compile(Path::new(source), target, &own, "-c")?;
            if !compiled.succeeded {
                return Ok(self.refusal(&compiled.log));
            }
            log += &compiled.log;
            objects.push(own.join(OBJECT));
        }
        if let Some(failed) = self.link(target, folder, &objects)?.filter(|linked| !linked.succeeded) {
            return Ok(self.refusal(&failed.log));
        }
        // A header that the harness has not read may ask for the target.
        if self.has_read_only_known_files(folder) {
            self.built_stubs.insert(stubs(folder));
        }
        self.passed(target, folder, &log)
    }

    fn refusal(&self, log: &str) -> Outcome {
        let bears_on_host =
            |word: &&String| word.contains("allow-unsupported-compiler") || word.contains("-std=");
        let flags = Vec::from_iter(self.file.kernel.options.iter().filter(bears_on_host).cloned());
        self.session.refusal(log, &flags, |file| self.own_file(file))
    }

    fn own_file(&self, named: &str) -> Option<PathBuf> {
        self.file.base.join(named).canonicalize().ok().filter(|real| self.file.files.contains(real))
    }

    fn passed(&self, target: Arch, folder: &Path, log: &str) -> Result<Outcome> {
        let (ptx, cubins) = (made(folder, ".ptx"), made(folder, ".cubin"));
        let is_linked_late = self.options.has(&OPTIMISE_LATE) && folder.join(PROGRAM).exists();
        if cubins.is_empty() && !is_linked_late {
            return Ok(Outcome::skipped(
                Stage::Assemble,
                "with these options nvcc makes no machine code. Remove those that stop it early",
            ));
        }
        let ptx: Vec<_> = ptx.iter().map(|text| String::from_utf8_lossy(text)).collect();
        let compiled = Compiled {
            ptx: ptx.iter().map(AsRef::as_ref).collect(),
            cubins: cubins.iter().map(Vec::as_slice).collect(),
            log,
            only: "",
        };
        let code = self.session.describe(&compiled, target)?;
        let is_empty = code.kernels.is_empty() && !is_linked_late;
        let warnings = Vec::from_iter(
            is_empty.then(|| "the file holds no kernel, so only its host code was built".into()),
        );
        self.note_reusable(target, folder, true)?;
        Ok(Outcome {
            route: Some(Route::Native),
            code: Some(code),
            warnings,
            ..Outcome::pass(Evidence::Assembled, Stage::Assemble)
        })
    }

    /// The preprocessor names each file that it read. One that a macro named may be new to the harness.
    fn has_read_only_known_files(&self, folder: &Path) -> bool {
        let toolchain = self.session.toolchain;
        let prefixes = Vec::from_iter([&toolchain.nvcc.home].into_iter().chain(&toolchain.host_prefix));
        let texts = made(folder, ".ii");
        let lines = texts
            .iter()
            .flat_map(|text| text.split(|&byte| byte == b'\n'))
            .filter(|line| line.starts_with(b"# "));
        let read = BTreeSet::from_iter(lines.filter_map(|line| line.split(|&byte| byte == b'"').nth(1)));
        let is_known = |name: &str| {
            name.starts_with('<') || name.ends_with("//")
                || prefixes.iter().any(|prefix| Path::new(name).starts_with(prefix))
                || self.own_file(name).is_some()
                // A header of the toolkit may be named by its real path, in the cache.
                || toolchain.packages.iter().any(|package| Path::new(name).starts_with(package))
        };
        !read.is_empty() && read.iter().all(|name| is_known(&String::from_utf8_lossy(name)))
    }

    fn note_reusable(&self, target: Arch, folder: &Path, is_preprocessed: bool) -> Result {
        // With these, the verdict rests on files or folders that are not in its key.
        let marks =
            ["-L", "--library-path", "linker", "options-file", "-optf", "-I", "-iquote", "-idirafter"];
        let reaches_out = self.options.flags.iter().any(|word| marks.iter().any(|mark| word.contains(mark)));
        if is_preprocessed
            && !reaches_out
            && !self.options.has_inputs()
            && self.has_read_only_known_files(folder)
        {
            fs::write(self.session.work.folder.join(format!("{REUSABLE}.{target}")), "")?;
        }
        Ok(())
    }
}
