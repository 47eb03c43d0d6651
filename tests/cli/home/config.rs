//! `config/config.toml`.

use crate::support::*;

#[test]
fn a_mistake_is_named_once_with_its_line_and_the_nearest_fix() {
    let cases = [
        ("# mine\n\nscpe = \"all\"", "line 3: unknown key `scpe`; did you mean `scope`?"),
        (
            "inject = \"once\"\nmode = \"clasic\"",
            "line 2: `mode` cannot be \"clasic\"; did you mean \"classic\"?",
        ),
        ("scope = true", "line 1: `scope` must be one of \"project\", \"all\""),
        ("profile_budget = -1", "line 1: `profile_budget` must be a whole number"),
        ("extra_files = \"TOOLS.md\"", "line 1: `extra_files` must be a list"),
        ("[projects]\nmode = \"auto\"", "line 2: `mode` stands under [projects]"),
        ("# exclude = []\nmode = auto", "line 2: this is not valid TOML"),
    ];
    for (config, problem) in cases {
        let sandbox = Sandbox::new();
        sandbox.write(CONFIG, config);
        let run = sandbox.prompt("s", "one");
        has(&run.notice(), &["config.toml", problem]);
        assert_eq!(run.notice().lines().count(), 1, "{}", run.notice());
        has(&run.context(), &[IDENTITY]);
        assert_eq!(sandbox.prompt("s", "two").notice(), "");
        assert_eq!(sandbox.prompt("other", "three").notice(), run.notice());
        assert_eq!(sandbox.said().len(), 3);
    }
}

#[test]
fn the_keys_beside_a_mistake_still_count() {
    let sandbox = Sandbox::new();
    sandbox.write(CONFIG, "nonsense = 1\nmode = \"classic\"");
    lacks(&sandbox.prompt("s", "hi").context(), &[IDENTITY]);
}

#[test]
fn bad_variables_warn_and_stop_nothing() {
    let sandbox = Sandbox::new()
        .with("KLAUS_MODE", "profile")
        .with("TZ", "Mars/Olympus")
        .with("KLAUS_DISABLE", "0");
    has(
        &sandbox.prompt("s", "hi").notice(),
        &["did you mean \"profile-only\"", "TZ=Mars/Olympus is unknown"],
    );
    has(&sandbox.read(TODAY_LOG), &["## 09:15:23"]);
}

#[test]
fn a_repository_cannot_change_settings() {
    let sandbox = Sandbox::new();
    ["app/config/config.toml", "app/.klausbot/config/config.toml"]
        .iter()
        .for_each(|path| drop(sandbox.write(path, "mode = \"classic\"")));
    has(&sandbox.prompt("s", "hi").context(), &[IDENTITY]);
}
