//! What a matrix file says about the machines that sweep it. No sweep reads this.

/// `[pipeline]`, and each `[[runner]]`. Paths are as they were typed.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Pipeline {
    pub runners: Vec<Runner>,
    /// Shell commands that begin every job.
    pub setup: Option<String>,
    /// What Kubernetes' jobs run in.
    pub image: Option<String>,
    pub baseline: Option<String>,
    /// In cron's five fields.
    pub schedule: Option<String>,
    pub threshold: Option<String>,
    /// What else is a regression, as `compare --fail-on` takes it.
    pub fail_on: Vec<String>,
    /// Whether each night is published as a site.
    pub site: bool,
    /// The file that `report --prices` takes.
    pub prices: Option<String>,
}

/// One kind of machine. The default is whatever the scheduler gives when it is asked for none in particular.
#[derive(Debug, Clone, PartialEq, smart_default::SmartDefault)]
pub struct Runner {
    /// Lower-case letters, digits and hyphens, so that it is safe in any job's or file's name.
    #[default = "cpu"]
    pub name: String,
    /// Where its table begins, for messages.
    pub line: usize,
    pub gpu: bool,
    pub engine: Option<String>,
    #[default = 1]
    pub shards: usize,
    /// How long each of its jobs may take.
    pub timeout_minutes: Option<u64>,
    pub labels: Vec<String>,
    pub partition: Option<String>,
    /// Further options for `sbatch` and for `sweep`, each as a shell would split it.
    pub sbatch: Vec<String>,
    pub flags: Vec<String>,
    pub setup: Option<String>,
    /// A folder that outlives the job, in place of the CI service's cache.
    pub cache: Option<String>,
    /// The name of the runner that this one is compared with, apart from the night's verdict.
    pub canary: Option<String>,
}

impl Runner {
    /// What `engine` may be.
    pub const ENGINES: [&str; 5] = ["auto", "docker", "podman", "apptainer", "process"];
}
