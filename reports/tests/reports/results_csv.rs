use std::collections::HashMap;

use cusweep_matrix::{Evidence, Unit};

use crate::made_up::{self, GPU, NEW, Run};

fn rows(run: &Run) -> Vec<HashMap<String, String>> {
    csv::Reader::from_reader(run.csv().as_bytes()).deserialize().map(Result::unwrap).collect()
}

#[test]
fn the_columns_are_the_contract_even_with_no_records() {
    assert_eq!(
        Run::of(Vec::new(), Vec::new()).csv(),
        "stack,cuda,cudnn,framework,driver,driver_kind,host,arch,gpu,case,status,evidence,route,stage,cause,\
         expected,throughput,unit,noise,share_of_peak,registers,spill_bytes,code_bytes,gpu_uuid,message,run,reused,\
         host_compiler,ptx_hash,code_hash,package,watts,work_per_joule\n"
    );
}

#[test]
fn a_record_from_a_gpu_fills_its_row() {
    let row = format!(
        "{NEW},13.0,9.19,,999.01,host,made-up-host,sm_90,{GPU},triad,pass,ran,native,check,,,\
         1234,GB/s,0.0100,0.5000,,,,GPU-made-up,,2000-01-01T00:00:00Z,,,,,,,"
    );
    assert!(Run::with_gpu().csv().lines().any(|line| line == row));
}

#[test]
fn rows_follow_the_plan_whatever_the_order_of_the_records() {
    let stacks = [("9.2", None), ("10.0", None), ("12.4", Some("9.9")), ("12.4", Some("9.10"))];
    let mut run = Run::of(stacks.map(|(cuda, cudnn)| made_up::stack(cuda, cudnn)).into(), Vec::new());
    let planned: Vec<_> =
        run.records.iter().map(|record| (record.stack.clone(), record.case.clone())).collect();
    run.records.reverse();
    let written: Vec<_> = rows(&run).iter().map(|row| (row["stack"].clone(), row["case"].clone())).collect();
    assert_eq!(written, planned);
}

#[test]
fn only_work_that_ran_has_a_throughput() {
    let mut run = Run::without_gpu();
    for record in &mut run.records {
        assert_ne!(record.outcome.evidence(), Some(Evidence::Ran));
        record.outcome_mut().measurement = Some(made_up::measurement(Unit::Gigaflops));
    }
    assert!(rows(&run).iter().all(|row| row["throughput"].is_empty() && row["unit"].is_empty()));
    assert!(!run.terminal().contains("1234") && !run.html().contains("1234"));
}

#[test]
fn hostile_text_is_no_formula_and_stays_on_its_line() {
    let mut run = Run::hostile();
    for (record, message) in run.records.iter_mut().zip(["\t@SUM(A1)", " -2+3\nsecond line", "+1"]) {
        record.outcome_mut().message = Some(message.into());
    }
    assert_eq!(run.csv().lines().count(), run.records.len() + 1);
    for row in rows(&run) {
        assert!(row["stack"].starts_with("'=1+1\""));
        for field in row.values() {
            assert!(!field.starts_with(['=', '+', '-', '@']) && !field.contains(char::is_control), "{field}");
        }
    }
}

#[test]
fn odd_records_each_get_a_row_of_real_numbers() {
    for run in Run::odd() {
        assert_eq!(rows(&run).len(), run.records.len());
        assert!(!run.csv().contains("NaN") && !run.csv().contains("inf"));
    }
}
