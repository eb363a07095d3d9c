//! What `cusweep sweep` takes on the command line.

use std::{path::PathBuf, time::Duration};

use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use cusweep_matrix::axis::{Axis, CUDA, CUDNN, DRIVER, FRAMEWORK, HOST_COMPILER, PYTHON};
use cusweep_matrix::{
    CaseFilter, Cudnn, Framework, HostCompiler, InputError, Preset, Stack, VersionRange, parse_time,
};

pub(crate) const EXAMPLES: &str = "\
Examples:
  cusweep sweep                                   CUDA 11, 12 and 13; needs no GPU and no Docker
  cusweep sweep --cuda 11.8,12.4 --cudnn 8.9,9    four stacks
  cusweep sweep --arch sm_70 --case 'mma-*'       some cases on one target
  cusweep sweep --source k.cu --cuda 12.0..13.2   your own file, through each nvcc
  cusweep sweep --env requirements.txt --gpu T4,B200 --driver 535,580
                                                  what breaks on a fleet, and which pins mend it
  cusweep sweep --dir /usr/local/cuda             what is installed
  cusweep sweep matrix.toml --out runs/nightly    repeat the command to resume
  cusweep sweep --preset full --dry-run           only show the plan

Exit codes:
  0  done; incompatible cells are results, not failures
  1  a wrong result, a crash, a timeout, an unknown failure or an unmet requirement;
     or, on request, a surprise
  2  bad usage or input
  3  incomplete: some cell has no verdict, or nothing could be tried";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum FailOn {
    /// Documented but fails, or undocumented but works
    Surprise,
}

