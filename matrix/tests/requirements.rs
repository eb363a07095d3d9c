//! Requirements, judged on made-up records.

use std::path::Path;

use cusweep_matrix::{Gate, Hardware, Host, Manifest, Matrix, Plan, Record};
use serde_json::json;

/// From `cuda case arch status evidence route gpu throughput`, with `-` for none. A GPU is `name#card`.
fn made_up(words: &str) -> Record {
    let word = |index| words.split(' ').nth(index).filter(|word| *word != "-");
    let gpu = word(6).map(|card| {
        let name = format!("Made-up {}-SXM", card.split('#').next().unwrap());
        json!({"name": name, "arch": word(2), "uuid": card, "ordinal": 0, "sm_count": 1, "memory_bytes": 1})
    });
    let measurement = word(7).map(|figure| {
        json!({"throughput": figure.parse::<f64>().unwrap(), "unit": "GB/s", "problem": {}, "conditions": {}})
    });
    serde_json::from_value(json!({
        "stack": format!("wheel:cuda-{}", word(0).unwrap()), "host": "made-up", "run": "", "time": "", "stage": "check",
        "cuda": word(0), "case": word(1), "arch": word(2), "status": word(3), "evidence": word(4), "route": word(5),
        "gpu": gpu, "measurement": measurement,
    }))
    .unwrap()
}

const BUILT: [&str; 4] = [
    "12.4 triad sm_80 pass assembled native",
    "12.4 triad sm_120 pass assembled jit",
    "13.0 triad sm_80 pass assembled native",
    "13.0 triad sm_120 pass assembled native",
];
const RAN: [&str; 2] =
    ["12.4 triad sm_80 pass ran native A100#1 100", "13.0 triad sm_80 pass ran native A100#1 90"];

fn gate(require: &str, records: &[&str], shard: Option<&str>) -> Gate {
    let text =
        format!("arch = [80, 120]\ncases = 'triad'\n[[stack]]\ncuda = [12.4, 13.0]\n[[require]]\n{require}");
    let plan = Plan::new(
        &Matrix::parse(
            text.replace("; ", "\n").as_bytes(),
            Path::new("/"),
            None,
            &cusweep_matrix::VersionRange::ends,
        )
        .unwrap(),
    )
    .unwrap();
    let plan = shard.into_iter().fold(plan, |plan, shard| plan.part(shard.parse().unwrap()));
    let host = Host { label: "made-up".into(), system: String::new(), hardware: Hardware::default() };
    let stored = serde_json::to_string(&Manifest::begin(String::new(), host, plan)).unwrap();
    Gate::of(&serde_json::from_str(&stored).unwrap(), &Vec::from_iter(records.iter().copied().map(made_up)))
}

#[track_caller]
fn expect(records: &[&str], table: &[(&str, &str)]) {
    for (require, shortfall) in table {
        let gate = gate(require, records, None);
        let reasons: Vec<_> = gate.unmet.iter().flat_map(|unmet| unmet.reasons.clone()).collect();
        assert!(gate.judged > 0);
        assert_eq!(reasons.is_empty(), shortfall.is_empty(), "{require}: {reasons:?}");
        assert!(reasons.join("\n").contains(shortfall), "{require}: {reasons:?}");
    }
}

#[test]
fn every_value_of_every_list_must_have_been_tested() {
    expect(
        &BUILT,
        &[
            ("cuda = [12, 13]; arch = [80, 120]; cases = 'triad'", ""),
            ("cudnn = 'none'", ""),
            ("cuda = '12.04'; cudnn = 'none'", ""),
            ("cuda = [12, 11.8]", "no record matches"),
            ("cuda = '12.4.99'", "no record matches"),
            ("cudnn = 9", "no record matches"),
            ("framework = 'torch'", "no record matches"),
            ("cases = ['triad', 'copy']", "no record matches"),
            ("cases = '!triad'", "no record matches"),
            ("arch = [80, 90]", "has no record for that target"),
            ("evidence = 'ran'", "has no record on such a GPU"),
            ("cases = 'triad'; min_throughput = 1", "has no record on such a GPU"),
            ("route = 'compatible'", "cuda-12.4: triad on sm_120 passes only by the route jit"),
            ("route = 'native'; cuda = 13", ""),
        ],
    );
    expect(&BUILT[..3], &[("cases = 'triad'", "cuda-13.0: triad on sm_120 has no record")]);
    expect(&BUILT[..2], &[("cases = 'triad'", "cuda-13.0: triad has no record")]);
}

#[test]
fn only_a_pass_on_enough_evidence_meets_one() {
    for (record, shortfall) in [
        ("13.0 triad sm_120 fail assembled", "fails"),
        ("13.0 triad sm_120 error", "has no verdict"),
        ("13.0 triad sm_120 skipped", "was skipped"),
        ("13.0 triad sm_120 pass published", "only the evidence published"),
    ] {
        expect(&[&BUILT[..3], &[record]].concat(), &[("cases = 'triad'", shortfall), ("cuda = 12", "")]);
    }
    let ptx = [&BUILT[..3], &["13.0 triad sm_120 pass ptx jit"]].concat();
    expect(&ptx, &[("evidence = 'ptx'", ""), ("evidence = 'assembled'", "only the evidence ptx")]);
}

#[test]
fn gpus_are_told_apart_by_name_and_by_card() {
    expect(
        &[&BUILT[..], &RAN].concat(),
        &[
            ("evidence = 'ran'; gpu = 'a100 sxm'; gpus = 1", ""),
            ("gpu = 'A10'", "no record on such a GPU"),
            ("evidence = 'ran'; arch = 120", "no record on such a GPU"),
            ("cases = 'triad'; min_throughput = 90", ""),
            ("cases = 'triad'; min_throughput = 95", "cuda-13.0: triad on Made-up A100-SXM reached only 90"),
        ],
    );
    expect(&[&BUILT[..], &RAN[..1]].concat(), &[("evidence = 'ran'", "cuda-13.0: triad has no record")]);
    expect(&[RAN[0], RAN[0]], &[("cuda = 12; gpus = 2", "passed on 1 of the 2 GPUs")]);
    expect(&[RAN[0], "12.4 triad sm_80 pass ran native A100#2"], &[("cuda = 12; gpus = 2", "")]);
    expect(&[RAN[0], "12.4 triad sm_80 fail ran - A100#2"], &[("cuda = 12; gpus = 1", "fails")]);
    expect(&[RAN[0], "12.4 triad sm_80 error - - A100#2"], &[("cuda = 12; gpus = 1", "")]);
}

#[test]
fn a_shard_leaves_to_merge_only_what_it_cannot_know() {
    let counts = |require, records| {
        let gate = gate(require, records, Some("1/2"));
        (gate.judged, gate.deferred, gate.unmet.len())
    };
    assert_eq!(counts("cuda = [12, 13]", &BUILT[..2]), (1, 1, 0));
    assert_eq!(counts("evidence = 'ran'", &BUILT[..2]), (0, 1, 0));
    assert_eq!(counts("route = 'native'", &BUILT[..2]), (1, 0, 1));
}
