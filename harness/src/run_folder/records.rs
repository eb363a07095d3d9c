//! `records.jsonl`, which a kill may have cut anywhere. It is read line by line, so that resuming
//! holds no record in memory.

use std::{
    collections::{HashMap, HashSet},
    fs::File,
    io::{BufRead, BufReader, BufWriter, ErrorKind, Read, Write},
    path::Path,
};

use anyhow::Result;
use cusweep_matrix::{Cell, Manifest, Record, Status};

use super::{BOM, RECORDS, REPORT, UNREADABLE, write_whole};
use crate::output::{counted, note};

/// Twice the longest event that a probe may send. A longer line is taken in pieces, which are unusable.
const LINE_BYTES: u64 = 32 << 20;

/// The cells that have no record yet, by the stack's id.
pub(crate) type OpenCells = HashMap<String, HashSet<Cell>>;

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    /// The first verdict for a cell of the plan.
    Kept,
    Retried,
    Unusable,
}

/// What an earlier sweep left that still counts.
#[derive(Default)]
pub(super) struct Kept {
    /// `None` for a new run, in which all are.
    pub(super) open: Option<OpenCells>,
    fates: Vec<Fate>,
}

/// Gives `take` each line that is not blank, without its end.
pub(super) fn each_line(path: &Path, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let mut file = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        file => BufReader::new(file?),
    };
    let mut line = Vec::new();
    while (&mut file).take(LINE_BYTES).read_until(b'\n', &mut line)? > 0 {
        let text = line.strip_prefix(BOM).unwrap_or(&line).trim_ascii();
        if !text.is_empty() {
            take(text)?;
        }
        line.clear();
    }
    Ok(())
}

impl Kept {
    pub(super) fn read(root: &Path, manifest: &Manifest) -> Result<Self> {
        let (plan, gpus) = (&manifest.plan, &manifest.host.hardware.gpus);
        let mut open: OpenCells = plan
            .stacks
            .iter()
            .map(|stack| (stack.id.clone(), plan.cells(stack, gpus).into_iter().collect()))
            .collect();
        let (mut fates, mut of_environments) = (Vec::new(), Vec::new());
        let mut is_unfinished = !root.join(REPORT).exists();
        each_line(&root.join(RECORDS), |line| {
            let mut fills =
                |record: &Record| open.get_mut(&record.stack).is_some_and(|it| it.remove(&record.cell()));
            fates.push(match serde_json::from_slice::<Record>(line) {
                Ok(record) if record.outcome.status() == Status::Error => {
                    is_unfinished |= record.is_of_an_environment();
                    Fate::Retried
                }
                Ok(record) if record.is_of_an_environment() => {
                    of_environments.push(fates.len());
                    Fate::Retried
                }
                Ok(record) if fills(&record) => Fate::Kept,
                _ => Fate::Unusable,
            });
            Ok(())
        })?;
        // An environment may have changed since, so a resumed run judges it anew.
        if !is_unfinished {
            of_environments.into_iter().for_each(|at| fates[at] = Fate::Kept);
            plan.stacks.iter().filter(|it| it.stack.env().is_some()).for_each(|it| _ = open.remove(&it.id));
        }
        open.retain(|_, cells| !cells.is_empty());
        Ok(Self { open: Some(open), fates })
    }

    pub(super) fn records(&self) -> usize {
        self.count(Fate::Kept)
    }

    fn count(&self, fate: Fate) -> usize {
        self.fates.iter().filter(|&&other| other == fate).count()
    }

    pub(super) fn cells_left(&self) -> usize {
        self.open.iter().flat_map(HashMap::values).map(HashSet::len).sum()
    }

    /// Leaves only the kept records in the file, so that no cell ends up with two.
    pub(super) fn rewrite(&self, root: &Path) -> Result<()> {
        let copy = |wanted: Fate, out: &mut dyn Write| {
            let mut fates = self.fates.iter();
            each_line(&root.join(RECORDS), |line| match fates.next() {
                Some(&fate) if fate == wanted => {
                    Ok(out.write_all(line).and_then(|()| out.write_all(b"\n"))?)
                }
                _ => Ok(()),
            })
        };
        if let unusable @ 1.. = self.count(Fate::Unusable) {
            let mut aside =
                BufWriter::new(File::options().append(true).create(true).open(root.join(UNREADABLE))?);
            copy(Fate::Unusable, &mut aside)?;
            aside.flush()?;
            note(&format!("Moved {} of {RECORDS} to {UNREADABLE}", counted(unusable, "unusable line")));
        }
        write_whole(&root.join(RECORDS), |out| copy(Fate::Kept, out))
    }
}
