//! Questions as people ask them.

use cusweep_advice::stacks::{self, Card, Outlook, Question};
use cusweep_compat::published::Os;
use cusweep_matrix::Arch;

use super::{advise, holds, json};

#[test]
fn an_old_tensorflow_gets_its_libraries_drivers_pythons_and_pins() {
    holds(
        "--gpu Tesla_P100 --framework tensorflow==2.2.0",
        &[
            "It works, with CUDA 10.1 and cuDNN 7.6.",
            "418.39 up to the 580 branch. [published]",
            "Python 3.5, 3.6, 3.7, 3.8. [measured]",
            "python=3.8 pip cudatoolkit=10.1 cudnn=7.6",
            "pip install tensorflow==2.2.0 'protobuf<3.21'",
            "The package is `tensorflow`",
        ],
    );
    holds(
        "--gpu 1080ti --framework tensorflow==1.12",
        &["is `tensorflow-gpu`, not `tensorflow`", "NVIDIA's archive"],
    );
}

#[test]
fn windows_has_its_own_numbers_and_its_own_last_release() {
    let args = "--gpu RTX_2070 --driver 30.0.15.1252 --framework tensorflow==2.5.0";
    holds(args, &["It works, with CUDA 11.2 and cuDNN 8.1.", "512.52", "cudnn64_8.dll", "\"protobuf<3.21\""]);
    assert_eq!(json(args), json(&format!("{args} --os windows")));
    let late = json("--gpu rtx3060 --os windows --framework tensorflow==2.16.1");
    assert_eq!(late["cause"], "cpu-fallback");
    assert_eq!(late["stacks"][0]["framework"], "tensorflow==2.10.0");
    assert_eq!(late["changes"][1]["of"][0], "os");
    holds(
        "--gpu rtx3060 --os windows --framework torch==2.5.1",
        &["torch==2.5.1+cu124", "--extra-index-url https://download.pytorch.org/whl/cu124"],
    );
}

#[test]
fn what_cannot_work_gets_its_cause_and_the_nearest_that_can() {
    for (args, cause, part, first) in [
        ("--gpu RTX_5090 --framework torch==1.13.1", "arch-too-new", "framework", "torch 2.7.1+cu128"),
        (
            "--gpu 755M --framework tensorflow-gpu==1.12.0",
            "arch-too-old",
            "framework",
            "tensorflow-gpu 1.4.0 with CUDA 8.0 and cuDNN 6",
        ),
        ("--gpu rtx3090 --framework tensorflow-gpu==1.15.0", "arch-too-new", "framework", "tensorflow 2.4.0"),
        ("--cuda 10.2 --framework tensorflow==2.2.0", "missing-library", "cuda", "CUDA 10.1"),
        ("--cuda 11.2 --framework tensorflow==2.4.0", "missing-library", "cuda", "CUDA 11.0"),
        (
            "--python 3.11 --framework tensorflow==2.10.0",
            "python-abi-mismatch",
            "python",
            "tensorflow 2.10.0",
        ),
        (
            "--gpu T4 --driver 470.57 --framework torch==2.5.1+cu124",
            "driver-too-old",
            "framework",
            "torch 2.5.1+cu118",
        ),
        (
            "--gpu V100 --driver 470.182 --framework torch==2.1.0",
            "driver-too-old",
            "framework",
            "torch 2.1.2+cu118",
        ),
        ("--gpu K40 --framework torch==1.9.0", "arch-too-old", "framework", "torch 1.3"),
        ("--gpu V100 --cuda 13.0", "arch-too-old", "cuda", "CUDA 12.9 and cuDNN 9.10"),
        ("--gpu K80 --driver 535 --cuda 11.8", "no-device", "driver", "CUDA 11.8"),
        ("--driver 535.104.05 --cuda 13.0", "driver-too-old", "cuda", "CUDA 12."),
    ] {
        let answer = json(args);
        assert_eq!(
            [&answer["verdict"], &answer["cause"], &answer["changes"][0]["of"][0]],
            ["cannot-work", cause, part],
            "{args}"
        );
        assert!(answer["stacks"][0]["title"].as_str().unwrap().contains(first), "{args}: {answer:#}");
    }
    holds(
        "--gpu RTX_5090 --framework torch==1.13.1",
        &["nothing in it runs on sm_120. [measured]", "Use torch 2.8.0."],
    );
    holds("--gpu 755M --framework tensorflow-gpu==1.12.0", &["TF_CUDA_COMPUTE_CAPABILITIES=3.0"]);
}

