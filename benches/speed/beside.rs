//! The hooks of this build beside those of others, such as the last release.
//!
//! Times drift by a third between runs, so the builds take the same turns in alternation. Each has
//! a heavy home of its own, since their caches differ.

use std::env;

use crate::history::{Home, measured_binary};
use crate::work::{TURNS, live_session, settle};

pub fn beside() {
    let others = env::var_os("KLAUS_BENCH_BESIDE")
        .expect("KLAUS_BENCH_BESIDE names the builds to compare with, separated as in PATH");
    let builds: Vec<_> = env::split_paths(&others).chain([measured_binary()]).collect();
    let homes: Vec<_> =
        builds.iter().map(|build| Home::heavy_for(build.canonicalize().unwrap(), 1)).collect();
    let mut live: Vec<_> = homes.iter().map(live_session).collect();
    settle();
    for _ in 0..2 * TURNS {
        live.iter_mut().for_each(|(host, session)| drop(host.turn(session)));
    }
    println!("\n| Work | Build | Calls | Median | Beside `cat` | Beside the first build |");
    println!("|---|---|---|---|---|---|");
    for (work, [first, ..]) in live[0].0.samples.iter().rev() {
        for (build, (host, _)) in builds.iter().zip(&live) {
            let [hook, cat, _] = &host.samples[work];
            println!(
                "| {work} | {} | {} | {:.2} ms | {:.2}× | {:.2}× |",
                build.display(),
                hook.count(),
                hook.median(),
                hook.median() / cat.median(),
                hook.median() / first.median()
            );
        }
    }
}
