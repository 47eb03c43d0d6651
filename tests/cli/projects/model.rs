//! A project is a repository, and not a path: nothing crosses from one to another.

use std::collections::BTreeSet;
use std::fs;

use serde_json::json;

use crate::migrate::released_home::released_home;
use crate::support::chat::Chat;
use crate::support::git::*;
use crate::support::servers::Mcp;
use crate::support::*;

const BILLING: &str = "git@example.com:acme/billing.git";
const BLOG: &str = "https://example.com/me/blog";

fn replace(sandbox: &mut Sandbox, folder: &str, url: &str) {
    fs::remove_dir_all(sandbox.path(folder)).unwrap();
    sandbox.clone_at(folder, url);
}

/// Empty if there is nothing to export.
fn exported(sandbox: &Sandbox) -> String {
    let folder = sandbox.root.join("export");
    let _ = fs::remove_dir_all(&folder);
    sandbox.run(&["export", &text(&folder), "--as", "Ann", "--yes"]);
    let files = sandbox.files(&text(&folder)).into_values();
    files.map(|bytes| String::from_utf8(bytes).unwrap()).collect()
}

/// All that the project here is given, by each way out.
fn reach(sandbox: &Sandbox) -> [String; 4] {
    let mut server = Mcp::start(sandbox, &[]);
    let sessions = server.call("sessions", json!({ "limit": 20 }));
    [
        sandbox.ok(&["context"]),
        server.call("search", json!({ "query": "fact", "limit": 20 })) + &sessions,
        exported(sandbox),
        sandbox.ok(&["forget", "--project", "."]),
    ]
}

#[derive(Clone)]
struct Checkout {
    machine: usize,
    folder: &'static str,
    remote: Option<usize>,
    /// The facts that were said in this very checkout, and those of them that no remote has yet.
    said: BTreeSet<String>,
    without_remote: BTreeSet<String>,
}

fn address(remote: usize) -> String {
    format!("https://example.com/team/repository{remote}")
}

fn run_model(seed: u64) {
    const FOLDERS: [&str; 3] = ["workspace", "code/app", "other"];
    let mut dice = Dice(seed << 32);
    let remote = Remote::new();
    let mut machines = [remote.join(), remote.join()];
    let mut checkouts = Vec::<Checkout>::new();
    let mut of_remote = [(); 3].map(|()| BTreeSet::new());
    let mut all = Vec::new();
    for step in 0..14 {
        let (machine, folder) = (dice.below(2), *dice.pick(&FOLDERS));
        let sandbox = &mut machines[machine];
        let there = checkouts.iter().position(|it| (it.machine, it.folder) == (machine, folder));
        let movable = checkouts.iter().position(|it| it.machine == machine && there.is_none());
        let chosen = match (there, movable, dice.below(3)) {
            (Some(there), _, 0) => there,
            (Some(there), _, 1) => {
                let origin = dice.below(3);
                sandbox.cd(folder);
                sandbox.git(&["config", "remote.origin.url", &address(origin)]);
                checkouts[there].remote = Some(origin);
                of_remote[origin].append(&mut checkouts[there].without_remote);
                there
            }
            (None, Some(moved), 0) => {
                fs::create_dir_all(sandbox.path("code")).unwrap();
                fs::rename(sandbox.path(checkouts[moved].folder), sandbox.path(folder)).unwrap();
                checkouts[moved].folder = folder;
                moved
            }
            _ => {
                if let Some(there) = there {
                    checkouts.remove(there);
                    fs::remove_dir_all(sandbox.path(folder)).unwrap();
                }
                let origin = Some(dice.below(4)).filter(|origin| *origin < 3);
                sandbox.cd(folder);
                sandbox.git(&["init", "--quiet"]);
                if let Some(origin) = origin {
                    sandbox.git(&["remote", "add", "origin", &address(origin)]);
                }
                let (said, without_remote) = Default::default();
                checkouts.push(Checkout { machine, folder, remote: origin, said, without_remote });
                checkouts.len() - 1
            }
        };
        let (checkout, fact) = (&mut checkouts[chosen], format!("number{step}x"));
        sandbox.cd(checkout.folder);
        sandbox.wait(1_000);
        sandbox.prompt(&format!("s{step}"), &format!("[!important] fact {fact}"));
        sandbox.reply(&format!("s{step}"), "Noted.");
        checkout.said.insert(fact.clone());
        checkout
            .remote
            .map_or(&mut checkout.without_remote, |it| &mut of_remote[it])
            .insert(fact.clone());
        all.push(fact);
        if dice.one_in(4) {
            sandbox.sync();
        }
    }
    for machine in [0, 1, 0] {
        machines[machine].sync();
    }
    for checkout in checkouts {
        let sandbox = &mut machines[checkout.machine];
        sandbox.cd(checkout.folder);
        let mut own = checkout.said;
        own.extend(checkout.remote.iter().flat_map(|remote| of_remote[*remote].clone()));
        for (way, given) in reach(sandbox).iter().enumerate() {
            let found: BTreeSet<_> =
                all.iter().filter(|fact| given.contains(*fact)).cloned().collect();
            assert_eq!(found, own, "seed {seed}, way {way}, in {}", checkout.folder);
        }
    }
}

