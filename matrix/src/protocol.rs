//! What the harness and the probe say to each other, through files in the probe's own folder.
//!
//! The harness writes a [`Job`] to [`JOB_FILE`]. The probe appends one [`Event`] a line to
//! [`EVENT_FILE`], and announces each step before it begins, so that a crash or a hang is charged
//! to the right case.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    time::Duration,
};

use serde::{Deserialize, Serialize};

use crate::loading::{Loading, PackageTask};
use crate::{Arch, Driver, FrameworkCode, Gpu, Hardware, Outcome, Package, Stage, Version};

/// The hidden subcommand that starts a probe.
pub const PROBE_COMMAND: &str = "__probe";
pub const JOB_FILE: &str = "job.json";
pub const EVENT_FILE: &str = "events.jsonl";
/// The probe fills this folder with links to the stack's libraries. It is the only entry of the
/// probe's `LD_LIBRARY_PATH`.
pub const LINK_FOLDER: &str = "lib";
/// Where the driver keeps the code that it compiles from PTX.
pub const JIT_FOLDER: &str = "jit-cache";

/// Holds the id of the user whom a probe that starts as root is to become.
pub const USER_VARIABLE: &str = "CUSWEEP_PROBE_USER";

/// A stack's libraries by file name, such as `libcudnn.so.9`.
pub type Layout = BTreeMap<String, PathBuf>;

/// A `ptxas` that judges PTX for targets that the stack's own compiler cannot assemble.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Assembler {
    pub version: Version,
    pub path: PathBuf,
}

impl Assembler {
    /// The one in NVIDIA's wheel, which was unpacked into `folder`.
    pub fn in_wheel(package: &Package, folder: &Path) -> Self {
        let major = package.version.major();
        let top = if major < 13 { "cuda_nvcc".into() } else { format!("cu{major}") };
        Self { version: package.version.clone(), path: folder.join(format!("nvidia/{top}/bin/ptxas")) }
    }
}

/// What a job judges PTX with.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PtxJudges {
    pub assemblers: Vec<Assembler>,
    /// The folder of earlier verdicts, where those may be reused.
    pub verdicts: Option<PathBuf>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Job {
    /// Finds the driver and its GPUs.
    Hardware { driver_dirs: Vec<PathBuf> },
    /// Finds the CUDA libraries of the image that the probe runs in.
    Locate { start: ImageStart },
    /// Asks the stack's libraries for their versions.
    Versions { stack: StackFiles },
    /// Compiles kernels and loads libraries, with no GPU.
    Build {
        stack: StackFiles,
        judges: PtxJudges,
        keep: Vec<Arch>,
        /// Whether a target's kernels may share one call of the compiler.
        together: bool,
        steps: Vec<Step>,
    },
    /// Runs cases from the code that `Build` kept. All of the GPUs must be there, and a case runs on the first.
    Run { stack: StackFiles, gpus: JobGpus, steps: Vec<Step> },
    /// Runs a user's command as the job's one step.
    Check { stack: StackFiles, command: CheckCommand, gpus: JobGpus },
    /// Looks for nvcc in these places, and then on the path if `on_path`.
    FindNvcc { candidates: Vec<PathBuf>, on_path: bool },
    /// Builds one of a user's files or projects for each step's target.
    Nvcc { toolchain: Toolchain, work: NvccWork, steps: Vec<Step> },
    /// Loads an unpacked driver, and answers with it as the only `Hardware`.
    DriverVersion { driver: DriverFiles },
    /// Puts cases to an unpacked driver, with no GPU.
    Driver { stack: StackFiles, driver: DriverFiles, steps: Vec<Step> },
    /// Runs a framework's cases, or with no GPU judges them.
    Framework {
        stack: StackFiles,
        framework: FrameworkFiles,
        gpus: JobGpus,
        judges: PtxJudges,
        steps: Vec<Step>,
    },
    /// Imports packages into one Python in this order, with no GPU, and answers with a `Loading` for each.
    Packages { stack: StackFiles, python: PathBuf, tasks: Vec<PackageTask> },
}

/// The GPUs that a job is given, which may be none.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct JobGpus {
    /// In the order in which the job's programs are to count them.
    pub uuids: Vec<String>,
    /// Where the probe looks for the driver first.
    pub driver_dirs: Vec<PathBuf>,
}

impl JobGpus {
    /// These GPUs, under the driver that found them.
    pub fn under<'a>(driver: Option<&Driver>, gpus: impl IntoIterator<Item = &'a Gpu>) -> Self {
        let folder = driver.and_then(|driver| Path::new(&driver.path).parent());
        let uuids = gpus.into_iter().map(|gpu| gpu.uuid.clone()).collect();
        Self { uuids, driver_dirs: folder.into_iter().map(Path::to_owned).collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.uuids.is_empty()
    }

    /// The value of `CUDA_VISIBLE_DEVICES` that shows a program just these.
    pub fn visible_devices(&self) -> String {
        self.uuids.join(",")
    }
}

/// How an image starts its own program, which the probe's start overrides.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ImageStart {
    /// As in a Dockerfile's `USER`. Empty for root.
    pub user: String,
    pub home: Option<PathBuf>,
    pub folder: PathBuf,
    pub program: PathBuf,
}

/// What the probe finds in an image.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ImageContents {
    pub layout: Layout,
    pub setting: ImageSetting,
    /// Whether the probe may not read a folder that the image's own user would look in.
    pub is_partly_closed: bool,
}

