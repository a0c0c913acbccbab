//! What-if against the real controllers, admission and scheduler, on random workloads, budgets, quotas and steps.
//!
//! `UNPEND_SEEDS=7,100..300` picks other cases. They run side by side, each in a namespace and a zone of its own.

mod generate;
mod stage;
mod tally;

use std::time::{Duration, Instant};

use itertools::Itertools;
use serde_json::Value;

use crate::harness::seeds;
use generate::{Case, Move};
use stage::Stage;
use tally::Tally;

const CASES_AT_ONCE: usize = 34;
/// A Job waits 10 seconds after its first failure, and twice as long after each further one.
const SLOWEST_REACTION: Duration = Duration::from_secs(100);

struct Prediction<'a> {
    case: &'a Case,
    step: String,
    before: Vec<Value>,
    tally: Tally,
    exit_code: Option<i32>,
}

fn predict<'a>(stage: &mut Stage, case: &'a Case, next: &Move) -> Option<Prediction<'a>> {
    if matches!(next, Move::Drain(_) | Move::Lose(_) | Move::Taint(_) | Move::Delete(_))
        && stage.has_rivals_for_quota(&case.namespace)
    {
        return None;
    }
    let before = stage.pods_in(&case.namespace);
    let (step, command) = next.spelt_out(case, &before)?;
    let outcome = stage.whatif(&case.namespace, &step);
    let report = serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("{}: {outcome:#?}", case.namespace));
    let tally = Tally::predicted(case, &before, &report);
    stage.carry_out(&case.namespace, command);
    Some(Prediction { case, step, before, tally, exit_code: outcome.code })
}

impl Prediction<'_> {
    fn difference(&self, stage: &Stage) -> Option<String> {
        let real = Tally::real(self.case, stage, &self.before);
        let is_trouble = real.stuck > 0 || real.undrained > 0 || real.has_job_failed;
        let Self { case, step, tally, exit_code, .. } = self;
        (real != *tally || (is_trouble && *exit_code != Some(1))).then(|| {
            format!("{}: {step}\n  predicted exit {exit_code:?}, {tally:?}\n  really {real:?}", case.namespace)
        })
    }
}

/// Returns how many steps were compared, and the differences. A case ends at its first.
fn rehearse(cases: &[Case]) -> (usize, Vec<String>) {
    let mut stage = Stage::new(cases);
    let (mut compared, mut differences) = (0, Vec::new());
    let mut cases = cases.iter().collect_vec();
    for round in 0..cases.iter().map(|case| case.rounds.len()).max().unwrap_or(0) {
        cases.retain(|case| round < case.rounds.len());
        for case in &cases {
            for setback in &case.rounds[round].0 {
                let command = setback.spelt_out(case, &stage.pods_in(&case.namespace));
                if let Some(command) = command {
                    stage.carry_out(&case.namespace, command);
                }
            }
        }
        stage.settle();
        let predictions =
            cases.iter().filter_map(|case| predict(&mut stage, case, &case.rounds[round].1)).collect_vec();
        let start = Instant::now();
        let wrong = loop {
            stage.settle();
            let wrong = predictions.iter().filter_map(|one| Some((one.case, one.difference(&stage)?))).collect_vec();
            if wrong.is_empty() || start.elapsed() > SLOWEST_REACTION {
                break wrong;
            }
        };
        stage.stop_draining();
        compared += predictions.len();
        for (case, difference) in wrong {
            differences.push(format!("{difference}\n  {case}\n{}", stage.describe(&case.namespace)));
            cases.retain(|other| other.namespace != case.namespace);
        }
    }
    (compared, differences)
}

#[test]
#[ignore = "needs a control plane"]
fn steps_end_as_they_do_under_the_real_controllers() {
    let cases = seeds(1..13).into_iter().map(Case::new).collect_vec();
    let (mut compared, mut differences) = (0, 0);
    for batch in cases.chunks(CASES_AT_ONCE) {
        let (steps, found) = rehearse(batch);
        for difference in &found {
            eprintln!("{difference}");
        }
        compared += steps;
        differences += found.len();
        eprintln!("up to {}: {compared} steps, {differences} differences", batch[batch.len() - 1].namespace);
    }
    assert!(compared >= cases.len());
    assert_eq!(differences, 0);
}