#[test]
fn repositories_that_move_and_are_replaced_on_two_machines_get_exactly_their_own_words() {
    seeds_or(1..=4).for_each(run_model);
}

#[test]
fn a_folder_outside_git_and_a_repository_at_its_path_are_apart() {
    let mut sandbox = machine();
    sandbox.clone_at("source", BLOG);
    sandbox.git(&["commit", "--quiet", "--allow-empty", "--message", "first"]);
    sandbox.cd("workspace");
    sandbox.prompt("a", "[!important] fact plain");
    sandbox.git(&["clone", "--quiet", "../source", "."]);
    sandbox.prompt("b", "[!important] fact cloned");
    lacks(&reach(&sandbox).concat(), &["fact plain"]);
    fs::remove_dir_all(sandbox.path("workspace/.git")).unwrap();
    has(&sandbox.ok(&["context"]), &["fact plain"]);
    lacks(&reach(&sandbox).concat(), &["fact cloned"]);
}

#[test]
fn a_project_that_has_left_its_folder_is_named_by_its_remote() {
    let mut sandbox = machine();
    sandbox.clone_at("workspace", BILLING);
    sandbox.prompt("a", "invoices");
    replace(&mut sandbox, "workspace", BLOG);
    sandbox.prompt("b", "sourdough");
    assert_eq!(column(&sandbox.entries(), "project"), ["~/workspace"; 2]);
    sandbox.cd("app");
    fs::remove_dir_all(sandbox.path("workspace")).unwrap();
    sandbox
        .run(&["forget", "--project", "~/workspace", "--yes"])
        .refused("example.com/acme/billing");
    sandbox.ok(&["forget", "--project", "example.com/acme/billing", "--yes"]);
    assert_eq!(sandbox.said(), ["sourdough"]);
}

#[test]
fn old_lines_of_two_repositories_stay_in_their_folder_until_they_are_assigned() {
    let (mut sandbox, _) = released_home();
    sandbox.cd("workspace");
    sandbox.prompt("new", "a new post");
    lacks(&exported(&sandbox), &["Invoices", "sourdough"]);
    lacks(&sandbox.ok(&["forget", "--project", "."]), &["Invoices"]);
    sandbox.clone_at("blog", BLOG);
    assert!(sandbox.list(&["search", "sourdough"]).is_empty());
    assert_eq!(sandbox.list(&["search", "new post"]).len(), 1);
    has(
        &sandbox.run(&["doctor"]).stdout,
        &["~/workspace", "example.com/acme/billing", "projects.txt"],
    );

    sandbox.edit(".klausbot/projects.txt", "example.com/acme/billing ~/workspace\n", "");
    assert_eq!(sandbox.list(&["search", "sourdough"]).len(), 1);
    lacks(&sandbox.run(&["doctor"]).stdout, &["several repositories"]);
}

#[test]
fn a_worktree_that_is_gone_joins_its_repository_only_on_evidence() {
    let mut sandbox = machine();
    sandbox.clone_at("shop", BILLING);
    sandbox.git(&["commit", "--quiet", "--allow-empty", "--message", "first"]);
    sandbox.git(&["worktree", "add", "--quiet", "-b", "cart", "../shop-cart"]);
    sandbox.git(&["worktree", "add", "--quiet", "--detach", "../shop-listed"]);
    let sessions =
        [("shop-cart", "cart"), ("shop-listed", "HEAD"), ("stray", "master"), ("shop", "master")];
    for (folder, branch) in sessions {
        let mut chat = Chat::new(&sandbox, folder);
        (chat.folder, chat.branch) = (sandbox.path(folder), branch);
        chat.unhooked_turn(&format!("fact of {folder}"), "ok");
    }
    sandbox.git(&["worktree", "remove", "../shop-cart"]);
    fs::remove_dir_all(sandbox.path("shop-listed")).unwrap();
    sandbox.cd("app");
    let report = sandbox.ok(&["import"]);
    has(&report, &["not placed:", "stray"]);
    lacks(&report, &["shop"]);
    sandbox.cd("shop");
    let found = sorted(column(&sandbox.list(&["search", "fact"]), "session"));
    assert_eq!(found, ["shop", "shop-cart", "shop-listed"]);
    sandbox.clone_at("stray", BLOG);
    assert!(sandbox.list(&["search", "fact"]).is_empty());
}

