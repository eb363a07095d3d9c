//! `doctor`'s answer as text.

use cusweep_advice::diagnosis::machine::{Card, Checkup, Framework, LibraryFile, Machine};
use cusweep_compat::published::Os;
use cusweep_matrix::Status;

use crate::output::{Page, joined};

pub(super) fn page(machine: &Machine, checkup: &Checkup) -> Page {
    let mut page = Page::default();
    system(&mut page, machine);
    page.heading("Toolkits and libraries");
    for toolkit in &machine.toolkits {
        let rank = if toolkit.wins { "first on PATH" } else { "not used" };
        page.row(&format!("nvcc {}", toolkit.cuda), &format!("{} ({rank})", toolkit.nvcc));
    }
    if machine.toolkits.is_empty() {
        page.row("nvcc", "none");
    }
    machine.libraries.iter().for_each(|file| {
        library(&mut page, file, if file.wins { " (wins)" } else { " (hidden by an earlier one)" })
    });
    if !machine.libraries.iter().any(|file| file.name.contains("cudnn")) {
        page.row("cuDNN", "none on the loader's path");
    }
    page.heading("Python");
    match &machine.python {
        Some(python) => {
            page.row(&format!("Python {}", python.version), &python.path);
            python.frameworks.iter().for_each(|one| page.row(&one.package, &framework(one)));
            if python.frameworks.is_empty() {
                page.row("Frameworks", "none");
            }
            python.libraries.iter().for_each(|file| library(&mut page, file, ""));
        }
        None => page.row("Python", "none on PATH"),
    }
    if machine.system.os == Os::Linux {
        engines(&mut page, machine);
    }
    page.section("Notes", &checkup.notes, |page, note| page.paragraph("  - ", note));
    checkup.problems.iter().for_each(|problem| page.finding("Problem", problem));
    if checkup.problems.is_empty() {
        page.heading("No problem was found.");
    }
    page
}

fn engines(page: &mut Page, machine: &Machine) {
    page.heading("Containers");
    for engine in &machine.engines {
        let state = match (engine.works, engine.gpu_access) {
            (false, _) => "cannot be used",
            (true, None) => "answers, and there is no GPU to try it with",
            (true, Some(true)) => "a container sees the GPU",
            (true, Some(false)) => "a container does not get the GPU",
        };
        page.row(&engine.name, &format!("{state}: {}", engine.message.as_deref().unwrap_or_default()));
    }
    if machine.engines.is_empty() {
        page.row("Engines", "none on PATH");
    }
}

fn system(page: &mut Page, machine: &Machine) {
    let (system, driver) = (&machine.system, &machine.driver);
    page.heading("Machine");
    let parts = [
        Some(system.name.clone()),
        Some(format!("kernel {}", system.kernel)),
        system.glibc.as_ref().map(|glibc| format!("glibc {glibc}")),
        system.gcc.as_ref().map(|gcc| format!("gcc {gcc}")),
        system.wsl.map(|generation| format!("WSL{generation}")),
        system.in_container.then(|| "in a container".into()),
    ];
    page.row("System", &joined(parts.into_iter().flatten()));
    machine.gpus.iter().enumerate().for_each(|(index, gpu)| page.row(&format!("GPU {index}"), &card(gpu)));
    match system.pci_drivers.len() {
        _ if !machine.gpus.is_empty() => {}
        0 => page.row("GPU", "none"),
        count => page.row(
            "GPU",
            &format!("none usable; {count} on the PCI bus, held by: {}", joined(&system.pci_drivers)),
        ),
    }
    if let Some(devices) = &system.cuda_visible_devices {
        page.row("Visible GPUs", &format!("CUDA_VISIBLE_DEVICES=\"{devices}\""));
    }
    let absent = if system.wsl.is_some() { "none, as is right under WSL" } else { "not loaded" };
    if system.os == Os::Linux {
        page.row("Kernel module", &driver.kernel_module.as_ref().map_or(absent.into(), ToString::to_string));
    }
    let parts = [
        driver.version.as_ref().map(ToString::to_string),
        driver.cuda.as_ref().map(|cuda| format!("for CUDA up to {cuda}")),
        Some(driver.path.clone().unwrap_or_else(|| "none".into())),
    ];
    page.row("Driver library", &joined(parts.into_iter().flatten()));
    if let Some(error) =
        driver.error.as_ref().filter(|_| driver.path.is_some() || driver.kernel_module.is_some())
    {
        page.row("Driver error", error);
    }
}

fn card(gpu: &Card) -> String {
    let kernel = gpu.kernel.as_ref().map(|run| match (run.status, &run.cuda) {
        (Status::Pass, Some(cuda)) => format!("; a kernel from NVRTC {cuda} ran, and its output was right"),
        (Status::Skipped, _) => "; no kernel was run".into(),
        _ => format!("; a kernel failed: {}", run.message.as_deref().unwrap_or_default()),
    });
    format!("{}, {}, {} MiB{}", gpu.name, gpu.arch, gpu.memory_bytes >> 20, kernel.unwrap_or_default())
}

fn library(page: &mut Page, file: &LibraryFile, rank: &str) {
    let version = file.version.as_ref().map(|version| format!("{version}, ")).unwrap_or_default();
    page.row(&file.name, &format!("{version}{}{rank}", file.path));
}

fn framework(framework: &Framework) -> String {
    let code = &framework.code;
    let parts = [
        Some(framework.version.clone()),
        framework.is_cpu_only().then(|| "for the CPU alone".into()),
        framework.cuda.as_ref().map(|cuda| format!("CUDA {cuda}")),
        framework.cudnn.as_ref().map(|cudnn| format!("cuDNN {cudnn}")),
        (!code.sass.is_empty()).then(|| format!("machine code for {}", joined(&code.sass))),
        (!code.ptx.is_empty()).then(|| format!("PTX for {}", joined(&code.ptx))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
}