#[derive(clap::Args)]
#[command(next_help_heading = "What to try")]
pub(crate) struct SweepArgs {
    /// A matrix file
    #[arg(value_name = "MATRIX.toml", conflicts_with = "preset", help_heading = "What to try")]
    pub(crate) matrix: Option<PathBuf>,
    /// A built-in matrix: default, standard or full
    #[arg(long, value_name = "NAME")]
    pub(crate) preset: Option<Preset>,
    /// CUDA versions, in place of the matrix's stacks. 12.4 means the newest 12.4.x, 12.0..13.2 the newest of each minor
    /// version, and 13.2.* every release
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = |typed: &str| ranged(&CUDA, typed, Stack::parse_cuda))]
    pub(crate) cuda: Vec<String>,
    /// cuDNN versions or `none`, for each CUDA version
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = |typed: &str| ranged(&CUDNN, typed, str::parse::<Cudnn>))]
    pub(crate) cudnn: Vec<String>,
    /// A .cu file for nvcc to build as it is. It is the only case, unless --case says more. Repeat it for more
    #[arg(long, value_name = "FILE.cu")]
    pub(crate) source: Vec<String>,
    /// nvcc's options for those files, such as '-O3 -std=c++20 -I include'
    #[arg(long, value_name = "TEXT", requires = "source", allow_hyphen_values = true)]
    pub(crate) nvcc_flags: Vec<String>,
    /// Compilers for nvcc's host code, such as gcc-13, clang-18 or `system` [default: the newest gcc that it accepts]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = |typed: &str| ranged(&HOST_COMPILER, typed, str::parse::<HostCompiler>))]
    pub(crate) host_compiler: Vec<String>,
    /// TensorFlow or PyTorch, as a pip requirement or a wheel's path, for each stack. Repeat it for more
    #[arg(long, value_name = "SPEC", value_parser = |typed: &str| ranged(&FRAMEWORK, typed, str::parse::<Framework>))]
    pub(crate) framework: Vec<String>,
    /// A Python environment: its folder, or a requirements.txt, pyproject.toml, uv.lock or environment.yml. Repeat it
    /// for more
    #[arg(long, value_name = "PATH", value_parser = Stack::parse_env, conflicts_with_all = ["framework", "source", "image"])]
    pub(crate) env: Vec<String>,
    /// Python versions such as 3.10, for each framework or file of requirements [default: one that it has wheels for]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = |typed: &str| ranged(&PYTHON, typed, Framework::parse_python))]
    pub(crate) python: Vec<String>,
    /// Container images, in place of the matrix's stacks
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = Stack::parse_image)]
    pub(crate) image: Vec<String>,
    /// An installed stack, as one folder or several, in place of the matrix's stacks. Repeat it for more
    #[arg(long, value_name = "LIST")]
    pub(crate) dir: Vec<String>,
    /// Drivers to check each stack's versions against, with no GPU: a version such as 575, a .deb,
    /// a folder, or `host` for the usual sweep
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub(crate) driver: Vec<String>,
    /// Targets such as sm_86 or 8.6, or `none` for only the GPUs that are present [default: see `cusweep list targets`]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub(crate) arch: Vec<String>,
    /// Cards by their everyday names, such as T4,A100,B200, as the targets or beside those of --arch
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub(crate) gpu: Vec<String>,
    /// Cases or patterns such as 'cudnn-*'. A leading ! leaves them out, and @own is all of yours [default: all]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub(crate) case: Vec<CaseFilter>,
    /// GPUs by index or UUID, or `none` [default: all that are present]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub(crate) device: Vec<String>,

    /// Where the probe runs
    #[arg(
        long,
        value_name = "NAME",
        value_parser = PossibleValuesParser::new(super::engine::choices()).map(|name| name.to_lowercase()),
        default_value = "auto",
        ignore_case = true,
        help_heading = "How to run"
    )]
    pub(crate) engine: String,
    /// The run folder. An unfinished run in it is resumed [default: cusweep-runs/TIME]
    #[arg(long, value_name = "DIR", help_heading = "How to run")]
    pub(crate) out: Option<PathBuf>,
    /// Set the run in --out aside, and begin again
    #[arg(long, help_heading = "How to run")]
    pub(crate) fresh: bool,
    /// Probes that compile at once [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024), help_heading = "How to run")]
    pub(crate) jobs: Option<u16>,
    /// How long a case may show no progress, such as 90s or 10m
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = parse_time, help_heading = "How to run")]
    pub(crate) timeout: Duration,
    /// The most of the host's memory that one probe may take, such as 8GiB [default: three quarters]
    #[arg(long, value_name = "SIZE", value_parser = parse_size, help_heading = "How to run")]
    pub(crate) memory: Option<u64>,
    /// Do only part I of N of the plan, counted from 1. `cusweep merge` joins the parts
    #[arg(long, value_name = "I/N", help_heading = "How to run")]
    pub(crate) shard: Option<String>,
    /// Exit with 3 if there is no GPU to run on
    #[arg(long, help_heading = "How to run")]
    pub(crate) require_gpu: bool,
    /// Also exit with 1 when a result disagrees with the vendors' tables
    #[arg(long, value_name = "WHAT", ignore_case = true, help_heading = "How to run")]
    pub(crate) fail_on: Option<FailOn>,
    /// Use only cached packages and local images
    #[arg(long, help_heading = "How to run")]
    pub(crate) offline: bool,
    /// Compile every kernel again, even where the cache has the same compiler's verdict on it
    #[arg(long, help_heading = "How to run")]
    pub(crate) no_reuse: bool,
    /// Let uv or conda build an environment's source packages. That runs their code on this machine, in no container
    #[arg(long, help_heading = "How to run")]
    pub(crate) build_source: bool,
    /// Do not look for other pins where an environment breaks
    #[arg(long, help_heading = "How to run")]
    pub(crate) no_fix: bool,
    /// Keep to the packages and images in this lock file, and add to it those that it lacks
    #[arg(long, value_name = "FILE", help_heading = "How to run")]
    pub(crate) lock: Option<PathBuf>,
    /// Refuse what the lock file lacks, and never write it [default file: cusweep.lock, beside the matrix file]
    #[arg(long, help_heading = "How to run")]
    pub(crate) locked: bool,
    /// Print the plan, the download and the disk that it needs, and try nothing
    #[arg(long, help_heading = "How to run")]
    pub(crate) dry_run: bool,
    /// For `scripts/gpu_check.py`: the words to put before the probe that runs cases on a GPU
    #[arg(long, hide = true, value_name = "WORD", allow_hyphen_values = true)]
    pub(crate) probe_wrapper: Vec<String>,
}

impl SweepArgs {
    pub(crate) fn has_versions(&self) -> bool {
        let lists = [&self.cuda, &self.cudnn, &self.framework, &self.env].map(Vec::as_slice);
        lists.into_iter().chain(self.varied().map(|(_, typed)| typed)).any(|typed| !typed.is_empty())
    }

    /// The flags whose values multiply each stack, as they were typed.
    pub(crate) fn varied(&self) -> [(&'static Axis, &[String]); 3] {
        [(&PYTHON, &self.python), (&HOST_COMPILER, &self.host_compiler), (&DRIVER, &self.driver)]
    }
}

/// Lets through a range, or a value that `parse` takes.
fn ranged<T>(
    axis: &'static Axis,
    typed: &str,
    parse: fn(&str) -> Result<T, InputError>,
) -> Result<String, InputError> {
    let one = VersionRange::parse(axis, typed)?.map_or(typed.to_owned(), |range| range.spell(&range.first));
    parse(&one).map(|_| typed.to_owned())
}

fn parse_size(typed: &str) -> Result<u64, &'static str> {
    let size = typed.trim().parse::<bytesize::ByteSize>().ok().map(|size| size.as_u64());
    size.filter(|&bytes| bytes >= 64 << 20).ok_or("write a size of 64MiB or more, such as 8GiB")
}
