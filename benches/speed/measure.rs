//! Wall time and peak memory of one process.

use std::fs;
use std::io::Read;
use std::process::{Command, Stdio};
use std::time::Instant;

const MOST_KEPT: u64 = 100_000;

#[derive(Default)]
pub struct Samples {
    milliseconds: Vec<f64>,
    peak_bytes: u64,
}

impl Samples {
    /// Times the command from its start to its end, and returns what it printed.
    #[expect(clippy::zombie_processes, reason = "`wait4` reaps it, and also gives its memory")]
    pub fn run(&mut self, command: &mut Command) -> String {
        let mut printed = Vec::new();
        let mut status = 0;
        // SAFETY: all zeros is a valid `rusage`.
        let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
        let started = Instant::now();
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut stdout = child.stdout.take().unwrap();
        stdout
            .by_ref()
            .take(MOST_KEPT)
            .read_to_end(&mut printed)
            .and_then(|_| std::io::copy(&mut stdout, &mut std::io::sink()))
            .unwrap();
        // SAFETY: both pointers are valid, and the process is our own child.
        unsafe { libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage) };
        self.milliseconds.push(started.elapsed().as_secs_f64() * 1e3);
        // ripgrep exits with 1 when it finds nothing.
        assert!(
            status == 0
                || printed.is_empty() && command.get_program().as_encoded_bytes().ends_with(b"/rg"),
            "{command:?}"
        );
        // The system counts the memory of this process too, which the child had until it started
        // its program.
        self.peak_bytes = self
            .peak_bytes
            .max(usage.ru_maxrss as u64 * if cfg!(target_os = "macos") { 1 } else { 1024 });
        String::from_utf8_lossy(&printed).into_owned()
    }

    pub fn add(&mut self, other: Self) {
        self.milliseconds.extend(other.milliseconds);
        self.peak_bytes = self.peak_bytes.max(other.peak_bytes);
    }

    pub fn slowest(&self) -> f64 {
        self.milliseconds.iter().copied().fold(0.0, f64::max)
    }

    /// For work that is no process.
    pub fn time<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let started = Instant::now();
        let outcome = work();
        self.milliseconds.push(started.elapsed().as_secs_f64() * 1e3);
        outcome
    }

    pub fn percentile(&self, percent: usize) -> f64 {
        let mut sorted = self.milliseconds.clone();
        sorted.sort_by(f64::total_cmp);
        sorted[sorted.len() * percent / 100]
    }

    pub fn median(&self) -> f64 {
        self.percentile(50)
    }

    pub fn peak_megabytes(&self) -> f64 {
        self.peak_bytes as f64 / 1e6
    }
}

/// The process's own peak, where the system tells it apart from that of its children.
pub fn peak_megabytes(process: u32) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.trim().trim_end_matches(" kB").parse::<f64>().ok()? / 1e3)
}
