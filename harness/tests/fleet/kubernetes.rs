//! The Kubernetes objects, as a real API server stores them. Each pod's command runs here as a process.

use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::api_server::ApiServer;
use super::project::{Project, SWEEP, gpu_runner, pipeline};
use crate::common::scenario::DRIVER_580;
use crate::common::{Ended, assert_holds, wait_until};

const PLAN: &str = "plan matrix.toml --format kubernetes";
const IMAGE: &str = "image = 'registry.example.invalid/cusweep:1'\n";

/// The job whose name holds `name`, from the API server.
fn job(server: &ApiServer, name: &str) -> Value {
    let all: Value = serde_json::from_str(&server.ask("get jobs -o json").exits(0).stdout).unwrap();
    let is_it = |job: &&Value| job["metadata"]["name"].as_str().unwrap().contains(name);
    all["items"].as_array().unwrap().iter().find(is_it).unwrap()["spec"].clone()
}

fn pod(project: &Project, job: &Value, index: usize) -> Command {
    let words = job["template"]["spec"]["containers"][0]["command"].as_array().unwrap();
    let mut command = project.command(words[0].as_str().unwrap());
    command.args(words[1..].iter().map(|word| word.as_str().unwrap()));
    command.env("JOB_COMPLETION_INDEX", index.to_string()).env("CUSWEEP_RESULTS", project.path("volume"));
    command
}

fn night(project: &Project) -> String {
    let mut nights = project.path("volume").read_dir().unwrap().flatten();
    format!("volume/{}", nights.find(|it| it.file_name() != "baseline").unwrap().file_name().display())
}

