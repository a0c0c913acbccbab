//! `unpend whatif`.

use std::collections::BTreeSet;

use anyhow::{Result, anyhow};
use itertools::Itertools;

use super::finding::Finding;
use super::input::{Input, Loaded};
use super::output::Output;
use super::progress::Progress;
use crate::report::plans::whatif::{MAX_LINES, WhatIf};
use crate::runtime::live::Needs;
use crate::runtime::read_manifests_into;
use crate::simulation::{CancelToken, Scenario, Step};
use crate::views::foremost::{Foremost, Survey, Unjudged};

#[derive(clap::Args)]
#[command(after_help = forms())]
pub struct Args {
    /// Each step is one argument, such as 'drain worker-1' or 'scale deploy/web 12'
    #[arg(value_name = "STEP", required = true)]
    steps: Vec<String>,
    /// Show each decision with the nodes that each filter removes, and the scores
    #[arg(short, long)]
    verbose: bool,
    #[command(flatten)]
    output: Output,
}

fn forms() -> String {
    let lines = Step::forms().map(|form| format!("  {}\n        {}", form.usage, form.purpose)).join("\n");
    format!(
        "Steps (a TARGET is a pod or a workload, as [NAMESPACE/][KIND/]NAME; NODES is a node, pool NAME or -l SELECTOR):\n{lines}"
    )
}

pub fn run(input: &Input, args: &Args) -> Result<Finding> {
    // A typo shouldn't have to wait for a large cluster to load.
    let steps: Vec<Step> = args.steps.iter().map(|text| read_step(input, text, args.steps.len())).try_collect()?;
    let Loaded { snapshot, profiles } = input.load_to_simulate(Needs::Simulations, "a simulation")?;

    let progress = Progress::new("simulating");
    let token = CancelToken::default();
    let mut scenario = Scenario::new(snapshot.cluster.clone(), &profiles, &token)?;
    for (step, text) in steps.into_iter().zip(&args.steps) {
        scenario.push(step, &token).map_err(|error| anyhow!("step '{text}': {error}"))?;
    }
    let now = snapshot.now();
    let verbose = args.verbose || args.output.is_wide();
    let shown = if verbose || args.output.is_data() { usize::MAX } else { MAX_LINES };
    let namespace = input.namespace();
    let survey =
        Survey { cluster: scenario.cluster(), profiles: scenario.profiles(), namespace: namespace.as_ref(), now };
    let Foremost { workloads: waiting, unjudged: Unjudged { workloads: unjudged, .. } } = survey.until_stuck(shown);
    drop(progress);

    let report = WhatIf { snapshot: &snapshot, scenario: &scenario, waiting: &waiting, unjudged, now, verbose };
    args.output.emit(|| report.json(), || args.output.abridge(&snapshot.cluster, report.document()))?;
    let is_held_up = scenario.summary().is_held_up() || strands_applied_pods(&scenario);
    // The process ends here, and freeing a large simulation first would only delay that.
    std::mem::forget(scenario);
    Ok(Finding::stuck_if(is_held_up || waiting.iter().any(|waiting| waiting.stuck_count() > 0)))
}

fn read_step(input: &Input, text: &str, of: usize) -> Result<Step> {
    let mut step = Step::parse(text, input.namespace().as_ref()).map_err(|error| {
        let quoting = if of > 1 && !text.contains(' ') { " (put each step in quotes)" } else { "" };
        anyhow!("step '{text}': {error}{quoting}")
    })?;
    read_manifests_into(&mut step)?;
    Ok(step)
}

/// A manifest may name namespaces other than the one that is shown, and what becomes of its pods counts all the same.
fn strands_applied_pods(scenario: &Scenario) -> bool {
    let mut namespaces = BTreeSet::new();
    for step in scenario.steps() {
        if let Step::Apply(apply) = step {
            namespaces.extend(apply.manifests.objects.iter().map(|object| object.key().namespace));
        }
    }
    scenario.summary().newly_stuck.iter().any(|pod| namespaces.contains(pod.namespace()))
}
