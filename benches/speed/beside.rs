//! This build beside another, to see what a change costs.
//!
//! Times drift by a third between runs, so the builds take the same steps in alternation. Each has
//! a heavy home of its own, since their caches differ.

use std::env;

use crate::history::{Home, MEGABYTE, Session, measured_binary};
use crate::measure::Samples;
use crate::sync::DailySync;
use crate::work::{TURNS, live_session, settle};

const RUNS: u64 = 40;
const IMPORTS: u64 = 20;

pub fn beside() {
    let other = env::var_os("KLAUS_BENCH_BESIDE");
    let other = other.expect("KLAUS_BENCH_BESIDE names the build to compare with");
    let builds = [other.into(), measured_binary()].map(|build| build.canonicalize().unwrap());
    let homes = builds.clone().map(|build| Home::heavy_for(build, 1));
    println!("\n| Work | The other build | This one | Ratio |\n|---|---|---|---|");
    hooks(&homes);

    let mut searches = <[Samples; 2]>::default();
    for _ in 0..RUNS {
        for (home, samples) in homes.iter().zip(&mut searches) {
            samples.run(&mut home.klaus(&["search", "postgres", "migration", "timeout"]));
        }
    }
    print_row("search", searches.each_ref());

    let mut imports = <[Samples; 2]>::default();
    for seed in 0..IMPORTS {
        for (build, samples) in builds.iter().zip(&mut imports) {
            let home = Home::empty_for(build.clone());
            for number in 0..10 {
                Session::new(&home, 10 * seed + number).grow(10 * MEGABYTE, 1 + number as i64);
            }
            settle();
            samples.run(&mut home.klaus(&["import"]));
        }
    }
    print_row("import of 100 MB", imports.each_ref());

    let mut syncs = homes.each_ref().map(DailySync::join);
    for _ in 0..RUNS / 2 {
        for sync in &mut syncs {
            sync.send_a_day();
        }
    }
    print_row("a day's sync", syncs.each_ref().map(|sync| &sync.samples));
}

fn hooks(homes: &[Home; 2]) {
    let mut live = homes.each_ref().map(live_session);
    settle();
    let before = homes.each_ref().map(|home| home.bytes_in("conversations"));
    for _ in 0..2 * TURNS {
        for (host, session) in &mut live {
            host.turn(session);
        }
    }
    let [other, own] = [0, 1].map(|side| homes[side].bytes_in("conversations") - before[side]);
    println!("| bytes logged | {other} | {own} | {:.2} |", own as f64 / other as f64);
    for seed in 0..RUNS {
        for (host, _) in &mut live {
            host.first_turn(100 + seed);
        }
    }
    for work in live[0].0.samples.keys().rev() {
        print_row(work, live.each_ref().map(|(host, _)| &host.samples[work][0]));
    }
}

fn print_row(work: &str, samples: [&Samples; 2]) {
    let [other, own] = samples.map(Samples::median);
    println!("| {work} | {other:.2} ms | {own:.2} ms | {:.2} |", own / other);
}
