//! Made-up runs. Their verdicts are plausible and their figures are invented.

use cusweep_compat::published::never_built;
use cusweep_matrix::{
    Arch, Case, CaseKind, Cause, Cell, Code, Driver, DriverKind, Evidence, Gpu, Hardware, Host, Library,
    Manifest, Measurement, Outcome, Peak, PeakKind, Plan, PlannedStack, Record, RecordLine, Route, Stack,
    Stage, Timing, Unit, Verdict, fleet,
};

pub(crate) const OLD: &str = "conda:cuda-9.2";
pub(crate) const NEW: &str = "wheel:cuda-13.0+cudnn-9.19";
pub(crate) const GPU: &str = "Made-up GPU";

/// Markup, a formula, a terminal's escape sequences and a change of writing direction.
pub(crate) const HOSTILE: &str = "=1+1\"'></text></svg></pre><script>document.title='injected'</script><injected>\u{1b}[2J\u{9b}\r\u{202e}";

pub(crate) struct Run {
    pub(crate) manifest: Manifest,
    pub(crate) records: Vec<Record>,
}

/// Named here, so that a new case of the catalogue changes no test's counts.
const CASES: &str = "native-code ptx-jit copy triad reduce transpose shared-bandwidth l2-bandwidth host-to-device \
    device-to-host fma-fp64 fma-fp32 fma-fp16 dp4a sgemm atomics atomics-fp64 byte-bits \
    launch-latency shuffle-sync shuffle-legacy wmma-fp16 mma-fp16 mma-int8 mma-tf32 mma-bf16 \
    mma-fp8 cp-async clusters cublas-load cublas-sgemm cublas-dgemm cublas-gemm-tf32 \
    cublas-gemm-fp16 cublas-gemm-bf16 cudnn-load cudnn-conv cudnn-conv-fp16 \
    cudnn-conv-backward-data cudnn-conv-backward-filter cudnn-pool cudnn-softmax";

pub(crate) fn stack(cuda: &str, cudnn: Option<&str>) -> PlannedStack {
    let mut planned = whole_stack(cuda, cudnn);
    planned.cases.retain(|case| CASES.split(' ').any(|id| id == case));
    planned
}

/// With every case of the suite.
pub(crate) fn whole_stack(cuda: &str, cudnn: Option<&str>) -> PlannedStack {
    let stack = Stack::Packages { cuda: cuda.parse().unwrap(), cudnn: cudnn.map(|v| v.parse().unwrap()) };
    let cases = Case::suite().filter(|case| cudnn.is_some() || !case.id.starts_with("cu"));
    let cases = cases
        .filter(|case| case.id != "runtime-init" && !case.is_marked(cusweep_matrix::CaseMark::OnRequest));
    let skipped = stack.versions().and_then(|(cuda, cudnn)| never_built(cuda, cudnn?));
    PlannedStack { skipped, ..PlannedStack::new(stack, None, cases.map(|case| case.id.clone()).collect()) }
}

pub(crate) fn gpu() -> Gpu {
    let (name, uuid) = (GPU.to_owned(), "GPU-made-up".to_owned());
    Gpu {
        name,
        arch: Arch::sm(90),
        uuid,
        ordinal: 0,
        sm_count: 1,
        memory_bytes: 1 << 30,
        power_limit_w: None,
    }
}

fn driver() -> Driver {
    let (version, cuda) = (Some("999.01".parse().unwrap()), "13.0".parse().unwrap());
    Driver {
        version,
        kind: DriverKind::Host,
        cuda,
        kernel_module: None,
        path: "/made-up/libcuda.so.1".into(),
    }
}

pub(crate) fn measurement(unit: Unit) -> Measurement {
    Measurement {
        throughput: 1234.0,
        unit,
        timing: Timing { samples: 9, median_s: 1.0, min_s: 1.0, max_s: 1.0, noise: Some(0.01) },
        peak: (!unit.lower_is_better()).then_some(Peak { value: 2468.0, kind: PeakKind::Derived }),
        problem: [("n".to_owned(), 4096), ("batch".to_owned(), 128)].into(),
        ..Measurement::claimed(0.0, unit)
    }
}