#[test]
fn a_transcript_of_a_shared_folder_goes_by_its_remote_or_to_no_repository() {
    let mut sandbox = machine();
    sandbox.clone_at("workspace", BILLING);
    let mut hooked = Chat::new(&sandbox, "hooked");
    hooked.turn("fact one", "ok");
    hooked.unhooked_turn("fact two", "ok");
    Chat::new(&sandbox, "unknown").unhooked_turn("fact three", "ok");
    let at = sandbox.now();
    let meta =
        json!({ "id": "rollout", "cwd": sandbox.folder, "git": { "repository_url": BILLING } });
    let said = json!({ "type": "user_message", "message": "fact four" });
    let lines = [("session_meta", meta), ("event_msg", said)].map(|(kind, payload)| {
        format!("{}\n", json!({ "timestamp": at, "type": kind, "payload": payload }))
    });
    sandbox.write(".codex/sessions/rollout-1.jsonl", lines.concat());
    replace(&mut sandbox, "workspace", BLOG);
    has(&sandbox.ok(&["import", "--host", "all"]), &["not placed:", "workspace"]);
    lacks(&reach(&sandbox).concat(), &["fact one", "fact two", "fact three", "fact four"]);
    sandbox.clone_at("billing", BILLING);
    let found = exported(&sandbox);
    has(&found, &["fact one", "fact two", "fact four"]);
    lacks(&found, &["fact three"]);
}

#[test]
fn an_address_is_read_through_the_includes_of_git_and_ssh() {
    let mut sandbox = machine();
    sandbox.write(
        ".gitconfig",
        "[include]\n\tpath = work.inc\n[includeIf \"gitdir:~/c2/\"]\n\tpath = ~/c2.inc\n",
    );
    sandbox.write("work.inc", "[url \"git@forge.example:\"]\n\tinsteadOf = work:\n");
    sandbox.write("c2.inc", "[URL \"https://forge.example/\"]\n\tinsteadof = \"c2:\" ; why\n");
    sandbox.write(".ssh/config", "Include conf.d/*\nMatch host x\n  User y\n");
    sandbox.write(".ssh/conf.d/work", "Host forge-* other\n  HostName forge.example\n");
    let spellings =
        ["https://forge.example/a/app", "work:a/app", "c2:a/app", "git@forge-work:a/app"];
    for (number, url) in spellings.into_iter().enumerate() {
        sandbox.clone_at(&format!("c{number}"), url);
        sandbox.ok(&["pin", url]);
        assert_eq!(sandbox.list(&["pins"]).len(), number + 1, "{url}");
    }
}

#[test]
fn exclude_takes_patterns_and_remotes_and_covers_every_clone() {
    let entries = [
        ("'example.com/acme/*'", false),
        ("'https://Example.com/acme/billing.git'", false),
        ("'example.com/acme'", false),
        ("'~/clients/acme'", false),
        ("'~/clients'", false),
        ("'~/cli*/a?me'", false),
        ("'**/scratch'", false),
        ("'example.com/acme/bill'", true),
        ("'~/clients/other'", true),
        (r"'C:\Users\ann\x', '\\server\share'", true),
    ];
    for (entry, is_recorded) in entries {
        let mut sandbox = machine();
        sandbox.write(CONFIG, format!("exclude = [{entry}]"));
        sandbox.clone_at("clients/acme", BILLING);
        sandbox.clone_at("scratch/copy", "https://example.com/acme/billing");
        assert_eq!(sandbox.prompt("a", "invoices").notice(), "");
        sandbox.clone_at("blog", BLOG);
        sandbox.prompt("b", "sourdough");
        assert_eq!(sandbox.said().len(), 1 + usize::from(is_recorded), "{entry}");
        assert_eq!(sandbox.read(".klausbot/projects.txt").contains("billing"), is_recorded);
    }
}
