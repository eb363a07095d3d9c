//! The result of one case on one stack and target.

use std::hash::{BuildHasher, RandomState};
use std::ops::{Deref, DerefMut};
use std::{collections::HashMap, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{Arch, Driver, Evidence, Gpu, HostCompiler, Outcome, Status, Version, word::word};

/// One case on one target of a stack. A case that only loads a library has no target.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Cell {
    pub case: String,
    pub arch: Option<Arch>,
    /// A GPU's model and ordinal, where the target is a real device.
    pub gpu: Option<(String, usize)>,
}

impl Cell {
    pub fn is_on(&self, gpu: &Gpu) -> bool {
        self.gpu.as_ref().is_some_and(|(name, ordinal)| *name == gpu.name && *ordinal == gpu.ordinal)
    }
}

word! {
    /// What the vendors' tables predict for a cell.
    Expected {
        Pass,
        Fail,
    }
}

/// One line of `records.jsonl`, from which a [`Record`] is made.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RecordLine {
    pub stack: String,
    /// Major and minor, as loaded. Where nothing was loaded, as planned.
    pub cuda: Option<Version>,
    pub cudnn: Option<Version>,
    /// `torch==2.5.1`: as installed, or else as planned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub framework: Option<String>,
    /// Set where nvcc builds the case.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host_compiler: Option<HostCompiler>,
    pub host: String,
    /// When the sweep that made this record began. It tells the nights of a merged run apart.
    pub run: String,
    pub arch: Option<Arch>,
    pub gpu: Option<Gpu>,
    /// Set on a GPU's records and on an unpacked driver's: no other verdict involves the driver.
    pub driver: Option<Driver>,
    pub case: String,
    /// `torch==2.7.0`, in an environment. A record of one with none speaks of the whole.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub package: Option<String>,
    #[serde(flatten)]
    pub outcome: Outcome,
    /// What the vendors' tables predict, where they speak of this cell.
    #[serde(default)]
    pub expected: Option<Expected>,
    pub engine: Option<String>,
    pub image_id: Option<String>,
    /// The probe's output, relative to the run folder.
    pub log: Option<String>,
    /// RFC 3339, in UTC.
    pub time: String,
}

/// Declares the fields that neighbouring records have in common.
macro_rules! with_origin {
    ($($field:ident: $type:ty,)*) => {
        /// The stack, the machine and the probe that a record is from. [`RecordLine`] explains the fields.
        #[derive(Debug, Clone, PartialEq)]
        pub struct Origin {
            $(pub $field: $type,)*
        }

        impl From<RecordLine> for Record {
            fn from(line: RecordLine) -> Self {
                let RecordLine { $($field,)* arch, case, package, outcome, expected, time } = line;
                let (origin, outcome) = (Arc::new(Origin { $($field,)* }), Arc::new(outcome));
                Self { origin, arch, case, package, outcome, expected, time }
            }
        }

        impl From<Record> for RecordLine {
            fn from(Record { origin, arch, case, package, outcome, expected, time }: Record) -> Self {
                let (Origin { $($field,)* }, outcome) = (Arc::unwrap_or_clone(origin), Arc::unwrap_or_clone(outcome));
                Self { $($field,)* arch, case, package, outcome, expected, time }
            }
        }
    };
}

with_origin! {
    stack: String,
    cuda: Option<Version>,
    cudnn: Option<Version>,
    framework: Option<String>,
    host_compiler: Option<HostCompiler>,
    host: String,
    run: String,
    gpu: Option<Gpu>,
    driver: Option<Driver>,
    engine: Option<String>,
    image_id: Option<String>,
    log: Option<String>,
}

/// A [`RecordLine`] in memory. A report holds all records at once, so they share their origins and outcomes.
/// The origin's fields read as the record's own.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "RecordLine", into = "RecordLine")]
pub struct Record {
    pub origin: Arc<Origin>,
    pub arch: Option<Arch>,
    pub case: String,
    pub package: Option<String>,
    pub outcome: Arc<Outcome>,
    pub expected: Option<Expected>,
    pub time: String,
}