/// The old stack knows targets up to sm_70, and the new one those from sm_75.
fn outcome(old: bool, cell: &Cell) -> Outcome {
    let case = Case::find(&cell.case).unwrap();
    let Some(arch) = cell.arch else { return Outcome::pass(Evidence::Loaded, Stage::Load) };
    let refused = |cause, message| Outcome::fail(Evidence::Assembled, Stage::Compile, cause, message);
    let known = old == (arch.number() <= 70);
    let route = Some(if known && case.id != "ptx-jit" { Route::Native } else { Route::Jit });
    if case.kind == CaseKind::Call && cell.gpu.is_none() {
        Outcome::skipped(Stage::Run, "made-up reason: it needs a GPU")
    } else if !known && (!old || case.id == "native-code") {
        refused(Cause::CompilerArchUnsupported, "made-up refusal of the target")
    } else if case.id.starts_with("mma-") && (old || arch.number() < 80) {
        refused(Cause::FeatureUnsupported, "made-up refusal of the instruction")
    } else if cell.gpu.is_some() {
        Outcome {
            route,
            measurement: case.unit.map(measurement),
            ..Outcome::pass(Evidence::Ran, Stage::Check)
        }
    } else if route == Some(Route::Jit) && case.kind == CaseKind::Feature {
        Outcome::skipped(Stage::Assemble, "made-up reason: no assembler")
    } else if route == Some(Route::Jit) {
        Outcome { route, ..Outcome::pass(Evidence::Ptx, Stage::Compile) }
    } else {
        let (registers, spill_bytes, code_bytes) = (Some(37), Some(8), Some(512));
        let code = Code { registers, spill_bytes, code_bytes, ..Code::new(arch) };
        let libraries =
            vec![Library { name: "nvrtc".into(), version: None, path: "/made-up/libnvrtc.so".into() }];
        Outcome { route, code: Some(code), libraries, ..Outcome::pass(Evidence::Assembled, Stage::Assemble) }
    }
}

impl Run {
    pub(crate) fn of(stacks: Vec<PlannedStack>, gpus: Vec<Gpu>) -> Self {
        let arch =
            cusweep_matrix::architectures().iter().filter(|row| row.default).map(|row| row.arch).collect();
        let plan = Plan::of(arch, stacks);
        let mut records = Vec::new();
        for planned in &plan.stacks {
            let Stack::Packages { cuda, cudnn } = &planned.stack else { continue };
            records.extend(
                plan.cells(planned, &gpus)
                    .into_iter()
                    .map(|cell| RecordLine {
                        framework: None,
                        host_compiler: None,
                        package: None,
                        stack: planned.id.clone(),
                        cuda: Some(cuda.clone()),
                        cudnn: cudnn.clone(),
                        host: "made-up-host".into(),
                        run: "2000-01-01T00:00:00Z".into(),
                        arch: cell.arch,
                        gpu: gpus.iter().find(|gpu| cell.is_on(gpu)).cloned(),
                        driver: cell.gpu.is_some().then(driver),
                        outcome: outcome(cuda.major() < 13, &cell),
                        case: cell.case,
                        expected: None,
                        engine: Some("process".into()),
                        image_id: None,
                        log: Some("logs/made up.log".into()),
                        time: "2000-01-01T00:00:00Z".into(),
                    })
                    .map(Record::from),
            );
        }
        let hardware = Hardware { driver: (!gpus.is_empty()).then(driver), gpus, problem: None };
        let host = Host { label: "made-up-host".into(), system: "Made-up OS".into(), hardware };
        let manifest = Manifest::begin("2000-01-01T00:00:00Z".into(), host, plan);
        Self { manifest, records }
    }

    pub(crate) fn without_gpu() -> Self {
        Self::of(vec![stack("9.2", None), stack("13.0", Some("9.19"))], Vec::new())
    }

    pub(crate) fn with_gpu() -> Self {
        Self::of(vec![stack("9.2", None), stack("13.0", Some("9.19"))], vec![gpu()])
    }

    /// A wrong result and a missing library among passes, a stack that could not be fetched, and
    /// one that cannot exist.
    pub(crate) fn troubled() -> Self {
        let stacks = vec![stack("9.2", None), stack("12.4", None), stack("13.0", Some("9.19"))];
        let mut run = Self::of(stacks, vec![gpu()]);
        let skipped = Some("made-up reason: never built".to_owned());
        run.manifest.plan.stacks.push(PlannedStack { skipped, ..stack("13.0", Some("7.6")) });
        for record in &mut run.records {
            *record.outcome_mut() = match (record.stack.as_str(), record.case.as_str(), &record.gpu) {
                ("wheel:cuda-12.4", ..) => {
                    Outcome::error(Stage::Fetch, Cause::StackUnavailable, "made-up download failure")
                }
                (NEW, "sgemm", Some(_)) => {
                    Outcome::fail(Evidence::Ran, Stage::Check, Cause::WrongResult, "made-up mismatch")
                }
                (NEW, "cudnn-load", _) => Outcome::fail(
                    Evidence::Loaded,
                    Stage::Load,
                    Cause::MissingLibrary,
                    "made-up missing file",
                ),
                _ => continue,
            };
        }
        run
    }

