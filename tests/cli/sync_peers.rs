//! `sync` with programs that `.ci/run` installs: the last release, and git-remote-gcrypt.

use std::fs;
use std::path::Path;

use crate::support::chat::Chat;
use crate::support::git::*;
use crate::support::*;
use crate::sync::exchange;

fn of_last_release() -> Sandbox {
    let mut sandbox = machine();
    sandbox.binary = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/last-release/klaus-hook");
    assert!(sandbox.binary.exists(), "run .ci/last-release first");
    sandbox
}

#[test]
#[ignore = "needs .ci/last-release"]
fn the_last_release_and_this_one_converge_and_keep_each_others_lines() {
    let (remote, old) = (Remote::new(), of_last_release());
    old.ok(&["sync", &remote.url]);
    let new = remote.join();
    let mut chat = Chat::new(&new, "new");
    chat.prompt("[!important] from the new");
    chat.shell("make all", "");
    chat.reply("a reply");
    chat.turn("zanzibar", "an orphan");
    old.wait(60_000);
    Chat::new(&old, "old").turn("[!important] from the old", "timbuktu");
    exchange(&new, &old);

    new.ok(&["mute", &new.id_of("a reply")]);
    new.ok(&["forget", "--matching", "zanzibar", "--yes"]);
    old.ok(&["forget", "--matching", "timbuktu", "--yes"]);
    old.edit(TODAY_LOG, "a reply", "a reply, edited");
    exchange(&new, &old);
    exchange(&old, &new);
    for home in [&old, &new] {
        assert_eq!(
            home.said(),
            [
                "[!important] from the new",
                "a reply, edited",
                "an orphan",
                "[!important] from the old"
            ]
        );
        has(&home.read(TODAY_LOG), &["make all", "prompt=forgotten"]);
        has(&home.read(".klausbot/forgotten.txt"), &["muted "]);
        assert_eq!(home.sync(), "Received 0 entries. Sent 0 entries.\n");
    }
    lacks(&remote.history(), &["zanzibar", "timbuktu"]);

    // That release takes any absence for a deletion.
    fs::remove_file(old.path(PINS)).unwrap();
    old.write(TODAY_LOG, &old.read(TODAY_LOG)[..450]);
    old.sync();
    has(&new.sync(), &["on the remote", "kept here"]);
    old.sync();
    assert!([&old, &new].iter().all(|home| home.said().len() == 4 && home.pins().len() == 2));
}

/// Stops the gpg-agent that the test's own key folder has started.
struct Keys(Sandbox);

impl Drop for Keys {
    fn drop(&mut self) {
        let _ = self.0.program(on_path("gpgconf"), &["--kill", "all"]).output();
    }
}

#[test]
#[ignore = "needs git-remote-gcrypt"]
fn an_encrypted_remote_syncs_and_forgets() {
    let keys = tempfile::tempdir().unwrap();
    let with_key = || {
        let sandbox = machine().with("GNUPGHOME", &text(keys.path()));
        // gcrypt is a shell script.
        let tools =
            "git-remote-gcrypt gpg gpg-agent awk mv cat cut grep mkdir rm sed sort tee tr wc";
        for tool in tools.split(' ') {
            std::os::unix::fs::symlink(on_path(tool), sandbox.root.join("bin").join(tool)).unwrap();
        }
        sandbox.write(".gitconfig", "[gcrypt]\nparticipants = simple\n");
        sandbox
    };
    let owner = Keys(with_key());
    let arguments = [
        "--batch",
        "--passphrase",
        "",
        "--quick-generate-key",
        "test@example.com",
        "future-default",
    ];
    finish(start(&mut owner.0.program(on_path("gpg"), &arguments), "")).ok();

    let repository = Remote::new();
    for store in [repository.url.clone(), text(&owner.0.path("folder"))] {
        let url = format!("gcrypt::{store}");
        let (laptop, desktop) = (with_key(), with_key());
        laptop.prompt("s", "harmless");
        laptop.reply("s", "zanzibar");
        lacks(&laptop.ok(&["sync", &url]), &["plain text"]);
        desktop.ok(&["sync", &url]);
        desktop.prompt("t", "from the desktop");
        exchange(&desktop, &laptop);
        let stored = owner
            .0
            .files("folder")
            .into_values()
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        lacks(
            &(stored.collect::<String>()
                + &repository.git(&["cat-file", "--batch-all-objects", "--batch"])),
            &["harmless"],
        );

        laptop.ok(&["forget", "--matching", "zanzibar", "--yes"]);
        has(&laptop.sync(), &["history was replaced"]);
        desktop.prompt("t", "afterwards");
        exchange(&desktop, &laptop);
        assert_eq!(sorted(laptop.said()), ["afterwards", "from the desktop", "harmless"]);
        // gcrypt fetches every pack, so a new machine sees all that the key can reach.
        let new = with_key();
        new.git(&["init", "--quiet"]);
        new.git(&["fetch", "--quiet", &url, BRANCH]);
        let objects = new.git(&["cat-file", "--batch-all-objects", "--batch"]);
        assert!(objects.contains("harmless") && !objects.contains("zanzibar"));
        desktop.assert_stored_nowhere("zanzibar");
    }
}