impl Deref for Record {
    type Target = Origin;

    fn deref(&self) -> &Origin {
        &self.origin
    }
}

impl DerefMut for Record {
    fn deref_mut(&mut self) -> &mut Origin {
        Arc::make_mut(&mut self.origin)
    }
}

/// Has records share their equal parts as they are read.
#[derive(Default)]
pub struct Sharing {
    /// By a hash of the fields that most often tell two apart.
    origins: HashMap<u64, Arc<Origin>>,
    outcomes: HashMap<u64, Arc<Outcome>>,
    hasher: RandomState,
}

impl Sharing {
    pub fn share(&mut self, mut record: Record) -> Record {
        fn share<T: PartialEq>(known: &mut HashMap<u64, Arc<T>>, key: u64, own: &mut Arc<T>) {
            match known.get(&key).filter(|known| *known == own) {
                Some(known) => own.clone_from(known),
                None => _ = known.insert(key, Arc::clone(own)),
            }
        }
        let Origin { stack, host, run, log, gpu, .. } = &*record.origin;
        let key = self.hasher.hash_one((stack, host, run, log, gpu.as_ref().map(|gpu| &gpu.uuid)));
        share(&mut self.origins, key, &mut record.origin);
        // No two timings are equal.
        let Outcome { message, source_hash, code, libraries, reused, measurement: None, .. } =
            &*record.outcome
        else {
            return record;
        };
        let code = code.as_ref().map(|code| (code.built_for, &code.code_hash, &code.assembler));
        let paths = Vec::from_iter(libraries.iter().map(|library| &library.path));
        let key =
            self.hasher.hash_one((&record.case, record.arch, message, source_hash, code, paths, reused));
        share(&mut self.outcomes, key, &mut record.outcome);
        record
    }
}

impl Record {
    pub fn outcome_mut(&mut self) -> &mut Outcome {
        Arc::make_mut(&mut self.outcome)
    }

    /// Whether it passed or failed. An error and a skip say nothing of the combination.
    pub fn has_verdict(&self) -> bool {
        matches!(self.outcome.status(), Status::Pass | Status::Fail)
    }

    /// What it answers on its stack and target: the case, and the package without its version.
    pub fn question(&self) -> (&str, Option<&str>) {
        (&self.case, self.package.as_ref().and_then(|package| package.split("==").next()))
    }

    /// `triad`, or `package-code of torch`.
    pub fn title(&self) -> String {
        match self.question() {
            (case, Some(package)) => format!("{case} of {package}"),
            (case, None) => case.to_owned(),
        }
    }

    pub fn is_of_an_environment(&self) -> bool {
        self.stack.starts_with("env:")
    }

    /// `torch` and 2.5.1, of `torch==2.5.1+cu124`.
    pub fn framework_release(&self) -> Option<(&str, Version)> {
        let (name, release) = self.framework.as_ref()?.split_once("==")?;
        Some((name, release.split('+').next()?.parse().ok()?))
    }

    /// Whether this is a verdict of cusweep's own on a cell that the tables speak of.
    pub fn tests_the_tables(&self) -> bool {
        self.expected.is_some()
            && self.outcome.evidence().is_some_and(|evidence| evidence != Evidence::Published)
    }

    pub fn is_surprise(&self) -> bool {
        self.tests_the_tables()
            && (self.outcome.status() == Status::Pass) != (self.expected == Some(Expected::Pass))
    }

    /// The cell of the plan that this record fills.
    pub fn cell(&self) -> Cell {
        let gpu = self.gpu.as_ref().map(|gpu| (gpu.name.clone(), gpu.ordinal));
        Cell { case: self.case.clone(), arch: self.arch, gpu }
    }
}
