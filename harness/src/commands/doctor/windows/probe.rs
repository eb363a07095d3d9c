//! Calls into the driver and cuDNN. A child process makes them, since a broken DLL may end whoever loads it.

use std::ffi::{CStr, c_char, c_int, c_uint};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use cusweep_matrix::protocol::PROBE_COMMAND;
use cusweep_matrix::{Arch, Version};
use libloading::Library;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::commands::doctor::ask::ask_within;

/// A virus scanner reads all of cuDNN before it may load.
const PATIENCE: Duration = Duration::from_secs(60);
const QUESTION: &str = "CUSWEEP_PROBE_QUESTION";
const FILE: &str = "CUSWEEP_PROBE_FILE";
/// `CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR` and `_MINOR`.
const CAPABILITY: [c_int; 2] = [75, 76];

#[derive(Default, Serialize, Deserialize)]
pub(super) struct SeenDriver {
    pub(super) version: Option<Version>,
    pub(super) cuda: Option<Version>,
    /// Each one's name, architecture and bytes of memory.
    pub(super) gpus: Vec<(String, Arch, u64)>,
    pub(super) error: Option<String>,
}

pub(super) fn driver(file: &Path, folders: &[PathBuf]) -> SeenDriver {
    ask("driver", file, folders)
        .unwrap_or_else(|error| SeenDriver { error: Some(error), ..Default::default() })
}

pub(super) fn cudnn_version(file: &Path, folders: &[PathBuf]) -> Option<Version> {
    // From cuDNN 9 on, the minor version has two digits.
    let number: u32 = ask("cudnn", file, folders).ok()?;
    let (major, rest) =
        if number < 10_000 { (number / 1000, number % 1000) } else { (number / 10_000, number % 10_000) };
    Some(Version::new(&[major, rest / 100, rest % 100]))
}

/// Whether it can load the part that convolves.
pub(super) fn cudnn_8_parts(file: &Path, folders: &[PathBuf]) -> Result<(), String> {
    ask("parts", file, folders)
}

/// The child finds further DLLs in `folders`.
fn ask<T: DeserializeOwned>(question: &str, file: &Path, folders: &[PathBuf]) -> Result<T, String> {
    let mut command = Command::new(env::current_exe().map_err(|error| error.to_string())?);
    command.arg(PROBE_COMMAND).env(QUESTION, question).env(FILE, file);
    let said = ask_within(PATIENCE, command.env("PATH", env::join_paths(folders).unwrap_or_default()))?;
    // cuDNN prints its complaint, and may then end with any code.
    serde_json::from_str(said.lines().last().unwrap_or_default()).map_err(|_| said)
}

pub(crate) fn probe_main() -> ExitCode {
    match answer() {
        Ok(answer) => println!("{answer}"),
        Err(error) => {
            eprintln!("{error:#}");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}

fn answer() -> Result<serde_json::Value> {
    // SAFETY: a DLL's start-up code may do anything, which is why this process is one of its own.
    let library = unsafe { Library::new(env::var_os(FILE).context("no file is named")?) }?;
    Ok(match env::var(QUESTION)?.as_str() {
        "driver" => {
            let mut seen = SeenDriver { version: driver_version(), ..SeenDriver::default() };
            seen.error = read_driver(&library, &mut seen).err().map(|error| format!("{error:#}"));
            serde_json::to_value(seen)?
        }
        "cudnn" => {
            // SAFETY: that is its signature in every cuDNN.
            let number = unsafe { library.get::<unsafe extern "system" fn() -> usize>("cudnnGetVersion")?() };
            number.into()
        }
        _ => {
            for check in ["cudnnOpsInferVersionCheck", "cudnnCnnInferVersionCheck"] {
                // SAFETY: that is the signature of both in cuDNN 8.
                let status = unsafe { library.get::<unsafe extern "system" fn() -> c_int>(check)?() };
                ensure!(status == 0, "{check} gives the status {status}");
            }
            serde_json::Value::Null
        }
    })
}

fn read_driver(driver: &Library, seen: &mut SeenDriver) -> Result<()> {
    macro_rules! call {
        ($name:literal $(, $argument:expr => $type:ty)*) => {
            // SAFETY: the types are those of cuda.h, and each pointer is to a live value or buffer of the size given.
            match unsafe { driver.get::<unsafe extern "system" fn($($type),*) -> c_int>($name)?($($argument),*) } {
                0 => {}
                status => bail!("{} failed with CUDA error {status}", $name),
            }
        };
    }
    let (mut number, mut count) = (0, 0);
    call!("cuDriverGetVersion", &mut number => &mut c_int);
    seen.cuda = Some(Version::from_cuda_number(number as u32));
    call!("cuInit", 0 => c_uint);
    call!("cuDeviceGetCount", &mut count => &mut c_int);
    for ordinal in 0..count {
        let (mut device, mut name, mut bytes, mut capability) = (0, [0u8; 256], 0, [0; 2]);
        call!("cuDeviceGet", &mut device => &mut c_int, ordinal => c_int);
        call!("cuDeviceGetName", name.as_mut_ptr().cast() => *mut c_char, 255 => c_int, device => c_int);
        call!("cuDeviceTotalMem_v2", &mut bytes => &mut u64, device => c_int);
        for (value, attribute) in capability.iter_mut().zip(CAPABILITY) {
            call!("cuDeviceGetAttribute", value => &mut c_int, attribute => c_int, device => c_int);
        }
        let name = CStr::from_bytes_until_nul(&name)?.to_string_lossy().into_owned();
        seen.gpus.push((name, format!("{}.{}", capability[0], capability[1]).parse()?, bytes));
    }
    Ok(())
}

/// The driver's own library tells only which CUDA it serves.
fn driver_version() -> Option<Version> {
    let mut text = [0u8; 96];
    // SAFETY: the types are those of nvml.h, and the buffer is longer than the size given.
    unsafe {
        let nvml = Library::new("nvml.dll").ok()?;
        (nvml.get::<unsafe extern "C" fn() -> c_int>("nvmlInit_v2").ok()?() == 0).then_some(())?;
        let read =
            nvml.get::<unsafe extern "C" fn(*mut c_char, c_uint) -> c_int>("nvmlSystemGetDriverVersion");
        read.ok()?(text.as_mut_ptr().cast(), 80);
    }
    CStr::from_bytes_until_nul(&text).ok()?.to_str().ok()?.parse().ok()
}