/// What an image sets up around its libraries.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ImageSetting {
    /// Its driver may lie on this.
    pub library_path: Vec<PathBuf>,
    /// The folder of a forward-compatibility driver that its entry point would switch on.
    pub compat_driver: Option<PathBuf>,
    /// The values of its `NVIDIA_REQUIRE_*` variables.
    pub requirements: Vec<String>,
    /// Where `pip install --user` has put packages.
    pub python_user_base: Option<PathBuf>,
}

/// A `[[check]]` as it is to run in one stack.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CheckCommand {
    pub words: Vec<String>,
    /// Where it starts. Without one, in its scratch folder.
    pub folder: Option<PathBuf>,
    /// The prefixes of its Python, whose programs come first on the path.
    pub pythons: Vec<PathBuf>,
    /// The path of programs, where no image has one.
    pub path: Option<String>,
    pub env: BTreeMap<String, String>,
    pub timeout: Duration,
}

/// A `[[kernel]]` as it is to be built.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct KernelFiles {
    pub name: String,
    pub source: PathBuf,
    pub options: Vec<String>,
    pub include: Vec<PathBuf>,
}

/// An nvcc that was found in an image or a folder.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Nvcc {
    pub path: PathBuf,
    pub version: Version,
    /// The toolkit's folder, as `CUDA_HOME` names it.
    pub home: PathBuf,
    /// The last major version that its headers let through.
    pub newest_gcc: Option<u32>,
}

/// All that builds a user's sources.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Toolchain {
    pub nvcc: Nvcc,
    /// The host compiler's conda prefix. Without one, it is the `c++` on the path.
    pub host_prefix: Option<PathBuf>,
    /// Further prefixes with headers and libraries, and those of tools such as CMake.
    pub prefixes: Vec<PathBuf>,
    pub tools: Vec<PathBuf>,
    /// The unpacked packages that the toolkit's folder links to.
    pub packages: Vec<PathBuf>,
    pub disassembler: Option<PathBuf>,
    /// The path of programs, where no image has one.
    pub path: Option<String>,
    /// Where the sweep was started. Messages name the user's files from there.
    pub started_in: PathBuf,
    /// A cell that writes more bytes is ended.
    pub scratch_limit: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NvccWork {
    pub subject: NvccSubject,
    pub timeout: Duration,
    /// Each target's work lies in a folder of its name in here. Those in `keep` outlast their step.
    pub folder: PathBuf,
    pub keep: Vec<Arch>,
    /// Where listings go, by their hashes.
    pub listings: PathBuf,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum NvccSubject {
    File(SourceFile),
    Project(Project),
}

/// A `[[kernel]]` as nvcc is to build it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SourceFile {
    pub kernel: KernelFiles,
    /// Where relative paths in its options start.
    pub base: PathBuf,
    /// The file and the headers of its own that it was seen to include.
    pub files: Vec<PathBuf>,
    /// The libraries whose headers it includes, as `-l` takes them.
    pub links: Vec<String>,
    /// Whether its host code may differ from target to target.
    pub reads_target_list: bool,
}

/// A `[[build]]` as it is to run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Project {
    /// Its folder is relative to `root`.
    pub command: CheckCommand,
    /// The user's folder that holds all of the sources, and a copy of just those.
    pub root: PathBuf,
    pub copy: PathBuf,
    pub artifacts: Vec<String>,
}

impl Project {
    /// The name of a build's copy of `root`, in its target's folder.
    pub const SOURCES: &str = "sources";
}

/// The name of a file's linked program, in its target's folder.
pub const PROGRAM: &str = "program";
/// Is in a job's folder, with a target's name as its ending, if that target's verdict rests on nothing but
/// the toolchain and a file's known `files`.
pub const REUSABLE: &str = "reusable";

/// An installed framework, and what its binaries say.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FrameworkFiles {
    pub prefix: PathBuf,
    /// What Python imports.
    pub module: String,
    /// Python that has it compute, from its row of the registry.
    pub exercise: String,
    /// The libraries that must open.
    pub open: Vec<String>,
    /// The CUDA libraries that it brings.
    pub own: Layout,
    pub code: FrameworkCode,
}

impl FrameworkFiles {
    pub fn python(&self) -> PathBuf {
        self.prefix.join("bin/python")
    }
}

/// The libraries of an unpacked driver, all of one release.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DriverFiles {
    pub version: Version,
    pub layout: Layout,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct StackFiles {
    pub layout: Layout,
    /// The versions that the libraries must report.
    pub versions: Versions,
    /// Where `Build` keeps the code for the architectures in `keep`.
    pub code_dir: PathBuf,
    pub kernels: Vec<KernelFiles>,
    /// The folders of the toolkit's headers. In an image, the probe finds them.
    pub headers: Vec<PathBuf>,
    /// Where the listings of `kernels` go, by their hashes.
    pub listings: PathBuf,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Versions {
    pub cuda: Option<Version>,
    pub cudnn: Option<Version>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Step {
    pub case: String,
    pub arch: Option<Arch>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Event {
    /// The probe's binary has started.
    Hello,
    Hardware(Hardware),
    Located(ImageContents),
    Versions(Versions),
    Nvcc(Option<Nvcc>),
    Package(Loading),
    /// Several steps' kernels are being compiled at once, so a crash now is no one step's.
    Together,
    /// The job's next step begins.
    Began,
    /// The step has reached this stage.
    Reached(Stage),
    /// The driver has compiled more PTX, so the step is slow but not hung.
    Compiling,
    Finished(Box<Outcome>),
}
