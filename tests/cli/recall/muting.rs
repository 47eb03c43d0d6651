//! `mute`

use crate::recall::outcomes::recalled;
use crate::recall::quotations::with_decision;
use crate::support::*;

const PROMPT: &str = "can we send the webhooks with plain fetch instead of svix";

#[test]
fn a_muted_exchange_leaves_recall_and_stays_in_the_log_and_in_search() {
    let sandbox = with_decision();
    let notice = sandbox.prompt("s", PROMPT).notice();
    let id = notice.rsplit(' ').next().unwrap().trim_end_matches(')');
    sandbox.set_time("2026-01-30T10:00:00Z");
    let logs = sandbox.files(".klausbot/conversations");

    sandbox.run(&["mute", id, "ffffffff"]).refused("no entry has the id ffffffff");
    has(&sandbox.ok(&["mute", id]), &["Muted", "which library", "mute --undo"]);
    has(&sandbox.ok(&["mute", id]), &["Already muted"]);
    sandbox.delete_state();
    assert_eq!(recalled(&sandbox, PROMPT), "");
    has(&sandbox.ok(&["context", "--list", "--prompt", PROMPT]), &["it is muted"]);
    has(&sandbox.ok(&["search", "signs"]), &["Svix"]);
    assert_eq!(sandbox.list(&["mute", "--list"]).len(), 1);
    assert_eq!(sandbox.files(".klausbot/conversations"), logs);

    // Any id of the exchange serves.
    sandbox.ok(&["mute", "--undo", &column(&sandbox.entries(), "id")[0]]);
    has(&recalled(&sandbox, PROMPT), &["Svix"]);
    assert_eq!(sandbox.ok(&["mute", "--list"]), "");
}

#[test]
fn a_muting_in_a_conflict_copy_is_listed() {
    let sandbox = Sandbox::new();
    sandbox.prompt("s", "which queue?");
    let id = sandbox.id_of("which queue?");
    sandbox.ok(&["mute", &id]);
    sandbox.write(".klausbot/forgotten 2.txt", sandbox.read(".klausbot/forgotten.txt"));
    sandbox.write(".klausbot/forgotten.txt", "");
    assert_eq!(sandbox.list(&["mute", "--list"]).len(), 1);
    sandbox.ok(&["mute", "--undo", &id]);
    assert_eq!(sandbox.list(&["mute", "--list"]).len(), 0);
}

#[cfg(unix)]
#[test]
fn muting_and_its_undoing_travel_by_sync() {
    let remote = git::Remote::new();
    let (laptop, desktop) = (remote.join(), remote.join());
    laptop.prompt("s", "which queue?");
    laptop.ok(&["mute", &laptop.id_of("which queue?")]);
    lacks(&(laptop.sync() + &desktop.sync()), &["history"]);
    assert_eq!(desktop.list(&["mute", "--list"]).len(), 1);
    desktop.ok(&["mute", "--undo", &laptop.id_of("which queue?")]);
    _ = [&desktop, &laptop].map(Sandbox::sync);
    assert_eq!(laptop.list(&["mute", "--list"]).len(), 0);
}