    /// Hostile text in every field that takes text.
    pub(crate) fn hostile() -> Self {
        let text = || HOSTILE.to_owned();
        let mut run = Self::with_gpu();
        run.records
            .retain(|record| record.gpu.is_some() && ["triad", "mma-fp8"].contains(&record.case.as_str()));
        for (index, record) in run.records.iter_mut().enumerate() {
            (record.stack, record.host, record.case) = (text(), text(), format!("{HOSTILE}{index}"));
            (record.engine, record.image_id) = (Some(text()), Some(text()));
            record.log = Some(format!("logs/{}", text().replace('/', "")));
            // Charts shorten names, so this one has its markup at the end.
            record.gpu = Some(Gpu { name: format!("{HOSTILE}<injected>"), uuid: text(), ..gpu() });
            record.outcome_mut().message = Some(text());
            record.outcome_mut().warnings = vec![text()];
            record.outcome_mut().libraries = vec![Library { name: text(), version: None, path: text() }];
            if let Verdict::Fail(_, cause) | Verdict::Error(cause) = &mut record.outcome_mut().verdict {
                *cause = Cause::Crash;
            }
        }
        let hardware = Hardware { problem: Some(text()), ..Hardware::default() };
        run.manifest.host = Host { label: text(), system: text(), hardware };
        (run.manifest.started, run.manifest.cusweep) = (text(), text());
        run.manifest.plan.stacks[0].skipped = Some(text());
        run
    }

    /// Runs that no sweep should write, but a report must survive.
    pub(crate) fn odd() -> Vec<Self> {
        let mut runs =
            vec![Self::of(Vec::new(), Vec::new()), Self { records: Vec::new(), ..Self::with_gpu() }];
        for value in [f64::NAN, f64::INFINITY, -1.0, 0.0, f64::MAX] {
            for peak_only in [false, true] {
                let mut run = Self::with_gpu();
                run.records.retain(|record| record.case == "triad" && record.gpu.is_some());
                run.records[0].case = "case-from-the-future".into();
                run.records[0].gpu = Some(Gpu { arch: Arch::sm(190), ordinal: usize::MAX, ..gpu() });
                for found in
                    run.records.iter_mut().filter_map(|record| record.outcome_mut().measurement.as_mut())
                {
                    found.throughput = if peak_only { 1.0 } else { value };
                    found.peak = Some(Peak { value, kind: PeakKind::Datasheet });
                    found.timing.noise = Some(f64::NAN);
                }
                runs.push(run);
            }
        }
        runs
    }

    /// The same run, as another host or night made it.
    pub(crate) fn at(mut self, host: &str, day: usize) -> Self {
        let started = format!("2000-01-{day:02}T00:00:00Z");
        (self.manifest.host.label, self.manifest.started) = (host.into(), started.clone());
        self.records.iter_mut().for_each(|record| (record.host, record.run) = (host.into(), started.clone()));
        self
    }

    pub(crate) fn merged(runs: Vec<Self>) -> Self {
        let manifest = Manifest::merge(runs.iter().map(|run| &run.manifest)).unwrap();
        let mut records = runs.into_iter().flat_map(|run| run.records).collect();
        fleet::merge_records(&mut records);
        Self { manifest, records }
    }

    /// The new stack's record of `case` on the GPU.
    pub(crate) fn on_gpu(&mut self, case: &str) -> &mut Record {
        self.records.iter_mut().find(|one| one.stack == NEW && one.case == case && one.gpu.is_some()).unwrap()
    }

    pub(crate) fn html(&self) -> String {
        cusweep_reports::render_html(&self.manifest, &self.records).unwrap()
    }

    pub(crate) fn terminal(&self) -> String {
        cusweep_reports::render_terminal(&self.manifest, &self.records, false)
    }

    pub(crate) fn csv(&self) -> String {
        let mut bytes = Vec::new();
        cusweep_reports::write_csv(&mut bytes, &self.records).unwrap();
        String::from_utf8(bytes).unwrap()
    }
}
