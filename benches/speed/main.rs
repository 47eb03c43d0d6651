//! Times the release binary as a whole process, beside its baselines, on a heavy data home and on a
//! tenth of it.
//!
//!     cargo bench                all of it, which needs `cat`, `rg` and 3 GB of temporary space
//!     cargo bench -- hooks       or: commands, hosts, search, injection, prompts, serve, why, sync, waiting,
//!                                import, conversations, growth
//!     cargo bench -- year        the remote's size after a year of syncs
//!     cargo bench --features semantic -- meaning
//!     KLAUS_BENCH_BESIDE=other/klaus-hook cargo bench -- beside

#[cfg(unix)]
mod beside;
#[cfg(unix)]
mod growth;
#[cfg(unix)]
mod history;
#[cfg(unix)]
mod hosts;
#[cfg(unix)]
mod meaning;
#[cfg(unix)]
mod measure;
#[cfg(unix)]
mod serve;
#[cfg(unix)]
mod sync;
#[cfg(unix)]
mod waiting;
#[cfg(unix)]
mod why;
#[cfg(unix)]
mod work;

#[cfg(unix)]
fn main() {
    let wanted: Vec<_> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let is_wanted = |name: &str| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name);
    if [
        "hooks",
        "commands",
        "hosts",
        "search",
        "injection",
        "prompts",
        "serve",
        "why",
        "sync",
        "waiting",
    ]
    .into_iter()
    .any(is_wanted)
    {
        let mut homes = [history::Home::heavy(1), history::Home::heavy(10)];
        for (name, work) in [
            ("hooks", work::hooks as fn(&mut _)),
            ("commands", work::commands),
            ("hosts", hosts::prompt_hooks),
            ("search", work::search),
            ("injection", work::injection),
            ("prompts", work::prompts),
            ("serve", serve::serve),
            ("why", why::why),
            ("sync", sync::sync),
            ("waiting", waiting::waiting),
        ] {
            if is_wanted(name) {
                work(&mut homes);
            }
        }
    }
    if is_wanted("import") {
        work::import();
    }
    if is_wanted("conversations") {
        work::conversations();
    }
    if wanted.iter().any(|name| name == "meaning") {
        meaning::meaning();
    }
    if wanted.iter().any(|name| name == "year") {
        sync::year();
    }
    if wanted.iter().any(|name| name == "beside") {
        beside::beside();
    }
    if is_wanted("growth") {
        growth::growth();
    }
}

#[cfg(not(unix))]
fn main() {
    eprintln!("The benchmark needs a Unix system.");
}
