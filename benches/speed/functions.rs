//! Writes the list of the functions that the hooks run, which `build.rs` places side by side.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use crate::history::{Home, Session};
use crate::work::Host;

const HEADING: &str =
    "# The starts of the symbols that a prompt or a Stop runs. To write this anew, with valgrind:
# CARGO_PROFILE_RELEASE_STRIP=false cargo bench -- functions
";

const TURNS: usize = 40;

/// Each of these has hundreds of large copies, of which a hook runs one or two.
const TOO_GENERIC: [&str; 3] = ["core..fmt..Debug", "quicksort", "drift4sort"];

/// The symbol without the hash that changes from build to build. `None` for one of the C library's.
fn lasting_start(symbol: &str) -> Option<&str> {
    match symbol.get(..2)? {
        // Only the standard library has this newer form.
        "_R" => Some("_R"),
        "_Z" => Some(symbol.rsplit_once("17h")?.0),
        _ => None,
    }
}

pub fn write_list() {
    let mut home = Home::heavy(10);
    let profiles = home.root.join("profiles");
    fs::create_dir(&profiles).unwrap();
    home.profiles = Some(profiles.clone());
    let (mut host, mut session) = (Host::new(&home), Session::new(&home, 3));
    (0..TURNS).for_each(|_| drop(host.turn(&mut session)));

    let mut calls = BTreeMap::<String, usize>::new();
    for profile in fs::read_dir(profiles).unwrap() {
        let profile = fs::read_to_string(profile.unwrap().path()).unwrap();
        let names: BTreeSet<_> =
            profile.lines().filter_map(|line| lasting_start(line.strip_prefix("fn=")?)).collect();
        names.into_iter().for_each(|name| *calls.entry(name.to_owned()).or_default() += 1);
    }
    calls.retain(|name, calls| {
        *calls >= TURNS / 5 && !TOO_GENERIC.iter().any(|part| name.contains(part))
    });
    assert!(!calls.is_empty(), "the binary has no symbols; set CARGO_PROFILE_RELEASE_STRIP=false");
    let list = calls.into_keys().collect::<Vec<_>>().join("\n");
    fs::write(
        concat!(env!("CARGO_MANIFEST_DIR"), "/src/platform/hook-functions.txt"),
        format!("{HEADING}{list}\n"),
    )
    .unwrap();
}