#[test(needs = [WHEELS, CONDA, GXX, BASH, OPENSSL])]
fn a_restricted_namespace_takes_a_night_whose_pods_equal_one_whole_run() {
    let (server, (_machine, gpu)) = (ApiServer::start(), gpu_runner(DRIVER_580));
    let labels = "labels = ['self-hosted', 'nvidia.com/gpu.family=ampere']\nname = 'a100'\n";
    let tables = format!("# \"\u{e9}\u{2028}\\\n{}{IMAGE}[[runner]]\nshards = 3\n{gpu}{labels}", pipeline());
    let project = Project::new(&tables);
    let text = project.read("matrix.toml");
    project.write("matrix.toml", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    server.apply(&project.run(PLAN).exits(0).stdout).exits(0);
    let stored: Value = serde_json::from_str(&server.ask("get configmaps -o json").exits(0).stdout).unwrap();
    assert_eq!(stored["items"][0]["data"]["matrix.toml"], text);

    let [cpu, a100, verdict] = ["-cpu-", "-a100-", "-verdict"].map(|name| job(&server, name));
    assert_eq!((&cpu["completionMode"], &cpu["completions"]), (&json!("Indexed"), &json!(3)));
    let on_gpu = &a100["template"]["spec"];
    assert_eq!(on_gpu["nodeSelector"], json!({"nvidia.com/gpu.family": "ampere"}));
    assert_eq!(on_gpu["containers"][0]["resources"]["limits"]["nvidia.com/gpu"], "1");
    assert!(!cpu.to_string().contains("nvidia.com/gpu"));

    // The verdict's pod starts with the others.
    project.run(&format!("{SWEEP} --out volume/baseline")).exits(0);
    let ended = std::thread::scope(|scope| {
        let last = scope.spawn(|| Ended::of(&mut pod(&project, &verdict, 0)));
        let pods = [(&cpu, 0), (&cpu, 1), (&cpu, 2), (&a100, 0), (&cpu, 1)];
        let ended = pods.map(|(job, index)| Ended::of(&mut pod(&project, job, index)));
        (last.join().unwrap(), ended)
    });
    ended.1.into_iter().for_each(|pod| drop(pod.exits(0)));
    assert_holds(&ended.0.exits(0).stdout, &["Against the baseline: no regression"]);
    let merged = format!("{}/merged", night(&project));
    assert_eq!(project.gpu_verdicts(&merged), ["pass ran native"; 3]);
    let mut built = project.results(&merged);
    built.retain(|record| record.contains("\"gpu\":null"));
    assert_eq!(built.len(), project.results("volume/baseline").len());

    // The namespace would have refused more rights.
    let privileged = project.run(PLAN).stdout.replace("runAsNonRoot: true", "runAsNonRoot: false");
    server
        .apply(&privileged.replace("name: cusweep-cpu", "name: other"))
        .exits(1)
        .says("violate PodSecurity");
}

#[test(needs = [WHEELS, CONDA, BASH, OPENSSL])]
fn an_evicted_pod_is_followed_by_one_that_resumes_its_shard() {
    let (server, marks) = (ApiServer::start(), Project::new(""));
    let check = format!("cd {:?}; mkdir begun || exit 0; sleep 600", marks.path(""));
    let project = Project::new(&format!(
        "{}{IMAGE}[[check]]\nname = 'hangs'\ncommand = ['sh', '-c', '{check}']\n\
         [[runner]]\nflags = '--case native-code,hangs'\n",
        pipeline()
    ));
    server.apply(&project.run(PLAN).exits(0).says("under /work").stdout).exits(0);
    let cpu = job(&server, "-cpu-");
    let mut first = pod(&project, &cpu, 0).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_until("the check begins", || marks.path("begun").exists() || first.try_wait().unwrap().is_some());
    kill_process(Pid::from_child(&first), Signal::TERM).unwrap();
    assert_eq!(first.wait().unwrap().code(), Some(143));
    let run = format!("{}/runs/cpu-1", night(&project));
    assert!(!project.path(&format!("{run}.exit")).exists());

    Ended::of(&mut pod(&project, &cpu, 0)).exits(0).says("6 records kept, 3 to go");
    // An eviction may also come between the report and the exit code.
    std::fs::remove_file(project.path(&format!("{run}.exit"))).unwrap();
    Ended::of(&mut pod(&project, &cpu, 0)).exits(0).says("9 records kept, 0 to go");
    Ended::of(&mut pod(&project, &job(&server, "-verdict"), 0)).exits(0);
    assert_eq!(project.records(&format!("{}/merged", night(&project))).len(), 9);
}

#[test(needs = [WHEELS, CONDA, BASH, OPENSSL])]
fn a_sweep_that_is_killed_alone_gets_another_try() {
    let (server, marks) = (ApiServer::start(), Project::new(""));
    // The first time, `timeout` ends as it does when its sweep is killed.
    let setup = format!("if mkdir {:?}; then timeout() {{ return 137; }}; fi", marks.path("tried"));
    let project = Project::new(&format!("{}{IMAGE}[[runner]]\nsetup = '{setup}'\n", pipeline()));
    server.apply(&project.run(PLAN).exits(0).stdout).exits(0);
    let cpu = job(&server, "-cpu-");
    Ended::of(&mut pod(&project, &cpu, 0)).exits(137);
    Ended::of(&mut pod(&project, &cpu, 0)).exits(0);
}

#[test]
fn what_a_cluster_would_refuse_or_misread_is_refused_when_planning() {
    let gpu = "[[runner]]\ngpu = true\nengine = 'docker'\n";
    for (tables, said) in [
        (gpu.to_owned(), "set `image` under [pipeline]"),
        (format!("[pipeline]\n{IMAGE}setup = 'echo $$'\n"), "$BASHPID"),
        (format!("[pipeline]\n{IMAGE}{gpu}labels = ['kind=big card']\n"), "is not a label of a node"),
        (format!("[pipeline]\n{IMAGE}{gpu}labels = ['kind=a', 'kind=b']\n"), "two values of the label kind"),
    ] {
        Project::new(&tables).run(PLAN).exits(2).says(said);
    }
    let project = Project::new(&format!("[pipeline]\n{IMAGE}{gpu}labels = ['a100']\n"));
    let planned = project.run(PLAN).exits(0).says("and not docker").says("a100=true").stdout;
    assert!(planned.contains("--engine process") && !planned.contains("--engine docker"));
}