#[test]
fn what_works_only_with_care_says_so() {
    holds(
        "--gpu GTX_1080 --framework tensorflow==2.20.0",
        &["'tensorflow[and-cuda]==2.20.0' 'nvidia-cudnn-cu12<9.11'"],
    );
    holds(
        "--gpu H100 --framework tensorflow==2.10.0",
        &["compile PTX", "cudnn=8.9", "CUDA_CACHE_MAXSIZE", "spared the wait"],
    );
    holds(
        "--gpu A100 --driver 535.104.05 --cuda 12.9",
        &["It works", "new PTX does not", "accepts driver 535."],
    );
    holds("--gpu A100 --cuda 10.2 --framework torch==2.5.1", &["It works", "brings its own CUDA 12.4"]);
    assert_eq!(json("--gpu rtx5090 --framework torch==2.7.0+cu128")["verdict"], "likely");
    for args in ["--framework torch==99.0", "--cuda 20.0", "--gpu Jetson_Nano", "--framework tf-nightly==3.1"]
    {
        assert_eq!(json(args)["verdict"], "unknown", "{args}");
    }
}

#[test]
fn bad_input_names_the_next_step() {
    advise("--gpu GTX_860M").exits(2).says("sm_30").says("sm_50").says("Which is yours?");
    advise("--gpu rtx2O70").exits(2).says("Did you mean `RTX 2070`?");
    advise("--driver 12.4").exits(2).says("Driver Version");
    advise("--python 310").exits(2).says("such as 3.10");
    advise("--os plan9").exits(2).says("The choices are");
    advise("--framework ./torch-2.0.0-cp310-cp310-linux_x86_64.whl").exits(2).says("cannot read");
    advise("--gpu T4 --run ./nowhere").exits(2).says("nowhere");
}

/// Whatever is recommended must work when it is asked about, on the lowest driver that it names.
#[test]
fn every_recommendation_stands_when_it_is_asked_back() {
    let mut asked_back = 0;
    for (number, os) in
        [21, 30, 37, 52, 61, 75, 89, 100, 120].into_iter().flat_map(|sm| [(sm, Os::Linux), (sm, Os::Windows)])
    {
        for framework in [None, Some("tensorflow==2.3.0"), Some("torch==2.1.0")] {
            let gpu = Some(Card { name: None, arch: Arch::sm(number) });
            let framework = framework.map(|spec| spec.parse().unwrap());
            let question = Question { gpu, framework, os, ..Question::default() };
            let answer = stacks::advise(&question);
            assert!(answer.verdict != Outlook::CannotWork || !answer.changes.is_empty(), "{question:?}");
            for stack in answer.stacks.iter().filter(|stack| stack.os == os) {
                let back = Question {
                    framework: stack.framework.as_ref().map(|spec| spec.parse().unwrap()),
                    cuda: stack.cuda.clone(),
                    driver: stack.driver.lowest.clone(),
                    python: stack.python.last().cloned(),
                    ..question.clone()
                };
                let again = stacks::advise(&back);
                assert!(matches!(again.verdict, Outlook::Works | Outlook::Likely), "{back:?}\n{again:#?}");
                asked_back += 1;
            }
        }
    }
    assert!(asked_back > 60, "{asked_back}");
}

#[test]
fn ptx_in_some_modules_does_not_take_cuda_10_to_ampere() {
    for (gpu, torch) in [("rtx3090", "1.4.0"), ("rtx3090", "1.5.0"), ("H100", "1.5.0")] {
        assert_eq!(
            json(&format!("--gpu {gpu} --framework torch=={torch}"))["verdict"],
            "cannot-work",
            "{torch}"
        );
    }
    assert_eq!(json("--gpu V100 --framework torch==1.5.0")["verdict"], "works");
}

#[test]
fn wsl_gets_no_stack_for_a_card_before_pascal() {
    crate::common::assert_holds(&advise("--gpu k80 --os wsl").stdout, &["WSL2 serves Pascal and later"]);
    holds("--gpu P100 --os wsl", &["The best stack is"]);
}
