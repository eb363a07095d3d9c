//! Owning up to a failure that a mistake in the case itself could explain.

use cusweep_matrix::{Case, CaseMark, Cause, Evidence, Expected, Record};

const NOTICE: &str = "This case has never passed on real hardware, so the fault may be cusweep's own.";

/// Adds the notice to a built-in case that failed on a GPU, unless it is `proven`.
pub(super) fn mark(record: &mut Record) {
    let Some(case) = Case::suite().find(|case| case.id == record.case) else { return };
    let could_be_ours = match record.outcome.cause() {
        Some(Cause::WrongResult | Cause::Crash | Cause::Timeout | Cause::Unknown) => true,
        // A library also refuses a call that is put together wrongly. An old GPU or stack is reason enough.
        Some(Cause::FeatureUnsupported) => {
            record.expected != Some(Expected::Fail) && record.arch >= case.lowest
        }
        _ => false,
    };
    let has_run = record.gpu.is_some() && record.outcome.evidence() == Some(Evidence::Ran);
    if could_be_ours && has_run && !case.is_marked(CaseMark::Proven) {
        let message = &mut record.outcome_mut().message;
        *message = Some(message.take().map_or(NOTICE.into(), |said| format!("{said}\n{NOTICE}")));
    }
}
