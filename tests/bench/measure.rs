//! Times a command, and prints its row of the table.

use std::time::Instant;

use crate::support::Sandbox;

const RUNS: usize = 5;

/// An earlier time to compare a row with.
#[derive(Clone, Copy)]
pub struct Baseline {
    seconds: f64,
    /// How the table's last column names it.
    name: &'static str,
}

impl Baseline {
    pub fn named(name: &'static str, seconds: f64) -> Option<Self> {
        Some(Self { seconds, name })
    }

    fn compare(self, seconds: f64) -> String {
        let ratio = seconds / self.seconds;
        let decimals = if ratio < 0.1 { 3 } else { 2 };
        format!("{ratio:.decimals$} times {}", self.name)
    }
}

struct Sample {
    seconds: f64,
    peak_mib: u64,
}

/// Runs a shell command once, and leaves its standard output in `../output`. The error is what it has logged.
fn sample(sandbox: &Sandbox, line: &str) -> Result<Sample, String> {
    let script = format!("env time -o ../memory -f %M {line} > ../output");
    let started = Instant::now();
    let run = sandbox.pipe(script, "sh");
    let seconds = started.elapsed().as_secs_f64();
    if run.code != 0 {
        return Err(run.err);
    }

    let peak_kib: u64 = sandbox.read("../memory").trim().parse().unwrap();
    Ok(Sample {
        seconds,
        peak_mib: peak_kib / 1024,
    })
}

/// The median time and the highest memory.
fn summary(sandbox: &Sandbox, line: &str) -> Result<Sample, String> {
    // The first run only warms the caches.
    sample(sandbox, line)?;
    let mut samples = Result::<Vec<_>, _>::from_iter((0..RUNS).map(|_| sample(sandbox, line)))?;
    samples.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    Ok(Sample {
        seconds: samples[RUNS / 2].seconds,
        peak_mib: samples.iter().map(|sample| sample.peak_mib).max().unwrap(),
    })
}

/// Prints a row for a command, and returns its time. With `PDBOPS_EARLIER` set to another build, the row has that one's
/// figures too.
pub fn measure(sandbox: &Sandbox, title: &str, line: &str, baseline: Option<Baseline>) -> f64 {
    let earlier = std::env::var("PDBOPS_EARLIER")
        .ok()
        .filter(|_| line.contains("pdbops "));
    let earlier = earlier.map(|binary| {
        match summary(sandbox, &line.replacen("pdbops ", &format!("{binary} "), 1)) {
            Ok(Sample { seconds, peak_mib }) => format!("{seconds:.2} s, {peak_mib} MiB"),
            Err(_) => "fails".to_owned(),
        }
    });

    let Sample { seconds, peak_mib } = summary(sandbox, line).unwrap();
    let comparison = baseline.map_or(String::new(), |baseline| baseline.compare(seconds));
    let earlier = earlier.unwrap_or_default();
    println!("| {title} | {seconds:.2} s | {peak_mib} MiB | {comparison} | {earlier} |");
    seconds
}
